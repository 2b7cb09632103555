#import "../../lib.typ": *

#let agreement(system) = row("log_agreement", system: system)
#let winners = row("log_winners", variant: "orcetra")
#let defaults = agreement("orcetra_defaults")

*Against the logs.* If our `original` is the study's, it should give what the logs give. Orcetra wins #winners.wins of
these tables in our run and #winners.logged_wins in the logs. The winner is the same on
#plural(winners.same_winner, "table"). @agreement compares the scores.
#if defaults != none [
  The sharpest check is Orcetra's default models, whose scores do not depend on the clock, and which
  seem to be all that the logged Orcetra used. The best of those that we fitted in time has the logged
  score on #defaults.same of #defaults.datasets tables.
]
A timed search rarely repeats itself on another machine, so the rivals need not match.
#for rival in rows("log_agreement").filter(r => r.system in ("flaml", "autogluon") and r.worse > 2 * r.better) [
  Still, #name(rival.system) does worse here than in the logs more than twice as often as it does better.
]
Orcetra overruns on #plural(agreement("orcetra").overruns, "table") here and on
#agreement("orcetra").logged_overruns in the logs. Of these, #agreement("orcetra").shared_overruns are
the same tables (@overruns).

#results(
  ("System", "Same score", "Ours better", "Ours worse", "Median difference, %", "Logged overruns", "Our overruns", "Both"),
  (..config.systems, "orcetra_defaults").map(agreement).filter(r => r != none).map(r => (
    if r == defaults [Orcetra's defaults] else { name(r.system) },
    r.same, r.better, r.worse, num(100 * r.median_advantage),
    ..(r.logged_overruns, r.overruns, r.shared_overruns).map(count => if r == defaults { "" } else { count }),
  )),
  [Our runs under `original` beside the logged ones, in numbers of tables. A positive scale-free difference means that our error is lower. An overrun takes at least #config.analysis.overrun_ratio budgets.],
  "data/analysis/log_agreement.csv",
) <agreement>

#plot("overruns")[Each run's time here and in the logs.] <overruns>
