#import "../lib.typ": *

= The state of the machine (post hoc) <machine>

#if slowdowns == () and not has("cores_steps") { unchecked[the effect of shared cores] }

#if slowdowns != () [
  #let having(threads) = slowdowns.filter(r => r.threads in threads)
  #let ratios(learners) = list-of(learners.map(r => [#num(r.ratio) for #learner(r)]))
  *Shared cores and the learners.* Orcetra fits the same default models on the same rows, on shared and
  on pinned cores, so we can divide one time by the other (@slowdowns).
  #if having(("OpenMP",)) != () [
    For the learners that use OpenMP threads, the median ratio is #ratios(having(("OpenMP",))).
  ]
  #if having(("joblib", "one thread")) != () [It is #ratios(having(("joblib", "one thread"))).]
  #if slowdowns.first().ratio > 2 * slowdowns.last().ratio [
    So sharing cores is no handicap that all systems bear alike. It falls on those that rely on the slowed learners.
  ]
  #if has("models_fitted") [
    AutoGluon fits a median of #median-count(row("models_fitted").shared) models on shared cores, and
    #median-count(row("models_fitted").pinned) on pinned ones.
  ]

  #plot("slowdowns")[Each default model with its kind of threads. The blue fits had #all-training-rows of the rows, and the text quotes those. The orange fits had #fewer-rows. A model counts only where both jobs reached it, which leaves out the tables that were slowest.] <slowdowns>
]

#if has("pinning") [
  Each system can also be set against itself. From `original` to `pinned_cores`, the error falls by a
  scale-free #list-of(rows("pinning").map(r => [#num(r.fall)% for #name(r.system)])).
]
#if has("cores_steps") [
  #let (peeks, honest) = ("test", "validation").map(s => row("cores_steps", selection: s))
  In wins, pinning costs Orcetra #points(peeks, "drop") while it still peeks, and
  #points(honest, "drop") once it does not.
  #if has("attribution") and row("attribution", outcome: "wins", part: "selection x cores").drop_low > 0 [
    So the effect of the cores depends on the order of the repairs, and no single figure describes it.
  ]
]

#if has("log_batches") [
  #let (early, late) = rows("log_batches")
  #let day(batch) = {
    let digits = str(batch.batch)
    let date = datetime(year: int(digits.slice(0, 4)), month: int(digits.slice(4, 6)), day: int(digits.slice(6)))
    date.display("[day padding:none] [month repr:long]")
  }
  *Two batches in the logs.* The study's 60 s runs were made on two days, and they differ (@batches).
  In the first batch, FLAML with 60 s beat its own logged score with 30 s on #early.better tables, and
  fell short of it on #early.worse. In the second, which holds
  #whole(100 * late.runs / (early.runs + late.runs))% of the data sets, it beat that score on #late.better and fell
  short on #late.worse. We report this as an observation, and do not know its cause. A busier machine would
  give such a pattern, but the batches also hold different tables, and the logs do not record the load. The
  study's full text may discuss it.

  #let rerun = rows("batches_rerun")
  #results(
    ("", day(early), day(late)),
    (
      ("Data sets", early.runs, late.runs),
      ("FLAML at 60 s against its log at 30 s: better to worse", ..(early, late).map(b => [#b.better to #b.worse])),
      ("Orcetra's median time, s", ..(early, late).map(b => num(b.median_wall_s))),
      ("Orcetra's win rate, %", ..(early, late).map(b => num(b.win_rate))),
      ..if rerun.len() == 2 {
        (
          ("Tables that we ran again", ..rerun.map(b => b.compared)),
          ("Our pinned FLAML against its log at 60 s: better to worse", ..rerun.map(b => [#b.better to #b.worse])),
          ("The logged Orcetra's wins against the logged rivals", ..rerun.map(b => b.wins_against_logged)),
          ("The logged Orcetra's wins against our pinned rivals", ..rerun.map(b => b.wins_against_ours)),
        )
      },
    ),
    [The two batches of the study's 60 s logs. A run without a score counts as worse.],
    "data/analysis/log_batches.csv, batches_rerun.csv",
  ) <batches>
]
