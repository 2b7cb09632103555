#import "../lib.typ": *

= Peeking, lost rows and the size of a table (post hoc) <peeking>

#if not has("peeking_steps") { unchecked[telling peeking from lost rows] } else [
  #let (shared, pinned) = ("original", "corrected").map(setting => row("peeking_steps", setting: setting))
  Repairing the selection does two things at once. It stops the peeking, and it takes rows away from
  training. We can part them, because the referee scored every candidate on the test rows without
  telling the job. So we can let a search that trained on #fewer-rows of the rows peek after all.

  On shared cores without a deadline, Orcetra wins #plural(shared.peeking, "table") when it peeks,
  #spelt(shared.fewer_rows) when it peeks but has the fewer rows, and #spelt(shared.honest) when it chooses on
  validation rows. On pinned cores with a deadline the counts are #spelt(pinned.peeking),
  #spelt(pinned.fewer_rows) and #spelt(pinned.honest).
  #if has("peeking_shares") [
    #let part(name) = row("peeking_shares", part: name)
    Of the Shapley value of selection, which is #num(part("selection").drop) points, peeking takes
    #estimate(part("peeking"), "drop") and the lost rows take #estimate(part("lost rows"), "drop").
    The second part compares two runs of the search, so it also holds the chance difference between them.
  ]

  The study puts peeking within one search at #claim("selection_share").claimed points. We find
  #estimate(shared, "gain") on shared cores, and #estimate(pinned, "gain") under `corrected`.
  #if shared.at("weighted", default: none) != none [
    Weighted to the study's sizes, they are #estimate(shared, "weighted") and #estimate(pinned, "weighted").
  ]
  #if has-both-sizes [
    Under `corrected`, peeking decides #small-tables.decided of the #small-tables.datasets tables under
    #thousands(small-tables.small_below) rows, and #large-tables.decided of the #large-tables.datasets larger ones
    (@by-size).
    #if small-tables.share_low > large-tables.share_high [
      Two things may explain that, and we cannot part them: a small table has noisier test scores, and a
      search has time for more candidates on it.
    ]
  ]

  #if has("peeking_by_size") [
    #plot("peeking_by_size")[One search is picked from twice, on the test rows and on the validation rows. Each class of size has its number of tables in brackets.] <by-size>
  ]
]
