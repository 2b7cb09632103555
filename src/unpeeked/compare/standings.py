"""Wins, ranks and regret for each system on a board."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from unpeeked.compare import intervals
from unpeeked.compare.board import Board
from unpeeked.core.standards import Standards


def standings(board: Board, standards: Standards) -> pd.DataFrame:
    wins, leaders, ranks, regret = board.wins(), board.leaders(), board.ranks(), board.regret()
    tied_datasets = int((leaders.sum(axis=1) > 1).sum())
    shared_firsts = (leaders & ~wins).sum()
    return pd.DataFrame(
        {
            "system": system,
            "datasets": len(board),
            "wins": int(wins[system].sum()),
            "shared_firsts": int(shared_firsts[system]),
            "tied_datasets": tied_datasets,
            "failures": int(board.failed[system].sum()),
            **intervals.rate(wins[system].sum(), len(board), standards).named("win_rate"),
            "mean_rank": ranks[system].mean(),
            **intervals.scale_free_mean(regret[system], standards).within(0, 1).named("regret"),
        }
        for system in board.systems
    )


def friedman(board: Board, standards: Standards) -> dict[str, float]:
    """Friedman's test of equal ranks, and Nemenyi's critical difference between mean ranks."""
    ranks, k, n = board.ranks(), len(board.systems), len(board)
    statistic, p = 0.0, 1.0
    if (ranks.nunique(axis=1) > 1).any():
        statistic, p = stats.friedmanchisquare(*ranks.to_numpy().T)
    critical = _nemenyi_q(k, standards.confidence) * np.sqrt(k * (k + 1) / (6 * n))
    return {"datasets": n, "statistic": statistic, "p": p, "critical_difference": critical}


@cache
def _nemenyi_q(systems: int, confidence: float) -> float:
    return stats.studentized_range.ppf(confidence, systems, np.inf) / np.sqrt(2)
