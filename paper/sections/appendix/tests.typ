#import "../../lib.typ": *

= Paired tests and their power <tests>

#if not has("tests") { unchecked[paired tests] } else [
  #let last = rows("tests").last().protocol
  #let shown = rows("tests").filter(t => t.protocol in (rows("tests").first().protocol, last))
  The unit of evidence is the table. @paired gives the exact sign test on wins and Wilcoxon's
  two-sided test on scale-free differences, with Holm's correction within each protocol.
  _Significant_ means by Wilcoxon's test, which also decides the verdict. A result that is not
  significant says little without the effect that could have been found, so the last
  column gives the smallest mean difference that this sample detects with 80% power.

  #let own = rows("tests", system: "orcetra", ..repaired)
  #let (apart, alike) = (own.filter(t => t.significant), own.filter(t => not t.significant))
  The study finds no difference between Orcetra and either rival under `corrected`.
  #for t in apart [We find it significantly #if t.rank_biserial > 0 [better] else [worse] than #name(t.rival). ]
  #if alike != () [We find no significant difference from #alike.map(t => name(t.rival)).join(" or ").]
  #ruling(
    "no_pairwise_difference",
    inconclusive: [But we cannot rule out one of #whole(100 * config.analysis.equivalence_margin)%, which the plan asks of us, so the claim is _inconclusive_.],
  )

  #results(
    ("Protocol", "Pair", "Won–lost–tied", [Sign _p_], [Wilcoxon _p_], [_r_], "Difference, %", "Detectable, %"),
    shown.map(t => (
      cell(t), [#name(t.system), #name(t.rival)], (t.won, t.lost, t.tied).map(str).join("–"), p(t.sign_p_holm),
      p(t.wilcoxon_p_holm), num(t.rank_biserial, digits: 2), estimate(t, "advantage", scale: 100),
      num(if t.detectable_advantage != none { 100 * t.detectable_advantage }),
    )),
    [Paired tests. A positive difference favours the first system; _r_ is the rank-biserial correlation.],
    "data/analysis/tests.csv",
    left-columns: 2,
  ) <paired>
]

#if change != none [
  From `original` to `corrected` Orcetra loses #plural(change.lost, "table") that it had won and
  gains #spelt(change.gained). McNemar's exact test gives _p_~=~#p(change.p).
  #if change.detectable_drop == none [With so few changes it could not have detected any drop.] else [With this many changes it detects a drop of #num(change.detectable_drop) points with 80% power.]
]
#if has("friedman") [
  #let test = rows("friedman").last()
  Friedman's test on the ranks under #cell(test) gives _p_~=~#p(test.p), and @ranks shows them with
  Nemenyi's critical difference.

  #plot("critical_difference")[Critical-difference diagram.] <ranks>
]
