#import "../../lib.typ": *

= Every claim and its rule <claims>

@verdicts gives every claim its verdict. A claim about the logs is _reproduced_ if the rows give the
same figure at the precision claimed. A claim about the rerun is _inconsistent_ if our interval
excludes it, _consistent_ if the interval holds it and excludes no effect, and _inconclusive_ if it
holds both or rests on too few tables. The drop and the claim about compute are also _inconclusive_
unless the overrun recurs. The absence of a difference is _consistent_ only if both intervals lie
within ±#whole(100 * config.analysis.equivalence_margin)%.
#if own-data [
  The published figures are estimates too, so each is held against a wider interval that allows for
  its own sampling error. A win rate is _consistent_ if ours fits it and does not fit the other
  protocol's. Whether there is any effect is judged on our own interval.
] else [The two absolute win rates belong to other data sets.]
These rules are in #raw(plan-file), #if as-planned [which was committed before the run] else [from whose settings this build departs].

#results(
  ("Claim", "Unit", "Claimed", "Measured", "Interval", ..if own-data { ("Wider interval",) }, "Verdict"),
  data.claims.map(c => (
    c.statement, c.unit, if c.claimed == none { "–" } else { str(c.claimed) }, num(c.measured, digits: digits-of(c)),
    box(ends-of(c, "low", "high")), ..if own-data { (box(ends-of(c, "wide_low", "wide_high")),) },
    emph(c.verdict),
  )),
  [The published claims. For the two without a figure, we show the points due to deadline and cores, and Orcetra's larger scale-free difference from a rival.],
  "paper/claims.json",
  left-columns: 2,
  placement: none,
) <verdicts>

#if has("alternatives") [
  #let heads = (
    win_rate_original: "Original, %",
    win_rate_corrected: "Corrected, %",
    win_rate_drop: "Drop",
    selection_share: "Peeking",
    compute_dominates: "Compute",
    no_pairwise_difference: "Lead",
    selection_bias: "Bias",
    bias_below_bound: "Bound",
  )
  #let marks = (consistent: "✓", inconsistent: "×", inconclusive: "?")
  #let entry(id, label) = {
    let found = row("alternatives", claim: id, label: label)
    if found == none { "" } else [#num(found.measured, digits: digits-of(claim(id)))~#box(width: 0.7em, align(center, marks.at(found.verdict)))]
  }
  #results(
    ("Analysis", ..heads.values()),
    rows("alternatives").map(r => r.label).dedup().map(label => (label, ..heads.keys().map(id => entry(id, label)))),
    [The estimates of @alternatives, in its units. The marks are ✓ for _consistent_, × for _inconsistent_ and ? for _inconclusive_. All rows but the first are post hoc. A weighted estimate is as precise as Kish's effective number of tables, and its wider interval uses that number. Wilcoxon's test takes no weights.],
    "data/analysis/alternatives.csv",
    placement: none,
  ) <estimates>
]
