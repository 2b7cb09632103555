#import "../lib.typ": *

= Conclusion

#let logged = data.claims.filter(c => c.evidence == "logs")
#if has("log_facts") [
  The logs give #logged.filter(c => c.verdict == "reproduced").len() of the #logged.len() figures
  that the study takes from them.
]
#if change == none { unchecked[a conclusion about the rerun] } else if tables < config.analysis.fewest_tables [
  This build's rerun is too small to support a conclusion.
] else [
  #if change.drop_low > 0 [
    The study's main lesson holds on our tables: the unrepaired protocol inflates Orcetra's win rate.
  ] else if change.drop_high < 0 [
    The study's main lesson fails on our tables: the repairs raise Orcetra's win rate.
  ] else [Our tables do not show that the repairs change Orcetra's win rate.]
  #let pairs = rows("tests", system: "orcetra", ..unrepaired)
  #let ahead(tests) = tests.filter(t => t.significant and t.rank_biserial > 0).len()
  Orcetra is significantly better than #ahead(pairs) of its #plural(pairs.len(), "rival") under
  `original`, and than #ahead(rows("tests", system: "orcetra", ..repaired)) under `corrected`.
  #if data.claims.any(sized) [
    The published sizes do not all carry over, which need not make them wrong: our data, budget and
    machine are not the study's (@deviations).
  ]
  #if has("reseeded") [
    A change of seed alone changes the winner on #whole(row("reseeded").changed_share)% of the
    tables, so a count of wins should be read with its interval, and beside the size of the
    differences.
  ]
]
