#import "../../lib.typ": *

= Attribution and interactions <attribution>

#if not has("attribution") { unchecked[the attribution, which needs all eight combinations] } else [
  #let part(label, outcome: "wins") = row("attribution", outcome: outcome, part: label)
  #let clean = part("total", outcome: "wins, no rival failed")

  @shares and @parts give the Shapley values with their intervals, and the interactions.
  Repairing the selection costs Orcetra #points(part("selection"), "drop") of its win rate. Pinning the
  cores costs it #points(part("cores"), "drop").
  #if part("deadline").drop_high < 0 and after.failures == 0 [
    The deadline works in Orcetra's favour: it has always handed something in, while a rival that is
    late has nothing.
  ]
  #if config.replay [
    Each job gives its result under both deadlines, so the deadline's part has no rerun noise in it.
  ]

  #if clean == none [A rival failed somewhere on every table.] else if clean.datasets == tables [No rival failed on any table.] else [
    On the #plural(clean.datasets, "table") where no rival failed under any protocol, the whole drop is
    #points(clean, "drop").
  ]
  #let weighted(label) = part(label, outcome: "wins, weighted")
  #if weighted("total") != none [
    Weighted to the sizes of the study's data sets, the drop is
    #points(weighted("total"), "drop"). Of that, selection takes #num(weighted("selection").drop) and
    the cores take #num(weighted("cores").drop).
  ]

  #plot("attribution")[Shapley values of the three repairs.] <shares>

  #let outcomes = rows("attribution").map(r => r.outcome).dedup()
  #results(
    ("Part", ..outcomes.map(o => if o == "regret" { "Rise in regret" } else { "Drop in " + o })),
    rows("attribution", outcome: "wins").map(r => (
      r.part.replace(" x ", " × "),
      ..outcomes.map(o => estimate(part(r.part, outcome: o), "drop")),
    )),
    [Attribution in points, with paired bootstrap intervals. A row with × is an interaction: what repairs cost together beyond what they cost apart.],
    "data/analysis/attribution.csv",
  ) <parts>

  #if within == none { unchecked[the within-search estimate] } else [
    *Compute.* The study's figure of #claim("selection_share").claimed points for selection comes from
    picking twice from one search. We do the same, and set each pick against the rivals of `original`.
    Picking on the test rows is then worth #points(within, "drop").
    The study says that compute explains most of the remainder, which here is #num(within.rest) points.
    Deadline and cores together account for #points(part("deadline + cores"), "drop").
    #if is-overridden("compute_dominates") [
      By the intervals alone the claim would be #emph(claim("compute_dominates").by_intervals), and without the
      overrun it is #verdict("compute_dominates").
    ] else { ruling("compute_dominates") }
  ]
]
