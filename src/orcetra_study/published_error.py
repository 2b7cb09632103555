"""Allows for the sampling error of the published figures, by the rules of docs/replication.md."""

import math

from statsmodels.stats.proportion import confint_proportions_2indep

from unpeeked.study import Standards
from unpeeked.study.analysis import ClaimRuling, Estimate, Verdict, rate

# The size of the study's corrected run that fits both of its win rates.
PUBLISHED_TABLES = 143


def widening(tables: float) -> float:
    """How much wider the interval of our figure less theirs is than that of ours alone."""
    return math.sqrt(1 + tables / PUBLISHED_TABLES)


def against_published_rate(
    wins: float, tables: float, claimed: float, other_claimed: float, standards: Standards
) -> ClaimRuling:
    """`other_claimed` is the published rate of the other protocol. Both are percentages."""
    ours = rate(wins, tables, standards)
    difference = _difference(wins, tables, claimed, standards)
    wide = Estimate(ours.value, claimed + difference.low, claimed + difference.high)
    if not difference.holds(0):
        verdict, reason = Verdict.INCONSISTENT, "our rate differs from it by more than chance"
    elif _difference(wins, tables, other_claimed, standards).holds(0):
        verdict, reason = Verdict.INCONCLUSIVE, "our rate fits the rates of both protocols"
    else:
        verdict, reason = Verdict.CONSISTENT, "our rate fits it, and not the other protocol's"
    return ClaimRuling(verdict, reason, ours, wide)


def _difference(wins: float, tables: float, claimed: float, standards: Standards) -> Estimate:
    """Our rate less the published one, in points, with Newcombe's interval."""
    published_wins = round(claimed / 100 * PUBLISHED_TABLES)
    low, high = confint_proportions_2indep(
        wins, tables, published_wins, PUBLISHED_TABLES, method="newcomb", alpha=standards.alpha
    )
    difference = wins / tables - published_wins / PUBLISHED_TABLES
    return Estimate(difference, float(low), float(high)).times(100)
