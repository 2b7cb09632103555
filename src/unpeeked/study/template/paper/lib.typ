// The results, which `dvc repro` passes in as data. A name in them is never read as markup.
#let data = json(bytes(sys.inputs.data))
#let config = data.config

// The rows of data/analysis/NAME.csv, for a number in a sentence.
#let rows(name) = data.findings.at(name)

// A number with three significant digits.
#let num(value) = if value == none { "–" } else if value == 0 { "0" } else {
  str(calc.round(value, digits: calc.max(0, 2 - calc.floor(calc.log(calc.abs(value))))))
}

#let ruled(heads, body, numeric) = {
  set text(size: 8.5pt)
  set par(justify: false)
  table(
    columns: heads.len(),
    align: (x, _) => if numeric.at(x) { right } else { left },
    stroke: none,
    inset: (x: 4pt, y: 2.5pt),
    table.hline(stroke: 0.7pt),
    table.header(..heads.map(strong)),
    table.hline(stroke: 0.4pt),
    ..body.flatten(),
    table.hline(stroke: 0.7pt),
  )
}

// These two show nothing where the results allow no such table or figure.
#let results(name) = if name in data.tables {
  let own = data.tables.at(name)
  figure(ruled(own.heads, own.rows, own.numeric), kind: table, caption: own.caption)
}
#let plot(name) = if name in data.figures {
  figure(image("figures/" + name + ".svg", width: 90%), caption: data.figures.at(name))
}

#let claims = figure(
  ruled(
    ("Claim", "Verdict", "Measured", "Low", "High", "Unit", "Reason"),
    data.claims.map(c => (c.statement, c.verdict, ..(c.measured, c.low, c.high).map(num), c.unit, c.reason)),
    (false, false, true, true, true, false, false),
  ),
  kind: table,
  caption: [
    Each claim and its verdict. Between two systems, the measured value is the first one's lead.
    Its interval, from Low to High, is widened for the number of pairs that are claimed.
  ],
)
