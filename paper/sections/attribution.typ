#import "../lib.typ": *

= Attribution <attribution>

#if not has("attribution") { unchecked[the attribution, which needs all eight combinations] } else [
  #let part(label, outcome: "wins") = row("attribution", outcome: outcome, part: label)
  #let clean = part("total", outcome: "wins, no rival failed")

  What a repair costs depends on which repairs came before it. We therefore give each its Shapley
  value: its step, averaged over the six orders of repair. The three values sum to the whole drop
  (@shares, @parts).
  Hiding the test labels costs Orcetra #points(part("selection"), "drop") of its win rate. Pinning the
  cores costs it #points(part("cores"), "drop").
  #if part("deadline").drop_high < 0 and after.failures == 0 [
    The deadline works in Orcetra's favour: it has always handed something in, while a rival that is
    late has nothing.
  ]
  #if config.replay [
    Each job gives its result under both deadlines, so the deadline's part has no rerun noise in it.
  ]

  #let step-of-cores(order) = num(row("orders", order: order).cores)
  #if part("selection x cores").drop_low > 0 [The repairs reinforce each other.]
  Pinning costs Orcetra #step-of-cores("cores, selection, deadline") points when it is the first
  repair, and #step-of-cores("selection, cores, deadline") once selection has been repaired.
  #if clean == none [A rival failed somewhere on every table.] else if clean.datasets == tables [No rival failed on any table.] else [
    On the #plural(clean.datasets, "table") where no rival failed under any protocol, the whole drop is
    #points(clean, "drop").
  ]
  #let weighted(label) = part(label, outcome: "wins, weighted")
  #if weighted("total") != none [
    Our tables are smaller than most of the study's, so we also weight four classes of size by their
    shares among all #whole(claim("n_datasets").claimed). The drop is then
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
    *Within one search.* The factorial's selection effect includes the training rows that are lost
    to validation. The study's figure of #claim("selection_share").claimed points does not: it comes
    from picking twice from one search. We do the same, and set each pick against the rivals of
    `original`. Picking on the test rows is then worth #points(within, "drop").
    #ruling(
      "selection_share",
      consistent: [That is _consistent_ with the study.],
      inconsistent: [That is #larger-or-smaller("selection_share") than the study's figure, and _inconsistent_ with it.],
    )

    The study says that compute explains most of the remainder, which here is #num(within.rest) points.
    Deadline and cores together account for #points(part("deadline + cores"), "drop").
    #if overridden("compute_dominates") == "inconclusive" [
      The intervals allow both more and less than half, so the claim would be _inconclusive_ even if the
      overrun had recurred.
    ] else if overridden("compute_dominates") != none [
      By the intervals the claim would be #emph(overridden("compute_dominates")), but without the overrun it is
      #verdict("compute_dominates").
    ] else { ruling("compute_dominates") }
  ]
]

#if has("pinning") [
  *Whom pinning helps.* This comparison is not in the plan, and decides no verdict. A win rate can
  fall because a system got worse or because its rivals got better, so we set each system against
  itself, on the tables where it has both scores. From `original` to `pinned_cores`, the error falls by a
  scale-free #list-of(rows("pinning").map(r => [#num(r.fall)% for #name(r.system)])).
  #let own = row("pinning", system: "orcetra")
  #if own != none and rows("pinning").len() > 1 and own.fall >= 0 and rows("pinning").all(r => r == own or r.fall_low > own.fall_high) [
    Shared cores thus gave Orcetra no better models. They handicapped its rivals.
  ]
]
