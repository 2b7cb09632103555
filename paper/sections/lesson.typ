#import "../lib.typ": *

= #if lesson == "holds" and own-data [The lesson replicates] else [The rerun and its verdicts] (#planned) <lesson>

#if has("log_facts") [
  The study's logs give #out-of(with-verdict(log-claims, "reproduced").len(), log-claims.len()) figures that it
  takes from them, such as Orcetra's win rate and its times (@reanalysis).
] else [The claims about the study's logs are _unchecked_ in this build (@reanalysis).]
#if change == none { unchecked[the change from `original` to `corrected`] } else [
  In our rerun Orcetra wins #plural(before.wins, "table") under `original` and #after.wins under
  `corrected` (@headline). Our primary outcome is the drop between the two, which is
  #points(change, "drop").
  #let lead(protocol) = {
    let ahead = leads("tests", protocol)
    if ahead == () [has no significant lead] else [is significantly better than #list-of(ahead.map(t => name(t.rival)))]
  }
  Under `original` it #lead(unrepaired), and under `corrected` it #lead(repaired) (@tests).
  #let drops = rows("alternatives", claim: "win_rate_drop").filter(r => r.choice != "planned")
  #if drops != () and drops.all(r => r.measured_low > 0) [
    The drop's interval stays above zero under every post hoc alternative too.
  ]
]
#if has("attribution") [
  What a repair costs depends on which repairs came before it, so we average its step over the six orders
  of repair. These _Shapley values_ add up to the drop. They are
  #list-of(rows("attribution", outcome: "wins", kind: "shapley").map(r => [#num(r.drop) points for #if r.part != "selection" [the] #r.part]))
  (@attribution).
]

#plot("headline")[Win rates in our rerun.] <headline>

@rerun-verdicts gives the verdicts on the study's own rerun. A claim is _inconsistent_ if our interval excludes
it, _consistent_ if the interval holds it and excludes no effect, and otherwise _inconclusive_.
#if own-data [The interval is first widened, since the published figures are estimates too.]
@claims has the rules in full.
#if is-overridden("win_rate_drop") [
  One of them is the _overrun rule_: we judge the drop and the claim about compute only if Orcetra
  overruns as it did in the study, with a median time of at least #config.analysis.overrun_ratio budgets.
  Ours is #num(row("clock", system: "orcetra", ..unrepaired).median_ratio, digits: 2). By the intervals alone, the
  drop would be #emph(claim("win_rate_drop").by_intervals).
]
#if before != none and num(before.win_rate) == num(claim("win_rate_original").claimed) [
  That our original win rate agrees with the study's to the last digit is luck.
  #if has-second-split [Our second run gives #num(second-rate("original").win_rate)% (@second).]
]

#results(
  ("Claim", "Study", "Ours", "Verdict", "Turns on (post hoc)"),
  rerun-claims.map(c => (
    [#c.statement#if c.unit != "" [ (#c.unit)]],
    if c.claimed == none { "–" } else { str(c.claimed) },
    box[#num(c.measured, digits: digits-of(c)) #if c.low != none [(#ends-of(c, "low", "high"))]],
    emph(c.verdict),
    if c.robust == none { "–" } else if c.robust [nothing in this run] else { c.turns_on.join(", ") },
  )),
  [The #planned verdicts, and the choices that would change them. For the two claims without a figure, we show the points due to deadline and cores, and Orcetra's larger scale-free difference from a rival.],
  "paper/claims.json",
  left-columns: 5,
  widths: (1.5fr, auto, auto, auto, 1fr),
) <rerun-verdicts>
