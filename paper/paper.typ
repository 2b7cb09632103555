#import "lib.typ": *

#let title = [Unpeeked: an independent replication of an AutoML benchmark's self-audit]
#set document(title: title, date: none)
#set page(paper: "a4", margin: (x: 2.2cm, y: 2.2cm), numbering: "1")
#set text(size: 10pt, lang: "en", region: "gb")
#set par(justify: true)
#set heading(numbering: "1.1")
#show heading: set block(above: 1.3em, below: 0.8em)
#show figure.caption: set text(size: 8.8pt)
#show figure.caption: set align(left)
#show figure.where(kind: table): set figure.caption(position: top)

#align(center)[
  #set par(justify: false)
  #block(width: 75%, text(size: 16pt, weight: "bold", title))
  #v(0.2em)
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
#include "sections/reanalysis.typ"
#include "sections/replication.typ"
#include "sections/attribution.typ"
#include "sections/bias.typ"
#include "sections/tests.typ"
#if has("other_change") { include "sections/other_data.typ" }
#include "sections/claims.typ"
#include "sections/deviations.typ"
#include "sections/conclusion.typ"
#include "sections/credit.typ"
#include "sections/history.typ"
