#import "lib.typ": *

#let title = if lesson == "holds" and own-data and fragile.len() > 1 [
  The lesson of an AutoML self-audit replicates, but its sizes depend on the set-up
] else [An independent check of an AutoML benchmark's self-audit]
#set document(title: title, date: none)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2cm), numbering: "1")
#set text(size: 10pt, lang: "en", region: "gb")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.3em, below: 0.8em)
#show figure.caption: set text(size: 8.8pt)
#show figure.caption: set align(left)
#show figure.where(kind: table): set figure.caption(position: top)

#align(center)[
  #set par(justify: false)
  #block(width: 80%, text(size: 16pt, weight: "bold", title))
  The unpeeked contributors
]

#if not as-planned {
  block(stroke: 0.7pt, inset: 7pt, width: 100%)[
    *This build departs from the plan* in #list-of(data.departures.map(raw)). Its
    design was not fixed beforehand, so its verdicts are exploratory.
  ]
}

#include "sections/abstract.typ"
#include "sections/introduction.typ"
#include "sections/protocols.typ"
#include "sections/lesson.typ"
#include "sections/choices.typ"
#include "sections/peeking.typ"
#include "sections/machine.typ"
#if has-second-split { include "sections/second_split.typ" }
#include "sections/deviations.typ"
#include "sections/conclusion.typ"
#include "sections/credit.typ"

#pagebreak()
#counter(heading).update(0)
#set heading(numbering: "A.1", supplement: [Appendix])
#text(size: 16pt, weight: "bold")[Appendix]

#include "sections/appendix/claims.typ"
#include "sections/appendix/reanalysis.typ"
#include "sections/appendix/rerun.typ"
#include "sections/appendix/attribution.typ"
#include "sections/appendix/bias.typ"
#include "sections/appendix/tests.typ"
#if has("other_change") { include "sections/appendix/other_data.typ" }
#include "sections/appendix/history.typ"
