#import "../../lib.typ": *

= Reanalysis of the published logs <reanalysis>

#if not has("log_facts") [
  _Unchecked:_ #claim("n_datasets").reason.
] else [
  #let facts = row("log_facts")
  #let wins(system, scope: "60s") = row("log_standings", scope: scope, system: system)
  #let time(system) = row("log_clock", series: "60s", system: system)
  #let variant(series, choice) = rows("log_sensitivity", series: series, choice: choice).last()

  We read the study's #plural(facts.files, "log file"), check them against pinned hashes, and recompute
  each winner from the scores. At a nominal 60 s, Orcetra wins #wins("orcetra").wins of the
  #wins("orcetra").datasets data sets (@log-wins). AutoGluon wins #wins("autogluon").wins and FLAML
  #wins("flaml").wins, and the rest are ties. Orcetra's rate is
  #num(wins("orcetra", scope: "60s classification").win_rate)% in classification and
  #num(wins("orcetra", scope: "60s regression").win_rate)% in regression. Taking one rival at a time,
  the sign test gives #list-of(rows("log_tests", scope: "60s").map(t => [_p_~=~#p(t.sign_p) against #name(t.rival)])).
  Such _p_-values show that the protocol favoured Orcetra consistently, and not why.

  #plot("log_wins")[Win rates in the logs. The 30 s runs have no AutoGluon.] <log-wins>

  *The clock.* All three systems usually pass the budget, so what sets Orcetra apart is the size of
  its overruns (@log-times). Its median run took #num(time("orcetra").median_wall_s) s. FLAML's took
  #num(time("flaml").median_wall_s) s, and AutoGluon's #num(time("autogluon").median_wall_s) s.
  Orcetra took more than two budgets in #num(time("orcetra").doubled_share)% of its runs, which neither
  rival did in more than #num(calc.max(time("flaml").doubled_share, time("autogluon").doubled_share))%.

  #plot("log_times")[Real time against the budget, which is the dashed line.] <log-times>

  *Choices behind the headline.* The headline depends on rules that the logs do not record (@log-sensitivity).
  A later file runs the regression data sets again; if it supersedes the earlier rows, the rate is
  #num(variant("60s", "supersede").win_rate)%. With the widest tie tolerance that we tried, it is
  #num(variant("60s", "ties").win_rate)%. The 30 s figure drops #facts.error_rows error rows, and
  counting them as not won takes it from #num(variant("30s", "headline").win_rate)% to
  #num(variant("30s", "errors").win_rate)%.

  #plot("log_sensitivity")[The 60 s headline under other rules. The tolerance is absolute, so for regression it depends on the target's units.] <log-sensitivity>

  *Two more observations.* Neither the abstract nor the review mentions the following. We report them as
  properties of the logs.

  + The logs name Orcetra's best model #facts.winners times.
    #if facts.default_winners == facts.winners [Every time it is] else [On #facts.default_winners of those it is]
    one of its default models. A candidate from its search would carry its parameters in brackets, and
    #if facts.searched_winners == 0 [no name does] else [#facts.searched_winners names do]. Where iterations are logged, the median is
    #whole(facts.median_iterations / 1e6) million in 30 s, more than real fits allow. The logged
    Orcetra therefore looks like a best-of-defaults.
  + The #wins("orcetra").datasets ids carry #facts.names distinct names (#raw(facts.commonest_name)
    occurs #facts.commonest_name_count times), so the data sets are not independent. With one vote
    for each name the headline is #num(variant("60s", "names").win_rate)%.
]
