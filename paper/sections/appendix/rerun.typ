#import "../../lib.typ": *

= The rerun in detail <rerun>

#let overrun = row("clock", system: "orcetra", ..unrepaired)
@standings has each system's wins, rank and regret.
#if change != none [
  From `original` to `corrected`, Orcetra's mean regret goes from #num(100 * before.regret)% to #num(100 * after.regret)%.
  #if change.regret_rise_low > 0 [So the sizes of the errors show a loss.] else if change.regret_rise_high < 0 [So by the sizes of the errors, the repairs help Orcetra.] else [So the sizes of the errors show no clear change.]
]

#if has("log_agreement") { include "against_logs.typ" }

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

#let shown = rows("standings").filter(r => is-named(r) or rows("standings").len() < 13)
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

*The noise floor.*
#if not has("reseeded") { unchecked[a second seed] } else [
  #let again = row("reseeded")
  We ran `corrected` again on #plural(again.datasets, "table"), with another system
  seed#if config.replay [ and a real deadline]. The winner changed on #spelt(again.changed) of them, if a tie
  counts as a winner of its own.
  A system's own win or loss changed on
  #list-of(rows("reseeded").map(r => [#spelt(r.own_changed) for #name(r.system)])).
]

*Without the search.*
#if not has("no_search") { unchecked[Orcetra without its search] } else [
  #let (first, second) = rows("no_search")
  With its default models alone, as the logs suggest that it ran, Orcetra wins
  #num(first.win_rate)% under `original` and #num(second.win_rate)% under `corrected`. That is a
  drop of #points(first, "drop").
]
