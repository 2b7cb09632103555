"""The rules that give a published figure its verdict."""

from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import Any

import numpy as np

from unpeeked.compare.intervals import NO_ESTIMATE, Estimate


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    DIFFERS = "differs"
    CONSISTENT = "consistent"
    INCONSISTENT = "inconsistent"
    INCONCLUSIVE = "inconclusive"
    NOT_COMPARABLE = "not comparable"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class ClaimRuling:
    verdict: Verdict
    reason: str
    estimate: Estimate = NO_ESTIMATE
    # The interval that the claim was held against, if it allows for the claim's own error.
    wide: Estimate = NO_ESTIMATE
    # Of a paired test over data sets: won, lost, tied and p.
    test: dict[str, float] = field(default_factory=dict)


def at_claimed_precision(claimed: str, measured: Estimate) -> ClaimRuling:
    rounded = Decimal(str(measured.value)).quantize(Decimal(claimed), "ROUND_HALF_UP")
    verdict = Verdict.REPRODUCED if rounded == Decimal(claimed) else Verdict.DIFFERS
    return ClaimRuling(verdict, f"the rows give {rounded} at the precision claimed", measured)


def against_interval(
    claimed: float, no_effect: float, measured: Estimate, widening: float = 1
) -> ClaimRuling:
    """`widening` allows for the claim's own error. Whether there is an effect does not use it."""
    if not measured.has_interval:
        return ClaimRuling(Verdict.INCONCLUSIVE, "too few tables give no interval", measured)
    wide = measured if widening == 1 else measured.widened(widening)
    shows_a_rise = claimed > no_effect and measured.low > no_effect
    shows_a_fall = claimed < no_effect and measured.high < no_effect
    if not wide.holds(claimed):
        verdict, reason = Verdict.INCONSISTENT, "the interval excludes the claim"
    elif shows_a_rise or shows_a_fall:
        verdict, reason = Verdict.CONSISTENT, "the interval holds the claim and excludes no effect"
    else:
        verdict, reason = Verdict.INCONCLUSIVE, "the interval holds both the claim and no effect"
    return ClaimRuling(verdict, reason, measured, NO_ESTIMATE if widening == 1 else wide)


def claim_entry(name: str, claimed: float, ruling: ClaimRuling) -> dict[str, Any]:
    """The start of a claim's entry in claims.json."""
    measured, low, high = map(_number, ruling.estimate)
    entry = {
        "id": name,
        "claimed": _number(claimed),
        "measured": measured,
        "verdict": str(ruling.verdict),
        "low": low,
        "high": high,
        "reason": ruling.reason,
    }
    _, wide_low, wide_high = map(_number, ruling.wide)
    if wide_low is not None:
        entry |= {"wide_low": wide_low, "wide_high": wide_high}
    return entry


def outcome_metrics(entries: list[dict[str, Any]], primary: str) -> dict[str, Any]:
    """What `dvc metrics show` gives: the primary outcome, and every verdict."""
    first = next(entry for entry in entries if entry["id"] == primary)
    return {
        "primary": {name: first[name] for name in ("id", "measured", "low", "high")},
        "verdict": {entry["id"]: entry["verdict"] for entry in entries},
    }


def _number(value: float) -> float | None:
    """Rounded so that the last bits of a float cannot change a committed file."""
    return float(f"{value:.10g}") if np.isfinite(value) else None
