// Write your paper here. Take every number from lib.typ, so that none can go out of date.
#import "lib.typ": *

#set page(margin: 2.2cm, numbering: "1")
#set text(size: 10pt)
#set par(justify: true)
#set heading(numbering: "1")
#show figure: set block(breakable: true, above: 1.4em, below: 1.4em)
#show figure.caption: it => align(left, text(size: 8.5pt, it))

#let names(items) = items.join(", ", last: " and ")
#let primary = data.claims.first()

#align(center, text(size: 16pt, weight: "bold")[A refereed comparison of tabular systems])

*Abstract.* We compare #names(rows("leaderboard").map(row => row.system)) on
#if data.datasets.len() == 1 [one data set] else [#data.datasets.len() data sets].
Our main claim is that #primary.statement. The verdict is _#(primary.verdict)_: #primary.reason.

= Method

The data are #names(data.datasets.map(own => [#own.name (#own.rows rows)])).
#if config.folds > 1 [Each table is split into #config.folds folds.] else [
  A share of #config.test_share of each table is held out for testing.
]
#if config.repeats > 1 [That is repeated #config.repeats times.]
Each run has a budget of #config.budget_s s and a grace of #config.grace_s s. The deadline is
#config.protocol.deadline, and the cores are #config.protocol.cores. A system that asks for rows to
choose a model on is given #config.protocol.selection rows. The referee, unpeeked, runs each system
and scores what it hands in.

#results("checks")

= Results

#data.verdict

#claims
#results("leaderboard")
#results("row_pairs")
#results("paired_tests")
#plot("scores")
#plot("critical_difference")
#plot("error_over_time")
#plot("pareto_training")

#if data.notes.len() > 0 [
  = Caveats

  #list(..data.notes)
]
