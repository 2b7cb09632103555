#import "../lib.typ": *

#let tally(evidence) = {
  let verdicts = data.claims.filter(c => c.evidence == evidence).map(c => c.verdict)
  let counts = verdicts.dedup().map(v => [#verdicts.filter(other => other == v).len() #emph(v)])
  [#verdicts.len() claims about the #evidence: #counts.join(", ", last: " and ")]
}

#pad(x: 1.2cm, y: 0.4em)[
  #set text(size: 9.3pt)
  *Abstract.* Zhang and Zhao report that their AutoML engine, Orcetra, seemed to beat FLAML and
  AutoGluon on #claim("win_rate_60s").claimed% of #whole(claim("n_datasets").claimed) data sets
  because it chose models on the test split and overran its time budget, and that on a subset
  a fair protocol took it from #claim("win_rate_original").claimed% to #claim("win_rate_corrected").claimed%. We check that audit in two ways. We
  recompute its figures from the published logs, and we run the three systems again on
  #plural(tables, "other table"), under a referee that withholds the test labels and enforces the
  clock and the cores from outside.
  #if change != none [
    Orcetra wins #num(before.win_rate)% of these tables under the original protocol and
    #num(after.win_rate)% under the corrected one: a
    #if change.drop >= 0 [drop of #num(change.drop) points (#level interval #span(change, "drop"))] else [rise of #num(-change.drop) points (#level interval of the drop #span(change, "drop"))],
    against a published drop of #claim("win_rate_drop").claimed.
  ]
  #if has("attribution") [
    Shapley values give
    #rows("attribution", outcome: "wins", kind: "shapley").map(r => [#num(r.drop) points to #r.part]).join(", ", last: " and ").
  ]
  Our verdicts on #tally("logs"). On #tally("rerun").
  #let missed = data.claims.filter(sized)
  #if missed.len() > 0 [
    Of the #plural(missed.len(), "figure") that our intervals exclude, we find a larger effect than
    the published one for #missed.filter(stronger).len().
  ]
  #if tables < config.analysis.fewest_tables [
    *This build rests on too few tables to conclude anything about the rerun.*
  ]
]

= Introduction

A benchmark of AutoML systems compares searches, and a search gains from every candidate that it is
allowed to try and from every look that it gets at the rows that will score it. _Winning by
Peeking_ [1] is a rare account of both leaks, written by the authors of the system that gained
from them. Their harness let Orcetra report the best of its candidates on the test split, while its
rivals chose inside the training data. It looked at the clock only between candidates, so a long
fit ran on. And it ran several jobs at once, each on every core.

The original runs' logs are public. The corrected run's data is not, and we know of no independent
replication of it. We worked from the study's abstract, a review of it and those logs, without its
full text. This paper recomputes what the logs can show (@reanalysis), repeats the experiment with
each repair switched on and off (@replication), divides the change among the repairs
(@attribution), and gives each published claim a verdict#if data.departures.len() == 0 [ by rules that were fixed before the run]
(@claims). One command, `dvc repro`, rebuilds it: every result here is computed, and each caption
names the code or the table behind it.
