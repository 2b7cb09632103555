#import "../lib.typ": *

= Conclusion

#let logged = data.claims.filter(c => c.evidence == "logs")
#if has("log_facts") [
  The logs give #out-of(logged.filter(c => c.verdict == "reproduced").len(), logged.len()) figures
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
  #let beaten(protocol) = {
    let tests = rows("tests", system: "orcetra", ..protocol)
    let ahead = tests.filter(t => t.significant and t.rank_biserial > 0)
    if ahead == () [has no significant lead] else [is significantly better than #list-of(ahead.map(t => name(t.rival)))]
  }
  Under `original` it #beaten(unrepaired), and under `corrected` it #beaten(repaired).
  #if data.claims.any(sized) [
    The published sizes do not all carry over, which need not make them wrong: our experiment
    differs from the study's in ways that we list in @deviations.
  ]
  #if has("reseeded") [
    A second run with another seed changes the winner on #whole(row("reseeded").changed_share)% of the
    tables, so a count of wins should be read with its interval, and beside the size of the
    differences.
  ]
]
