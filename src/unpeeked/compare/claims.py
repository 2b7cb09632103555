"""The rules that give a published figure its verdict."""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum

import numpy as np

from unpeeked.compare.intervals import Estimate

_NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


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
    estimate: Estimate = _NO_ESTIMATE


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
