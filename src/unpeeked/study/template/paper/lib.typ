// The results, which `dvc repro` passes in as data. A name in them is never read as markup.
#let data = json(bytes(sys.inputs.data))
#let config = data.config

// The rows of data/analysis/NAME.csv, for a number in a sentence.
#let rows(name) = data.findings.at(name)

// A number with a fixed count of decimals.
#let num(value, decimals: 3) = if value == none { "–" } else {
  let (whole, ..rest) = str(calc.round(value, digits: decimals)).split(".")
  if decimals == 0 { whole } else { whole + "." + (rest.at(0, default: "") + "0" * decimals).slice(0, decimals) }
}

// A claim's value and interval, with the decimals that give the largest of them three digits.
#let measured(claim) = {
  let values = (claim.measured, claim.low, claim.high)
  let largest = calc.max(1e-9, ..values.filter(value => value != none).map(calc.abs))
  values.map(num.with(decimals: calc.max(0, 2 - calc.floor(calc.log(largest)))))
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
    data.claims.map(c => (c.statement, c.verdict, ..measured(c), c.unit, c.reason)),
    (false, false, true, true, true, false, false),
  ),
  kind: table,
  caption: [
    Each claim and its verdict. Between two systems, the measured value is the first one's lead.
    Its interval, from Low to High, is widened for the number of pairs that are claimed.
  ],
)
