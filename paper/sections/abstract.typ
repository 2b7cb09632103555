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
  #if fragile.len() > 1 and not has-second-split [*Its sizes are not settled.*]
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
    #if has-second-split [
      #let rate(setting) = num(second-rate(setting).win_rate)
      #let (of-rate, of-drop) = ("win_rate_corrected", "win_rate_drop").map(id => second-claim(id).verdict)
      #let outcomes = (refit-wins, refit-error, size-gap, spinning("pinned")).map(r => r.outcome)
      #let mark(r) = if outcomes.dedup().len() > 1 [ (#r.outcome)]
      We then tested our post hoc findings on a second split of the same tables and in a benchmark, under a plan fixed beforehand.
      On that split Orcetra wins #rate("original")% under the original protocol and #rate("corrected")% under the corrected one, or #rate("refitted")% if it _refits_ its chosen model on all
      training rows.
      #if (of-rate, of-drop) == ("consistent", "consistent") [
        *With the refit, our corrected rate and our drop are consistent with the study's.*
      ] else [With the refit, the verdict is #of-rate on the study's corrected rate, and #of-drop on its drop.]
      #if outcomes.dedup() == ("confirmed",) [*The test confirms all four effects that it examined.*] else [It tests four effects.]
      The refit adds #num(refit-wins.size) points of wins#mark(refit-wins)#if is-narrow(refit-wins) [, which is barely significant], and on average it takes
      #num(refit-error.size)% off the error#mark(refit-error). Peeking turns a loss or a tie into a win on
      #whole(100 * size-gap.small_decided / size-gap.small)% of the tables under #thousands(small-tables.small_below) rows and
      #whole(100 * size-gap.large_decided / size-gap.large)% of the larger ones#mark(size-gap). On shared cores and #plural(spinning("passive").datasets, "small table"), OpenMP learners take
      #whole(spinning("passive").ratio) times as long when their waiting threads keep running as when they sleep#mark(spinning("passive")).
      #if second-move("original").outcome == "moved" [
        *But the sizes are not settled:* the original win rate moved by #num(second-move("original").move) points between our own two runs.
      ]
      #let misfits = (
        original: [its original rate], corrected: [its corrected rate without the refit], drop: [its drop without the refit],
      ).pairs().filter(((id, _)) => second-unplanned(id).verdict == "inconsistent").map(pair => pair.last())
      #if misfits != () [Post hoc, the second split does not fit the study in #list-of(misfits).]
      #if second-leads != () [
        Also post hoc, Wilcoxon's test#if second-leads.all(t => t.sign_p_holm >= 1 - config.analysis.confidence) [ (but not the sign test)] puts
        the refitted Orcetra ahead of #list-of(second-leads.map(t => name(t.rival))), where the study finds no significant difference.
      ]
    ] else [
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
        These last findings are post hoc.
      ]
    ]
  ]
]

#if has-second-split [
  #plot("second_split", placement: none)[
    Above, both of our runs stand against the study's figures. Thick lines are our #level intervals,
    and thin lines also allow for the study's own sampling error.
    #if is-overridden("win_rate_drop") [
      The overrun rule of @lesson decides the first run's drop, which would otherwise be #claim("win_rate_drop").by_intervals. The second plan has no such rule.
    ]
    Below are the effects that we tested, each with its outcome (@second).
  ] <second-figure>
]
