"""The plan's rules for the claims that one interval does not settle. docs/plan.md states them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unpeeked.study import Standards
from unpeeked.study.analysis import ClaimRuling, Estimate, Verdict, against_interval


def on_compute(compute: Estimate, excess: Estimate) -> ClaimRuling:
    """`excess` is how far the deadline and the cores explain more than half of the rest."""
    if compute.low > 0 and excess.low > 0:
        reason = "deadline and cores explain more than half of the rest"
        return ClaimRuling(Verdict.CONSISTENT, reason, compute)
    if compute.high < 0 or excess.high < 0:
        reason = "deadline and cores explain less than half of the rest, or none of it"
        return ClaimRuling(Verdict.INCONSISTENT, reason, compute)
    reason = "the intervals allow both more and less than half of the rest"
    return ClaimRuling(Verdict.INCONCLUSIVE, reason, compute)


def on_no_difference(tests: pd.DataFrame, standards: Standards) -> ClaimRuling:
    """`tests` has Orcetra's paired test against each rival."""
    margin = standards.equivalence_margin
    largest = estimate_in(tests.iloc[tests.advantage.abs().argmax()], "advantage")
    if tests.significant.any():
        rivals = " and ".join(tests[tests.significant].rival)
        return ClaimRuling(Verdict.INCONSISTENT, f"it differs significantly from {rivals}", largest)
    if (tests.advantage_low > -margin).all() and (tests.advantage_high < margin).all():
        reason = f"no difference is significant, and each lies within the margin of {margin:g}"
        return ClaimRuling(Verdict.CONSISTENT, reason, largest)
    reason = f"no difference is significant, but one could exceed the margin of {margin:g}"
    return ClaimRuling(Verdict.INCONCLUSIVE, reason, largest)


def on_bound(claimed: float, fraction: Estimate, widening: float) -> ClaimRuling:
    """Judged as a fraction of the bound, which stays finite where the bias is near 0."""
    ruling = against_interval(1 / claimed, 1, fraction, widening)
    return replace(ruling, estimate=_inverse(fraction), wide=_inverse(ruling.wide))


def estimate_in(row: pd.Series, column: str) -> Estimate:
    return Estimate(*(float(row.get(f"{column}{end}", np.nan)) for end in ("", "_low", "_high")))


def _inverse(fraction: Estimate) -> Estimate:
    ends = (fraction.value, fraction.high, fraction.low)
    return Estimate(*(1 / end if end > 0 else np.nan for end in ends))
