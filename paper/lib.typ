// The results, and the means to print them. `unpeeked study paper` passes them in as JSON.
#let data = json(bytes(sys.inputs.data))
#let config = data.config
#let has(name) = name in data.findings

// The rows of data/analysis/NAME.csv whose columns have the given values.
#let rows(name, ..equal) = data.findings.at(name, default: ()).filter(
  row => equal.named().pairs().all(((column, value)) => row.at(column) == value),
)
#let row(name, ..equal) = rows(name, ..equal).at(0, default: none)
#let claim(id) = data.claims.find(entry => entry.id == id)

#let unrepaired = (selection: "test", deadline: "cooperative", cores: "shared")
#let repaired = (selection: "validation", deadline: "external", cores: "pinned")
#let name(system) = (orcetra: "Orcetra", flaml: "FLAML", autogluon: "AutoGluon").at(system, default: system)
#let cell(r) = if "+" in r.protocol { r.protocol.replace("+", ", ") } else { raw(r.protocol) }

#let num(value, digits: 1) = if value == none { "–" } else {
  let scaled = str(int(calc.round(calc.abs(value) * calc.pow(10, digits))))
  let padded = "0" * calc.max(0, digits + 1 - scaled.len()) + scaled
  let sign = if value < 0 and int(scaled) != 0 { "−" } else { "" }
  if digits == 0 { sign + padded } else { sign + padded.slice(0, -digits) + "." + padded.slice(-digits) }
}
#let whole(value) = num(value, digits: 0)
#let span(r, column, digits: 1, scale: 1) = if r.at(column + "_low") == none { "–" } else {
  ("_low", "_high").map(end => num(scale * r.at(column + end), digits: digits)).join(" to ")
}
#let estimate(r, column, digits: 1, scale: 1, unit: "") = if r.at(column) == none { "–" } else [#num(scale * r.at(column), digits: digits)#unit (#span(r, column, digits: digits, scale: scale))]
#let points = estimate.with(unit: " points")
#let p(value) = if value >= 0.001 { num(value, digits: 3) } else if value == 0 { "0" } else {
  let power = calc.floor(calc.log(value))
  box[#num(value / calc.pow(10.0, power))×10#super(typographic: false, whole(power))]
}
#let small-numbers = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
#let spelt(count) = small-numbers.at(int(count), default: whole(count))
#let plural(count, noun) = [#spelt(count) #noun#if count != 1 [s]]
#let out-of(count, total) = if count == total [all #spelt(total)] else if count == 0 [none of the #spelt(total)] else [#spelt(count) of the #spelt(total)]
// A median of counts is whole or ends in a half.
#let median-count(value) = num(value, digits: if value == none or calc.fract(value) == 0 { 0 } else { 1 })
#let level = whole(100 * config.analysis.confidence) + "%"
#let verdict(id) = emph(claim(id).verdict)
#let is-rate(c) = c.id in ("win_rate_original", "win_rate_corrected")
// For these two, a lower figure means that the flaws matter more.
#let stronger(c) = if c.id in ("bias_below_bound", "win_rate_corrected") { c.measured < c.claimed } else { c.measured > c.claimed }
#let sized(c) = c.verdict == "inconsistent" and c.claimed != none and c.measured != none and not is-rate(c)
#let larger-or-smaller(id) = if sized(claim(id)) { if stronger(claim(id)) [larger] else [smaller] }
// What a section says of a claim under each verdict. Under any other, it gives the stored reason.
#let ruling(id, ..sentences) = {
  let c = claim(id)
  sentences.at(c.verdict, default: [This leaves the claim #verdict(id), because #c.reason.])
}
// The verdict that the intervals give, where the overrun rule overrides them.
#let overridden(id) = {
  let found = claim(id).reason.match(regex("By the intervals alone the claim would be (.+)$"))
  if found != none { found.captures.first() }
}
#let list-of(items) = items.join(", ", last: " and ")
#let unchecked(what) = [_Unchecked:_ this configuration lacks the cells or side experiments for #what.]

#let source(path) = text(size: 7.5pt, fill: luma(90))[#box(raw(path))]
#let plot(file, caption, module: "figures") = figure(
  image("figures/" + file + ".svg", width: 100%),
  caption: [#caption #source("orcetra_study/" + module + ".py: " + file)],
  placement: auto,
)
#let results(head, body, caption, from, left-columns: 1, widths: none) = figure(
  {
    set text(size: 8.3pt)
    set par(justify: false)
    table(
      columns: if widths == none { head.len() } else { widths },
      align: (x, _) => if x < left-columns { left } else { right },
      stroke: none,
      inset: (x: 4pt, y: 2.3pt),
      table.hline(stroke: 0.7pt),
      table.header(..head.map(strong)),
      table.hline(stroke: 0.4pt),
      ..body.flatten().map(entry => [#entry]),
      table.hline(stroke: 0.7pt),
    )
  },
  kind: table,
  caption: [#caption #source(from)],
  placement: auto,
)

#let tables = row("standings").datasets
#let run = row("provenance")
#let before = row("standings", system: "orcetra", ..unrepaired)
#let after = row("standings", system: "orcetra", ..repaired)
#let unstopped = (..repaired, deadline: "cooperative")
#let change = row("change", ..repaired)
#let within = row("within_search", scope: "all")
// Orcetra's win rate for each grace, and the first point at which it passes the published rate.
#let grace-curve = rows("grace", system: "orcetra")
#let is-above(point) = point.win_rate > claim("win_rate_corrected").claimed
#let crossing = grace-curve.find(point => is-above(point) != is-above(grace-curve.first()))
// Whether the rerun is on the study's own data sets, and whether it kept to its plan.
#let own-data = has("sample")
#let as-planned = data.departures.len() == 0
#let plan-file = if own-data or (config.suite != none and config.suite.catalogue == "study106") { "docs/replication.md" } else { "docs/plan.md" }
