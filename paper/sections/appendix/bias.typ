#import "../../lib.typ": *

= Selection bias and the number of candidates

#let method = [
  We halve the test rows at random and pick the best of the first $K$ candidates on one half. Its
  accuracy there less its accuracy on the other half is the bias, which we average over many halvings.
  For independent candidates of equal quality the expected bias is at most $sigma sqrt(2 ln K)$, where
  $sigma$ is one half's standard error. Real candidates make correlated errors, which keeps them below
  that bound.
]
#let against-study = ruling(
  "selection_bias",
  consistent: [The two are _consistent_.],
  inconsistent: [By our #planned rule the two are _inconsistent_.],
)
#let against-bound(result) = [
  The study also puts the bias at one part in #spelt(claim("bias_below_bound").claimed) of the bound. We
  find a fraction of #estimate(result, "fraction", digits: 2).
  #ruling(
    "bias_below_bound",
    consistent: [That is _consistent_ with it.],
    inconsistent: [By our #planned rule, which allows for no rounding in the claim, that is _inconsistent_ with it.],
  )
]

#if has("final_bias") [
  #let result = row("final_bias")
  On each of the #plural(result.datasets, "classification table"), the referee scored every candidate
  of Orcetra's search on the test rows. #method

  The median search reached #median-count(result.median_k) candidates, and by its end the mean bias is
  #points(result, "unweighted", digits: 2) of accuracy. @bias shows how it depends on $K$, and @bias-rows
  how it depends on the number of rows. Two steps make it comparable with the study's. We divide by
  $sqrt(2)$, since the study chose on twice as many rows. And we weight our tables to the sizes of its
  classification tasks.
  #if result.bias == none [This build has too few tables of some sizes for that.] else [
    That gives #points(result, "bias", digits: 2), where the study has #claim("selection_bias").claimed.
  ]
  #against-study #against-bound(result)

  #plot("bias_by_candidates")[Mean bias in each class, with its number of tables. A search that ended before $K$ keeps its last bias.] <bias>

  #plot("bias_by_rows")[Each point is a table, and its bias is not divided by $sqrt(2)$.] <bias-rows>
] else if has("bias") [
  #let last = rows("bias").last()
  A short search tries few candidates, so on #plural(last.datasets, "small classification table") we
  let Orcetra fit #last.k, untimed. #method

  At $K = #last.k$ the bias is #points(last, "bias", digits: 2) in @bias, where the study has
  #claim("selection_bias").claimed. #against-study The bias scales with $sigma$, so
  smaller test sets make it larger in points; ours have a median of #whole(last.test_rows) rows.
  #against-bound(last)

  #plot("selection_bias")[Selection bias against the number of candidates.] <bias>
] else { unchecked[selection bias] }
