// The results, which `dvc repro` passes in as data. A name in them is never read as markup.
#let data = json(bytes(sys.inputs.data))
#let config = data.config

// The rows of data/analysis/NAME.csv, for a number in a sentence.
#let rows(name) = data.findings.at(name)

#let names(items) = items.join(", ", last: " and ")
#let count(number, noun) = if number == 1 [one #noun] else [#number #(noun)s]

// A number with a fixed count of decimals.
#let num(value, decimals: 3) = if value == none { "–" } else {
  let (whole, ..rest) = str(calc.round(value, digits: decimals)).split(".")
  if decimals == 0 { whole } else { whole + "." + (rest.at(0, default: "") + "0" * decimals).slice(0, decimals) }
}

#let p-value(p) = if p != none and p < 0.001 { "<0.001" } else { num(p) }

// A claim's value and interval, with the decimals that give the largest of them three digits.
#let measured(claim) = {
  let values = (claim.measured, claim.low, claim.high)
  let largest = calc.max(1e-9, ..values.filter(value => value != none).map(calc.abs))
  values.map(num.with(decimals: calc.max(0, 2 - calc.floor(calc.log(largest)))))
}

// A sentence that says what was found about a claim, and no more than its verdict allows.
#let finding(claim) = {
  let (value, low, high) = measured(claim)
  if claim.verdict == "consistent" [The results support the claim that]
  else if claim.verdict == "inconsistent" [The results contradict the claim that]
  else [The results do not show whether]
  [ #claim.statement: #claim.grounds.]
  if claim.low != none {
    if claim.unit == "%" [ It wins #value% (interval: #low to #high).]
    else if claim.unit == "share of error" [
      Its lead, as a share of the error, is #value (interval: #low to #high).]
    else [ Its lead in #claim.unit is #value (interval: #low to #high).]
  }
}

// A sentence on the five checks.
#let fairness = {
  let answered(answer) = data.checks.filter(own => own.answer == answer).map(own => own.name)
  let (failed, open) = (answered("fail"), answered("cannot tell"))
  if failed.len() > 0 [*The comparison fails #failed.len() of five checks of fairness:
    #names(failed).* ]
  if open.len() > 0 [The results do not show whether it meets these checks: #names(open). ]
  if failed.len() + open.len() == 0 [The comparison passes five checks of fairness. ]
  if data.waived [Some of the referee's guarantees did not hold, so it rests on trust.]
}

#let ruled(heads, body, numeric) = {
  set text(size: 8.5pt)
  set par(justify: false)
  // A long name may break after an underscore.
  show "_": "_\u{200b}"
  table(
    columns: heads.len(),
    align: (x, _) => bottom + if numeric.at(x) { right } else { left },
    stroke: none,
    inset: (x: 4pt, y: 2.5pt),
    table.hline(stroke: 0.7pt),
    table.header(..heads.map(strong)),
    table.hline(stroke: 0.4pt),
    ..body.flatten().map(cell => table.cell(align: top, cell)),
    table.hline(stroke: 0.7pt),
  )
}

// A table with a column for each system is set in parts, each of which repeats the first columns.
#let in-parts(own) = {
  let cells = own.rows.zip(own.bold).map(((row, bold)) => row.zip(bold).map(
    ((cell, is-bold)) => if is-bold { strong(cell) } else { cell },
  ))
  let columns = range(own.heads.len()).filter(x => own.heads.at(x) != "Winner")
  let (leading, others) = (columns.slice(0, own.leading), columns.slice(own.leading))
  let parts = if own.leading == 0 { 1 } else { calc.ceil(others.len() / 4) }
  for part in others.chunks(calc.ceil(others.len() / parts)) {
    let pick(row) = (leading + part).map(x => row.at(x))
    block(breakable: cells.len() > 25, ruled(pick(own.heads), cells.map(pick), pick(own.numeric)))
  }
}

#let require-known(name, known, what) = assert(
  name in known,
  message: "There is no " + what + " \"" + name + "\". The choices are " + known.join(", "),
)

// These two show nothing where the results allow no such table or figure.
#let results(name) = {
  require-known(name, data.table_names, "table")
  if name in data.tables {
    let own = data.tables.at(name)
    figure(in-parts(own), kind: table, caption: own.caption)
  }
}
#let plot(name) = {
  require-known(name, data.figure_names, "figure")
  if name in data.figures {
    figure(image("figures/" + name + ".svg", width: 80%), caption: data.figures.at(name))
  }
}

#let claims = {
  let is-tested = data.claims.any(claim => "p" in claim)
  let test(claim) = if not is-tested { () } else if "p" in claim {
    (str(claim.won), str(claim.lost), str(claim.tied), p-value(claim.p))
  } else { ("–",) * 4 }
  let heads = ("Claim", "Verdict", "Measured", "Low", "High", "Unit")
  if is-tested { heads += ("Won", "Lost", "Tied", "p") }
  let body = data.claims.map(c => (c.statement, c.verdict, ..measured(c), c.unit, ..test(c)))
  figure(
    block(breakable: false, ruled(heads, body, range(heads.len()).map(x => x not in (0, 1, 5)))),
    kind: table,
    caption: [
      Each claim and its verdict. Between two systems, the measured value is the first one's lead.
      Its interval runs from Low to High.
      #if is-tested [Won, Lost and Tied count data sets, and p is from a two-sided paired test.]
      Intervals and tests are corrected for the number of pairs that are claimed.
    ],
  )
}
