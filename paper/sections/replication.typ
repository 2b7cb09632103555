#import "../lib.typ": *

= Replication <replication>

We ran #list-of(config.systems.map(name)) on #plural(tables, "table") with a budget of
#config.budget_s s, under #plural(rows("standings").map(r => r.protocol).dedup().len(), "protocol").
Of the tables, #run.classification are for classification and #run.regression for regression.
#if own-data [
  They are data sets of the study, with a median of #whole(row("sample").median_rows) rows.
  #if row("sample").left_out != none [
    *Our copies of these tables differ from the catalogue, so they are other data and are left out:
    #row("sample").left_out.*
  ]
]
#if config.preprocess == "published" [Encoding and split are the study's.]
The appendix describes the runs.
#if run.mixed_hardware > 0 [*On #plural(run.mixed_hardware, "table") the compared jobs ran on different hardware.*]

#if has("log_agreement") {
  include "against_logs.typ"
  [== The drop]
}

#plot("headline")[Win rates in our rerun.] <headline>

#let overrun = row("clock", system: "orcetra", ..unrepaired)
#if change == none { unchecked[the change from `original` to `corrected`] } else [
  Orcetra wins #plural(before.wins, "table") under `original` and #after.wins under `corrected` (@headline,
  @standings). Our primary outcome is the drop between the two, which is #points(change, "drop").
  #if change.regret_rise_low > 0 [The sizes of the errors show a loss too.] else if change.regret_rise_high < 0 [By the sizes of the errors, the repairs help Orcetra.] else [The sizes of the errors show no clear change.]
  Orcetra's mean regret goes from #num(100 * before.regret)% to #num(100 * after.regret)%.

  The study found a drop of #claim("win_rate_drop").claimed points.
  #if overridden("win_rate_drop") != none [
    Going by the intervals alone#if own-data [, and allowing for the study's own sampling error], that
    claim would be #emph(overridden("win_rate_drop")).
    But our plan lets this experiment judge it only if Orcetra overruns as it did in the study, with a
    median time of at least #config.analysis.overrun_ratio budgets. Ours is
    #num(overrun.median_ratio, digits: 2), so the claim is #verdict("win_rate_drop").
  ] else {
    ruling(
      "win_rate_drop",
      consistent: [Ours is _consistent_ with that.],
      inconsistent: [Ours is so much #larger-or-smaller("win_rate_drop") that the two are _inconsistent_.],
    )
  }
]

#if own-data and change != none [
  #let (first, second) = ("win_rate_original", "win_rate_corrected").map(claim)
  #let against-rate(c) = ruling(
    c.id,
    consistent: [The two are _consistent_.],
    inconsistent: [Ours is #if c.measured < c.claimed [lower] else [higher] by more than the sampling error of both, so they are _inconsistent_.],
  )
  On the study's own data we can also compare the rates themselves. Under `original` we find
  #num(before.win_rate)%, where the study has #first.claimed%. #against-rate(first)
  #if num(before.win_rate) == num(first.claimed) [That they agree to the last digit is luck.]
  Under `corrected` we find #num(after.win_rate)%, where it has #second.claimed%. #against-rate(second)
]

#if has("log_change") [
  The study may have taken its first rate from the logs, and not from a second run. If we start from
  the logged winners too, the drop is #points(row("log_change", start: "logged", scope: "all"), "drop").
  #let overran = rows("log_change", scope: "logged overrun")
  #if overran.len() > 0 [
    We also look at the #plural(overran.first().datasets, "table") on which the logged Orcetra overran.
    There our own drop is #points(overran.first(), "drop"). From the logs it is
    #points(overran.last(), "drop").
  ]
]

#let shown = rows("standings").filter(r => "+" not in r.protocol or rows("standings").len() < 13)
#results(
  ("Protocol", "System", "Wins", "Shared firsts", "Failures", "Win rate, %", "Mean rank", "Regret, %"),
  shown.map(r => (
    if r.system == shown.first().system { cell(r) } else { "" }, name(r.system), r.wins, r.shared_firsts, r.failures,
    estimate(r, "win_rate"), num(r.mean_rank, digits: 2), estimate(r, "regret", scale: 100),
  )),
  [The original protocol, each single repair, and the corrected protocol, as far as they were run.],
  "data/analysis/standings.csv",
  left-columns: 2,
) <standings>

*The clock.*
#if overrun != none [
  Under `original` Orcetra's median run takes #num(overrun.median_ratio, digits: 2) budgets.
  #if has("log_agreement") [
    In the logs it takes #num(row("log_agreement", system: "orcetra").median_logged_budgets, digits: 2)
    on these tables, and #num(row("log_clock", series: "60s", system: "orcetra").median_ratio, digits: 2)
    on all of the study's.
  ]
  #if overrun.median_ratio < config.analysis.overrun_ratio [So the deadline has less to repair here than it had in the study.]
  Orcetra finishes a median of #median-count(overrun.median_candidates) candidates, and gets past its
  default models in #plural(overrun.searches, "run").
]
@clock has the times under every protocol.

#plot("times")[Real time against the budget (dashed), for each deadline and use of cores.]

#let cells = rows("clock").map(r => r.protocol).dedup()
#results(
  ("Selection", "Deadline", "Cores", ..config.systems.map(system => name(system))),
  cells.map(protocol => {
    let own = rows("clock", protocol: protocol)
    (own.first().selection, own.first().deadline, own.first().cores, ..own.map(
      r => [#num(r.median_wall_s) / #num(r.median_cpu_s) / #r.over_budget / #r.stopped],
    ))
  }),
  [Median wall seconds / median CPU seconds / runs over the budget / runs stopped. Under a cooperative deadline a stop is at the safety cap.#if config.replay [ The CPU time of a run that a replay stops is not known, and is left out.]],
  "data/analysis/clock.csv",
  left-columns: 3,
) <clock>

#if has("grace") [
  #let published = claim("win_rate_corrected").claimed
  *The grace period.* The study does not say how long its grace was, so we replay `corrected` with
  every grace up to two budgets (@grace). Orcetra hands in as it goes, while its rivals hand in once
  and lose if they are late. With no grace it wins #num(grace-curve.first().win_rate)% of the tables, and
  with the longest it wins #num(grace-curve.last().win_rate)%.
  #if crossing == none [
    The rate stays #if is-above(grace-curve.first()) [above] else [below] the published #published% throughout.
  ] else [
    The rate first crosses the published #published% at a grace of #num(crossing.grace_s) s. So that
    figure cannot be interpreted without the grace that produced it.
  ]

  #plot("grace", module: "replication_figures")[Win rates under `corrected` for each grace. The band is Orcetra's interval.] <grace>
]

*The noise floor.*
#if not has("reseeded") { unchecked[a second seed] } else [
  #let again = row("reseeded")
  We ran `corrected` again on #plural(again.datasets, "table"), with another system
  seed#if config.replay [ and a real deadline]. The winner changed on #spelt(again.changed) of them, if a tie
  counts as a winner of its own.
  #if again.changed_share > 50 [Under the corrected protocol, then, who wins any one table is largely chance.]
]

*Without the search.*
#if not has("no_search") { unchecked[Orcetra without its search] } else [
  #let (first, second) = rows("no_search")
  With its default models alone, as the logs suggest that it ran, Orcetra wins
  #num(first.win_rate)% under `original` and #num(second.win_rate)% under `corrected`. That is a
  drop of #points(first, "drop").
]
