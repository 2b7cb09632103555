"""Judges a system by its outcome: its quality less a reference's, data set by data set."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd
from scipy import stats

from unpeeked.compare import intervals
from unpeeked.compare.duel import Duel
from unpeeked.compare.fairness import UnfairComparison
from unpeeked.compare.paired import signed_ranks, wilcoxon
from unpeeked.core.errors import UnpeekedError

FEWEST_DATASETS = 3


class Rule(StrEnum):
    # The lower end of Student's interval for the mean must be above the margin.
    MEAN = "mean"
    # A one-sided Wilcoxon test must show that the differences lie above the margin.
    RANK = "rank"
    # A one-sided sign test. It is the only rule for a metric without a perfect score.
    SIGN = "sign"


@dataclass(frozen=True)
class Gate:
    """`score` is the mean scale-free difference. `p` is NaN under the rule MEAN."""

    passed: bool
    reason: str
    rule: Rule
    margin: float
    score: intervals.Estimate
    p: float
    datasets: pd.DataFrame
    notes: list[str]


def hold_gate(duel: Duel, margin: float, rule: Rule = Rule.MEAN) -> Gate:
    table, standards = duel.differences(), duel.board.standards
    if len(table) < FEWEST_DATASETS:
        raise UnfairComparison(
            f"There are too few data sets with a score: {len(table)}, and the gate needs "
            f"{FEWEST_DATASETS}. Add tables to data=, or race on one table alone."
        )
    notes = list(duel.notes)
    if not duel.board.has_size.all():
        if margin:
            raise UnpeekedError(
                "A margin is a share of the error, and the metric's perfect score is not known. "
                "State it with --perfect SCORE, or leave --margin out."
            )
        rule = Rule.SIGN
        notes.append(
            "The metric's perfect score is not known, so only wins and losses count. "
            "--perfect SCORE states it."
        )
    score = intervals.scale_free_mean(table.scale_free, standards)
    above = table.sign if rule is Rule.SIGN else table.scale_free - margin
    if rule is Rule.MEAN:
        p = np.nan
        passed = score.low > margin
        reason = _by_interval(passed, margin, above)
    else:
        p = _one_sided_p(above, rule)
        passed = p < standards.alpha
        reason = _by_test(passed, margin, above, rule, p, standards.alpha)
    return Gate(passed, reason, rule, margin, score, p, table, notes)


def _one_sided_p(above: pd.Series, rule: Rule) -> float:
    ranks = signed_ranks(above)
    if not len(ranks):
        return 1.0
    if rule is Rule.SIGN:
        return float(stats.binomtest((ranks > 0).sum(), len(ranks), alternative="greater").pvalue)
    return wilcoxon(ranks, alternative="greater")


def _by_interval(passed: bool, margin: float, above: pd.Series) -> str:
    if passed:
        return f"the lower end clears the margin of {margin:g}."
    reason = f"the lower end does not clear the margin of {margin:g}."
    if (above > 0).all():
        reason += (
            f" The system is above the margin on all {len(above)} data sets, but its large wins "
            "widen Student's interval. The rank-based rule, --rule rank, is not thrown by that. "
            "Choose a rule before you see the results."
        )
    return reason


def _by_test(
    passed: bool, margin: float, above: pd.Series, rule: Rule, p: float, alpha: float
) -> str:
    test = "sign test" if rule is Rule.SIGN else "Wilcoxon test"
    reason = (
        f"the system is above the margin of {margin:g} on {(above > 0).sum()} of {len(above)} data "
        f"sets, and the one-sided {test} gives p = {p:.3g}, which is "
        f"{'below' if passed else 'not below'} {alpha:.3g}."
    )
    if 0.5 ** len(above) >= alpha:
        reason += " No system could pass this rule on so few data sets."
    return reason
