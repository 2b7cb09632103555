"""A verdict on each published claim, by the rules of docs/plan.md."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.analysis.intervals import Estimate
from unpeeked.analysis.logs import SUBJECT
from unpeeked.analysis.rerun import rows_of
from unpeeked.protocol import REPAIRED, UNREPAIRED, Protocol
from unpeeked.standards import Standards


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    DIFFERS = "differs"
    CONSISTENT = "consistent"
    INCONSISTENT = "inconsistent"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not comparable"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str
    estimate: Estimate = Estimate(np.nan, np.nan, np.nan)  # noqa: RUF009


class _Lacking(Exception):
    """The evidence for a claim was not produced."""


NO_LOGS = (
    "the published logs are not here: connect to the network, or set UNPEEKED_MIRROR to a folder "
    "that has them under orcetra/, and run `dvc repro` again"
)
NO_CELLS = "it needs cells or side experiments that this configuration does not run"


def judge_claims(
    claims: pd.DataFrame, findings: Mapping[str, pd.DataFrame], standards: Standards
) -> list[dict[str, Any]]:
    """`claims.claimed` is text, since its digits say how precisely a claim is held to."""
    court, entries = _Court(findings, standards), []
    for claim in claims.to_dict("records"):
        claimed = float(claim["claimed"] or "nan")
        try:
            if claim["evidence"] == "logs":
                ruling = at_claimed_precision(claim["claimed"], court.from_logs(claim["id"]))
            else:
                ruling = court.from_rerun(claim["id"], claimed)
        except _Lacking:
            ruling = Ruling(Verdict.UNCHECKED, NO_LOGS if claim["evidence"] == "logs" else NO_CELLS)
        measured, low, high = map(_number, ruling.estimate)
        entries.append(
            {"id": claim["id"], "claimed": _number(claimed), "measured": measured}
            | {"verdict": str(ruling.verdict), "low": low, "high": high, "reason": ruling.reason}
            | {name: claim[name] for name in ("unit", "evidence", "statement")}
        )
    return entries


def at_claimed_precision(claimed: str, measured: Estimate) -> Ruling:
    rounded = Decimal(str(measured.value)).quantize(Decimal(claimed), "ROUND_HALF_UP")
    verdict = Verdict.REPRODUCED if rounded == Decimal(claimed) else Verdict.DIFFERS
    return Ruling(verdict, f"the rows give {rounded} at the precision claimed", measured)


def against_interval(claimed: float, no_effect: float, measured: Estimate) -> Ruling:
    if not measured.holds(claimed):
        return Ruling(Verdict.INCONSISTENT, "the interval excludes the claim", measured)
    if measured.holds(no_effect):
        reason = "the interval holds both the claim and no effect"
        return Ruling(Verdict.INCONCLUSIVE, reason, measured)
    return Ruling(
        Verdict.CONSISTENT, "the interval holds the claim and excludes no effect", measured
    )


class _Court:
    def __init__(self, findings: Mapping[str, pd.DataFrame], standards: Standards) -> None:
        self.findings, self.standards = findings, standards

    def rows(self, name: str, cell: Protocol | None = None, **equal: str) -> pd.DataFrame:
        if name not in self.findings:
            raise _Lacking
        table = self.findings[name] if cell is None else rows_of(self.findings[name], cell)
        for column, value in equal.items():
            table = table[table[column] == value]
        if table.empty:
            raise _Lacking
        return table

    def row(self, name: str, cell: Protocol | None = None, **equal: str) -> pd.Series:
        return self.rows(name, cell, **equal).iloc[-1]

    def from_logs(self, claim: str) -> Estimate:
        def wins(scope: str) -> pd.Series:
            return self.row("log_standings", scope=scope, system=SUBJECT)

        def time(system: str) -> pd.Series:
            return self.row("log_clock", series="60s", system=system)

        row, column = {
            "n_datasets": (wins("60s"), "datasets"),
            "win_rate_60s": (wins("60s"), "win_rate"),
            "win_rate_30s": (wins("30s"), "win_rate"),
            "median_time_orcetra": (time(SUBJECT), "median_wall_s"),
            "median_time_flaml": (time("flaml"), "median_wall_s"),
            "median_time_autogluon": (time("autogluon"), "median_wall_s"),
            "over_budget_orcetra": (time(SUBJECT), "over_budget_share"),
            "doubled_budget_orcetra": (time(SUBJECT), "doubled_share"),
            "time_ratio": (self.row("log_facts"), "time_ratio"),
        }[claim]
        return _estimate(row, column)

    def from_rerun(self, claim: str, claimed: float) -> Ruling:
        rules: dict[str, Callable[[], Ruling]] = {
            "win_rate_original": lambda: self._absolute(UNREPAIRED),
            "win_rate_corrected": lambda: self._absolute(REPAIRED),
            "win_rate_drop": lambda: self._given_overrun(self._drop("change", claimed, REPAIRED)),
            "selection_share": lambda: self._drop("within_search", claimed, scope="all"),
            "compute_dominates": lambda: self._given_overrun(self._compute()),
            "no_pairwise_difference": self._no_difference,
            "selection_bias": lambda: self._bias(claimed),
            "bias_below_bound": lambda: self._below_bound(claimed),
        }
        ruling = rules[claim]()
        if claim in ("selection_bias", "bias_below_bound"):
            tables, fewest = self.row("bias").datasets, self.standards.fewest_bias_tables
        else:
            tables, fewest = self.row("standings").datasets, self.standards.fewest_tables
        if tables < fewest:
            reason = f"{tables:.0f} tables back it, and the plan asks for {fewest}"
            return Ruling(Verdict.INCONCLUSIVE, reason, ruling.estimate)
        return ruling

    def _absolute(self, cell: Protocol) -> Ruling:
        ours = _estimate(self.row("standings", cell, system=SUBJECT), "win_rate")
        return Ruling(Verdict.NOT_COMPARABLE, "the claim is about other data sets", ours)

    def _drop(
        self, name: str, claimed: float, cell: Protocol | None = None, **equal: str
    ) -> Ruling:
        return against_interval(claimed, 0, _estimate(self.row(name, cell, **equal), "drop"))

    def _given_overrun(self, ruling: Ruling) -> Ruling:
        ratio = self.row("clock", UNREPAIRED, system=SUBJECT).median_ratio
        if ratio >= self.standards.overrun_ratio:
            return ruling
        reason = (
            f"the overrun did not recur: Orcetra's median time under the original protocol is "
            f"{ratio:.2f} budgets, and the plan asks for {self.standards.overrun_ratio:g}"
        )
        return Ruling(Verdict.INCONCLUSIVE, reason, ruling.estimate)

    def _compute(self) -> Ruling:
        compute = _estimate(self.row("attribution", outcome="wins", kind="compute"), "drop")
        excess = _estimate(self.row("within_search", scope="all"), "excess")
        if compute.low > 0 and excess.low > 0:
            reason = "deadline and cores explain more than half of the rest"
            return Ruling(Verdict.CONSISTENT, reason, compute)
        if compute.high < 0 or excess.high < 0:
            reason = "deadline and cores explain less than half of the rest, or none of it"
            return Ruling(Verdict.INCONSISTENT, reason, compute)
        reason = "the intervals allow both more and less than half of the rest"
        return Ruling(Verdict.INCONCLUSIVE, reason, compute)

    def _no_difference(self) -> Ruling:
        tests, margin = (
            self.rows("tests", REPAIRED, system=SUBJECT),
            self.standards.equivalence_margin,
        )
        largest = _estimate(tests.iloc[tests.advantage.abs().argmax()], "advantage")
        if tests.significant.any():
            rivals = " and ".join(tests[tests.significant].rival)
            return Ruling(Verdict.INCONSISTENT, f"it differs significantly from {rivals}", largest)
        if (tests.advantage_low > -margin).all() and (tests.advantage_high < margin).all():
            reason = f"no difference is significant, and each lies within the margin of {margin:g}"
            return Ruling(Verdict.CONSISTENT, reason, largest)
        reason = f"no difference is significant, but one could exceed the margin of {margin:g}"
        return Ruling(Verdict.INCONCLUSIVE, reason, largest)

    def _bias(self, claimed: float) -> Ruling:
        return against_interval(claimed, 0, _estimate(self.row("bias"), "bias"))

    def _below_bound(self, claimed: float) -> Ruling:
        """Judged as a fraction of the bound, which stays finite where the bias is near 0."""
        fraction = _estimate(self.row("bias"), "fraction")
        ruling = against_interval(1 / claimed, 1, fraction)
        ends = (fraction.value, fraction.high, fraction.low)
        times = Estimate(*(1 / end if end > 0 else np.nan for end in ends))
        return Ruling(ruling.verdict, ruling.reason, times)


def _estimate(row: pd.Series, column: str) -> Estimate:
    return Estimate(*(float(row.get(f"{column}{end}", np.nan)) for end in ("", "_low", "_high")))


def _number(value: float) -> float | None:
    """Rounded so that the last bits of a float cannot change a committed file."""
    return float(f"{value:.10g}") if np.isfinite(value) else None
