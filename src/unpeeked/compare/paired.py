"""Paired tests over data sets, each with its effect size and what it could have detected."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from unpeeked.compare import intervals
from unpeeked.compare.board import Board, scale_free
from unpeeked.core.standards import Standards

POWER = 0.8
# Wilcoxon's test is never less efficient than this beside the t test (Hodges and Lehmann).
_LEAST_EFFICIENCY = 0.864


def paired_tests(
    board: Board, pairs: Sequence[tuple[str, str]], standards: Standards
) -> pd.DataFrame:
    """Two-sided sign and Wilcoxon tests. Holm's correction treats `pairs` as one family."""
    # The first step of Holm's procedure is its strictest.
    alpha = standards.alpha / len(pairs)
    table = pd.DataFrame(_pair(board, system, rival, alpha, standards) for system, rival in pairs)
    for test in ("sign", "wilcoxon"):
        table[f"{test}_p_holm"] = multipletests(table[f"{test}_p"], method="holm")[1]
    return table.assign(significant=table.wilcoxon_p_holm < standards.alpha)


def change_in_wins(before: pd.Series, after: pd.Series, standards: Standards) -> dict[str, float]:
    """McNemar's exact test on the data sets that were won under one protocol only."""
    lost, gained = int((before & ~after).sum()), int((~before & after).sum())
    share = detectable_share(lost + gained, standards.alpha)
    drop = intervals.paired_bootstrap(before.astype(float) - after.astype(float), standards)
    return {
        "datasets": len(before),
        "lost": lost,
        "gained": gained,
        **drop.times(100).named("drop"),
        "p": float(mcnemar([[0, lost], [gained, 0]], exact=True).pvalue),
        "detectable_drop": 100 * (2 * share - 1) * (lost + gained) / len(before),
    }


def detectable_share(decided: int, alpha: float) -> float:
    """The least share of decided pairs that the sign test finds with POWER, or NaN."""
    rejecting = np.flatnonzero(
        2 * stats.binom.sf(np.arange(decided + 1) - 1, decided, 0.5) <= alpha
    )
    if not len(rejecting):
        return np.nan
    return optimize.brentq(lambda p: stats.binom.sf(rejecting[0] - 1, decided, p) - POWER, 0.5, 1)


def detectable_difference(differences: pd.Series, alpha: float) -> float:
    """The least mean difference that Wilcoxon's test finds with POWER, by the t approximation."""
    n = len(differences)
    if n < 2 or 2.0 ** (1 - n) > alpha or not differences.std() > 0:
        return np.nan
    quantiles = stats.t.ppf([1 - alpha / 2, POWER], n - 1).sum()
    return float(quantiles * differences.std() / np.sqrt(n * _LEAST_EFFICIENCY))


def _pair(
    board: Board, system: str, rival: str, alpha: float, standards: Standards
) -> dict[str, object]:
    signs, advantage = board.signs(system, rival), board.advantage(system, rival)
    won, lost = int((signs > 0).sum()), int((signs < 0).sum())
    nonzero = advantage[advantage != 0].to_numpy()
    ranks = stats.rankdata(abs(nonzero))
    return {
        "system": system,
        "rival": rival,
        "won": won,
        "lost": lost,
        "tied": len(signs) - won - lost,
        "sign_p": stats.binomtest(won, won + lost).pvalue if won + lost else 1.0,
        "wilcoxon_p": stats.wilcoxon(nonzero).pvalue if len(nonzero) else 1.0,
        "rank_biserial": (ranks * np.sign(nonzero)).sum() / ranks.sum() if len(nonzero) else 0.0,
        **intervals.mean(advantage, standards).within(-1, 1).named("advantage"),
        "detectable_win_share": 100 * detectable_share(won + lost, alpha),
        "detectable_advantage": detectable_difference(advantage, alpha),
    }


def change_in_errors(before: Board, after: Board, standards: Standards) -> pd.DataFrame:
    """How far each system's own error falls, scale-free, where it has a score on both boards."""
    falls = {
        system: scale_free(after.errors[system], before.errors[system])[~failed]
        for system, failed in (before.failed | after.failed).items()
        if not failed.all()
    }
    return pd.DataFrame(
        {"system": system, "datasets": len(fall)}
        | intervals.paired_bootstrap(fall.round(12), standards).times(100).named("fall")
        for system, fall in falls.items()
    )
