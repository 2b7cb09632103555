#import "../lib.typ": *

= Reanalysis of the published logs <reanalysis>

#if not has("log_facts") [
  _Unchecked:_ #claim("n_datasets").reason.
] else [
  #let facts = row("log_facts")
  #let wins(system, scope: "60s") = row("log_standings", scope: scope, system: system)
  #let time(system) = row("log_clock", series: "60s", system: system)
  #let variant(series, choice) = rows("log_sensitivity", series: series, choice: choice).last()
  #let (early, late) = rows("log_batches")

  We read the study's #facts.files log files, check them against pinned hashes, and recompute each
  winner from the scores. At a nominal 60 s, over #wins("orcetra").datasets data sets, Orcetra wins
  #wins("orcetra").wins, AutoGluon #wins("autogluon").wins and FLAML #wins("flaml").wins, with
  #wins("orcetra").tied_datasets ties (@log-wins). Orcetra's rate is
  #num(wins("orcetra", scope: "60s classification").win_rate)% in classification and
  #num(wins("orcetra", scope: "60s regression").win_rate)% in regression.
  #rows("log_tests", scope: "60s").map(t => [Against #name(t.rival) it wins #t.won, loses #t.lost and ties #t.tied (sign test, _p_~=~#p(t.sign_p)).]).join(" ")
  Such _p_-values show that the protocol favoured Orcetra consistently, and not why.

  #plot("log_wins")[Win rates in the logs. The 30 s runs have no AutoGluon.] <log-wins>

  *The clock.* The median run took #num(time("orcetra").median_wall_s) s for Orcetra,
  #num(time("flaml").median_wall_s) s for FLAML and #num(time("autogluon").median_wall_s) s for
  AutoGluon. They pass the budget in #num(time("orcetra").over_budget_share)%,
  #num(time("flaml").over_budget_share)% and #num(time("autogluon").over_budget_share)% of runs, so
  what sets Orcetra apart is the size of its overruns (@log-times): it takes more than two budgets in
  #num(time("orcetra").doubled_share)% of runs, against #num(time("flaml").doubled_share)% and
  #num(time("autogluon").doubled_share)%.

  #plot("log_times")[Real time against the budget, which is the dashed line.] <log-times>

  *Unstated choices.* The headline depends on rules that the logs do not record (@log-sensitivity).
  A later file runs the regression data sets again; if it supersedes the earlier rows, the rate is
  #num(variant("60s", "supersede").win_rate)%. With the widest tie tolerance that we tried, it is
  #num(variant("60s", "ties").win_rate)%. The 30 s figure drops #facts.error_rows error rows, and
  counting them as not won takes it from #num(variant("30s", "headline").win_rate)% to
  #num(variant("30s", "errors").win_rate)%.

  #plot("log_sensitivity")[The 60 s headline under other rules. The tolerance is absolute, so for regression it depends on the target's units.] <log-sensitivity>

  *Three observations.* Neither the abstract nor the review mentions the following. We report them as
  properties of the logs.

  + Of #facts.winners logged Orcetra winners, #facts.default_winners bear the name of one of its
    default models, and #facts.searched_winners that of a search candidate, which would carry its
    parameters in brackets. Where iterations are logged, the median is
    #whole(facts.median_iterations / 1e6) million in 30 s, more than real fits allow. The logged
    Orcetra therefore looks like a best-of-defaults.
  + The #wins("orcetra").datasets ids carry #facts.names distinct names (#raw(facts.commonest_name)
    occurs #facts.commonest_name_count times), so the data sets are not independent. With one vote
    for each name the headline is #num(variant("60s", "names").win_rate)%.
  + The batches differ. In the first (#early.runs data sets) Orcetra's median time is
    #num(early.median_wall_s) s, it passes two budgets #early.doubled times and wins
    #num(early.win_rate)%. In the second (#late.runs) the median is #num(late.median_wall_s) s, it
    passes two budgets #late.doubled times and wins #num(late.win_rate)%.
]
