#import "../lib.typ": *

#let with-verdict(evidence, verdict) = data.claims.filter(c => c.evidence == evidence and c.verdict == verdict).len()
#let count(evidence) = data.claims.filter(c => c.evidence == evidence).len()
#let outcomes = (
  "consistent": "agrees with",
  "inconsistent": "contradicts",
  "inconclusive": "cannot decide",
  "not comparable": "cannot be compared with",
  "unchecked": "does not test",
).pairs().filter(((verdict, _)) => with-verdict("rerun", verdict) > 0)

#pad(x: 1.2cm, y: 0.4em)[
  #set text(size: 9.3pt)
  *Abstract.* The AutoML engine Orcetra seemed to beat FLAML and AutoGluon on most of
  #whole(claim("n_datasets").claimed) data sets. Its authors, Zhang and Zhao, then showed that it had
  chosen its models on the test rows and overrun its time budget. When they repaired the protocol, its
  win rate on a subset fell from #claim("win_rate_original").claimed% to #claim("win_rate_corrected").claimed%.
  We check that audit.
  #if has("log_facts") [
    Its published logs give #out-of(with-verdict("logs", "reproduced"), count("logs")) figures that it takes from them.
  ]
  We then run the three systems again on
  #if own-data [#tables of the study's own data sets] else { plural(tables, "other table") },
  under a referee that can withhold the test labels and enforce the clock and the cores.
  #if change != none [
    Orcetra wins #num(before.win_rate)% of them under the original protocol, and
    #num(after.win_rate)% under the corrected one.
    #if change.drop_low > 0 [So the flaws did inflate its win rate.] else if change.drop_high < 0 [So the flaws did not favour it here, but held it back.] else [A change of that size could be chance.]
  ]
  #if has("attribution") [
    #let (_, second, largest) = rows("attribution", outcome: "wins", kind: "shapley").sorted(key: r => r.drop)
    #if largest.drop_low > calc.max(0, second.drop) [
      The largest part of the drop comes from
      #(selection: [choosing models on validation rows in place of the test rows], deadline: [enforcing the deadline], cores: [giving each job its own core]).at(largest.part).
    ]
  ]
  The study makes #plural(count("rerun"), "claim") about its corrected run. Our experiment
  #list-of(outcomes.map(((verdict, words)) => [#words #spelt(with-verdict("rerun", verdict))])).
  #let contradicted = data.claims.filter(c => c.verdict == "inconsistent")
  #if contradicted.len() > 1 and contradicted.all(c => c.claimed != none and stronger(c)) [
    Wherever we disagree, the flaws matter more than the study found.
  ]
  #if crossing != none [
    But the corrected win rate depends on the deadline's grace period, which the study did not publish.
  ]
  #if tables < config.analysis.fewest_tables [
    *This build rests on too few tables to conclude anything about the rerun.*
  ]
]
