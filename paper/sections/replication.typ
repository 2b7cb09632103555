#import "../lib.typ": *

= Replication <replication>

We ran #config.systems.map(name).join(", ", last: " and ") on #plural(tables, "table")
(#run.classification for classification, #run.regression for regression) with a budget of
#config.budget_s s, under #plural(rows("standings").map(r => r.protocol).dedup().len(), "protocol").
#if config.preprocess == "published" [Encoding and split are the study's.]
In all that is #run.jobs jobs and #num(run.hours, digits: 2) hours of contestants'
time (#run.machines). A neighbour was running for #whole(run.neighbour_share)% of that time.
Of the jobs, #run.failures gave no score.
#if run.superseded > 0 [#plural(run.superseded, "further record") had been superseded.]
#if run.dirty > 0 [#plural(run.dirty, "job") ran from uncommitted code.]
#if run.mixed_hardware > 0 [*On #plural(run.mixed_hardware, "table") the compared jobs ran on different hardware.*]

#plot("headline")[Win rates in our rerun.] <headline>

#if change == none { unchecked[the change from `original` to `corrected`] } else [
  Orcetra wins #plural(before.wins, "table") under `original` and #after.wins under `corrected` (@headline,
  @standings). The drop, our primary outcome, is #estimate(change, "drop") points, where the study
  found #claim("win_rate_drop").claimed. #ruling("win_rate_drop") Orcetra's mean regret goes from
  #num(100 * before.regret)% to #num(100 * after.regret)%, a change of
  #estimate(change, "regret_rise", scale: 100) points; that interval
  #if change.regret_rise_low > 0 [shows that the repairs cost Orcetra something] else if change.regret_rise_high < 0 [shows that the repairs helped Orcetra] else [includes zero].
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
#let overrun = row("clock", system: "orcetra", ..unrepaired)
#if overrun != none [
  Under `original` Orcetra's median run takes #num(overrun.median_ratio, digits: 2) budgets, and
  #overrun.doubled of #overrun.runs runs take more than two. By our rule, which asks for a median of
  #config.analysis.overrun_ratio, the logs' overrun
  #if overrun.median_ratio >= config.analysis.overrun_ratio [recurs] else [does not recur, so the deadline has less to repair here than it had in the study].
  It finishes a median of #num(overrun.median_candidates) candidates there, and gets past its default
  models in #plural(overrun.searches, "run").
]
@clock has every cell.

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
  [Median wall seconds / median CPU seconds / runs over the budget / runs stopped. Under a cooperative deadline a stop is at the safety cap.],
  "data/analysis/clock.csv",
  left-columns: 3,
) <clock>

*The noise floor.*
#if not has("reseeded") { unchecked[a second seed] } else [
  #let again = row("reseeded")
  We ran `corrected` again with another system seed. The winner changed on #again.changed of
  #again.datasets tables, which is #estimate(again, "changed_share") per cent, and the win counts
  became #rows("reseeded").map(r => [#r.wins for #name(r.system)]).join(", ", last: " and ").
]

*Without the search.*
#if not has("no_search") { unchecked[Orcetra without its search] } else [
  #let (first, second) = rows("no_search")
  With its default models alone, as the logs suggest that it ran, Orcetra wins
  #num(first.win_rate)% under `original` and #num(second.win_rate)% under `corrected`, a drop of
  #estimate(first, "drop") points.
]
