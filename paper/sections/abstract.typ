#import "../lib.typ": *

#let verdicts = ("consistent", "inconsistent", "inconclusive", "not comparable", "unchecked")
#let tally = verdicts.map(v => (v, with-verdict(rerun-claims, v).len())).filter(((_, n)) => n > 0)

#pad(x: 0.6cm)[
  #set text(size: 9.3pt)
  *Abstract.* The AutoML engine Orcetra seemed to beat FLAML and AutoGluon on most of
  #whole(claim("n_datasets").claimed) data sets. Its authors then showed that it had _peeked_, by
  choosing its models on the test rows, and that it had overrun its time budget. Under a corrected
  protocol its win rate fell from #claim("win_rate_original").claimed% to
  #claim("win_rate_corrected").claimed%. We check that audit from its abstract, a review and its
  logs, without its full text, and run the systems again on
  #if own-data [#tables of its data sets.] else [#plural(tables, "other table").]
  #(
    "holds": [*Its lesson #if own-data [replicates] else [holds on our tables].*],
    "fails": [*Its lesson fails on our tables.*],
    "unclear": [*Our tables do not show that the protocol matters.*],
    "too few tables": [*This build rests on too few tables to conclude anything about the rerun.*],
    "unchecked": [*This build does not run both protocols, so it cannot test that lesson.*],
  ).at(lesson)
  #if change != none [
    Orcetra wins #num(before.win_rate)% of our tables under the original protocol, and
    #num(after.win_rate)% under the corrected one.
  ]
  #if fragile.len() > 1 [*Its sizes are not settled.*]
  Of the study's #plural(rerun-claims.len(), "claim") about its own rerun, our #planned analysis finds
  #list-of(tally.map(((v, n)) => [#spelt(n) #v])).
  #if rescued != () [
    But afterwards we changed one choice of ours at a time, and
    #if inconsistent.len() == 1 [the inconsistent verdict] else [
      #out-of(rescued.len(), inconsistent.len()) inconsistent verdicts
    ] gave way (@alternatives).
  ]
  #if contradicted != () [
    For #plural(contradicted.len(), "claim"), the verdict is inconsistent under every analysis that we tried.
  ] else if rescued != () and rescued.len() == inconsistent.len() [So we do not claim to contradict the study.]
  #if lesson in ("holds", "fails", "unclear") [
    #if corrected-rates.len() > 1 [
      Across those analyses, our corrected win rate lies between #num(calc.min(..corrected-rates))% and
      #num(calc.max(..corrected-rates))%, depending on such choices as whether the chosen model is fitted again
      on all training rows, and how late a result may be.
    ]
    #if has-both-sizes [
      Under that protocol, peeking decides #whole(small-tables.share)% of the tables under #thousands(small-tables.small_below) rows,
      and #whole(large-tables.share)% of the larger ones.
    ]
    #if slowdowns != () [
      Sharing cores multiplies a learner's median time by anything from #num(slowdowns.last().ratio) to
      #num(slowdowns.first().ratio).
    ]
    #if corrected-rates.len() > 1 or has-both-sizes or slowdowns != () [
      These last findings are post hoc, and still need a test on new runs.
    ]
  ]
]

#if has("alternatives") [
  #plot("alternatives", placement: none)[
    Each panel is a claim of the study. The first row is our #planned analysis, and each other row
    changes one choice, post hoc. A row is empty where the choice does not apply. Thick lines are our
    #level intervals#if own-data [, and thin lines also allow for the study's own sampling error]. Colours
    say whether the claim fits.
    #if rerun-claims.any(c => is-overridden(c.id)) [Only the first row applies the overrun rule of @lesson.]
    @choices explains the rows.
  ] <alternatives>
]
