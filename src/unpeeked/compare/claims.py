"""The rules that give a published figure its verdict."""

from dataclasses import dataclass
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


def at_claimed_precision(claimed: str, measured: Estimate) -> ClaimRuling:
    rounded = Decimal(str(measured.value)).quantize(Decimal(claimed), "ROUND_HALF_UP")
    verdict = Verdict.REPRODUCED if rounded == Decimal(claimed) else Verdict.DIFFERS
    return ClaimRuling(verdict, f"the rows give {rounded} at the precision claimed", measured)


def against_interval(claimed: float, no_effect: float, measured: Estimate) -> ClaimRuling:
    if not measured.holds(claimed):
        return ClaimRuling(Verdict.INCONSISTENT, "the interval excludes the claim", measured)
    if measured.holds(no_effect):
        reason = "the interval holds both the claim and no effect"
        return ClaimRuling(Verdict.INCONCLUSIVE, reason, measured)
    return ClaimRuling(
        Verdict.CONSISTENT, "the interval holds the claim and excludes no effect", measured
    )


def claim_entry(name: str, claimed: float, ruling: ClaimRuling) -> dict[str, Any]:
    """The start of a claim's entry in claims.json."""
    measured, low, high = map(_number, ruling.estimate)
    return {
        "id": name,
        "claimed": _number(claimed),
        "measured": measured,
        "verdict": str(ruling.verdict),
        "low": low,
        "high": high,
        "reason": ruling.reason,
    }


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
