#import "../../lib.typ": *

= The runs <history>

#let describe(run) = [
  Of its #run.jobs jobs, #if run.failures == 0 [none] else { spelt(run.failures) } #if run.cut_short == 0 [failed to give a score] else [gave no score in time].
  #if run.cut_short == 0 [Their] else [With #plural(run.cut_short, "job") counted only up to the replayed deadline, their] times add up
  to #num(run.hours) hours, and a neighbour was running for #whole(run.neighbour_share)% of that.
  They ran on #plural(run.kinds_of_machine, "kind") of machine (#run.machines).
  #if run.superseded > 0 [#plural(run.superseded, "further record") had been superseded.]
  #if run.dirty > 0 [#plural(run.dirty, "job") ran from uncommitted code.]
  #if run.thinned > 0 [
    In #plural(run.thinned, "job") the search tried more candidates than a record keeps, so our
    picks and our bias use only some of them.
  ]
]

#let interruptions(aside) = if aside.jobs == 0 [No table had to be run again.] else [
  A change of machine interrupted #plural(aside.datasets, "table"). We set
  the #plural(aside.jobs, "record") made until then aside unread, and began afresh on the new machine.
]

*The rerun.* #describe(run)
#if as-planned [Its plan, #raw(plan-file), was committed before its first job, and says what we had seen by then.]
#if as-planned and has("set_aside") { interruptions(row("set_aside")) }

#if has-second-split [
  *The second split.* #describe(row("second_provenance")) Its plan was committed before its first job.
  #interruptions(row("second_set_aside"))
  Each of its jobs imported its libraries itself, before its clock started, where the first run had imported them
  ahead. Of its tables, #whole(row("second_provenance").tables_on_the_same_kind) ran on the same kind of processor as before.
  Under `corrected`, the number of runs without a result in time is
  #list-of(rows("second_standings", ..repaired).map(r => [#whole(r.failures) for #name(r.system)])).

  *The benchmark of shared cores.* It ran apart from the second split. It timed each table's three settings on one
  machine, which `data/shared_cores.csv` names. Its two jobs fit the same models at the same time, and no deadline leaves out the
  slowest fits, so its ratios are not those of a race (@machine). For the learners with other kinds of threads,
  #let ratios(against) = list-of(
    rows("mechanism", against: against).filter(r => r.threads != "OpenMP").map(r => [#estimate(r, "ratio") for #r.threads]),
  )
  the ratio of shared to pinned time is #ratios("pinned"). The ratio of shared time without the setting to that with it is #ratios("passive").
]

#if has("other_provenance") [
  *The experiment on other data.* #describe(row("other_provenance")) It ran first, so we knew its
  results when we planned the rerun.
  A change of machine interrupted one of its tables, which ran again whole. The first attempts are only in the git history.
]
