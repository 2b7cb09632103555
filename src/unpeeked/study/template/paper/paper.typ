// Write your paper here. Take every number from lib.typ, so that none can go out of date.
#import "lib.typ": *

#set page(margin: 2.2cm, numbering: "1")
#set text(size: 10pt)
#set par(justify: true)
#set heading(numbering: "1")
#show figure: set block(above: 1.4em, below: 1.4em)
#show figure.where(kind: table): set block(breakable: true)
#show figure.where(kind: table): set figure.caption(position: top)
#show figure.caption: it => block(sticky: it.position == top, align(left, text(size: 8.5pt, it)))

#let systems = rows("leaderboard").map(row => row.system)
#let on-one-table = data.compared_datasets == 1

#align(center, text(size: 16pt, weight: "bold")[A refereed comparison of tabular systems])

#pad(x: 1cm, y: 0.4cm)[
  *Abstract.* We compare #count(systems.len(), "system") on
  #count(data.compared_datasets, "data set") by #names(data.metrics), in a race with a budget of
  #config.budget_s s for each run. #finding(data.claims.first()) #fairness
]

= Method

*Systems.* We compare #names(systems.sorted()).
#if data.systems_from_elsewhere.len() > 0 [
  The results of #names(data.systems_from_elsewhere) come from another race, and are compared on
  the splits that every system ran.
]

*Data.* #let described(own) = {
  let task = if own.classes > 0 [#own.classes classes] else [regression]
  [#own.name (#own.rows rows, #count(own.features, "feature"), #task)]
}
We race on #names(data.datasets.map(described)). The scores are in #names(data.metrics).

*Splits.* #let folds = names(data.folds.map(str))
#if config.split != none [The column #config.split of each table names its test rows.]
else if data.has_official_splits [The splits are those of each OpenML task, with #folds of its folds.]
else {
  if config.folds > 1 [Each table is split into #folds folds]
  else [Of each table, #num(100 * config.test_share, decimals: 0)% is held out for testing]
  if config.time != none [, by #config.time, so that test rows are later than training rows]
  else [, at random with the seed #config.split_seed]
  [.]
  if config.group != none [ Rows with the same #config.group stay on one side.]
}
#if config.repeats > 1 [That is repeated #config.repeats times.]
Every system gets the same splits.

*Budget and machine.* A run is one system on one split. It has #config.budget_s s,
#count(config.cores_per_job, "core") and #config.memory_mb MB of memory.
#if config.budget_usd != none [It may spend \$#config.budget_usd on a language model.]
#if config.protocol.deadline == "external" [
  The referee, unpeeked, stops it after a further #config.grace_s s, and scores the last
  predictions that it handed in.
] else [It is trusted to keep to that time, and the referee, unpeeked, scores its predictions.]
Its cores are #if config.protocol.cores == "pinned" [its own] else [shared with other runs].
A system that asks for rows to choose a model on is given #config.protocol.selection rows.
The runs were made on #names(data.machines).

#results("checks")

= Results

#for claim in data.claims [#finding(claim) ]

#plot(if on-one-table { "scores" } else { "elo" })
#claims
#results("leaderboard")
#if not on-one-table { results("datasets") }

= Time

#results("times")
#plot("pareto_training")
#plot("pareto_cost")

#if data.notes.len() > 0 [
  = Limitations

  #list(..data.notes)
]
