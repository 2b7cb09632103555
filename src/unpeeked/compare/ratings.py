"""Elo ratings by the Bradley-Terry model, and how often each system beats each other.

On each data set, every system plays every other once. A tie is half a win for both.
"""

import choix
import numpy as np
import pandas as pd

from unpeeked.compare.board import Board
from unpeeked.core.metrics import Array

ANCHOR = 1000
MOST_SYSTEMS = 200
# A bootstrap of fewer data sets has too few distinct resamples to show the spread.
FEWEST_FOR_INTERVALS = 5
# A lead of 400 points means odds of ten to one.
_POINTS = 400 / np.log(10)
# In log odds, which is a fifth of a point.
_PRECISION = 1e-3
_GAMES_AT_ONCE = 1 << 21


def elo_ratings(board: Board) -> pd.DataFrame:
    """`elo`, `elo_low` and `elo_high` for each system. The interval resamples data sets."""
    standards, datasets = board.standards, len(board)
    table = pd.DataFrame(np.nan, board.systems, ["elo", "elo_low", "elo_high"])
    if not 1 < len(board.systems) <= MOST_SYSTEMS:
        return table
    strengths = _fit(_wins(board, np.ones((1, datasets)))[0])
    table["elo"] = strengths
    # Where every data set has the same order, resampling them would claim certainty.
    if datasets >= FEWEST_FOR_INTERVALS and len(board.ranks().drop_duplicates()) > 1:
        draws = np.random.default_rng(0).multinomial(
            datasets, np.full(datasets, 1 / datasets), standards.elo_resamples
        )
        resampled = [_fit(wins, strengths) for wins in _wins(board, draws)]
        low, high = np.quantile(resampled, [standards.alpha / 2, 1 - standards.alpha / 2], axis=0)
        table["elo_low"], table["elo_high"] = (
            np.minimum(low, strengths),
            np.maximum(high, strengths),
        )
    return ANCHOR + _POINTS * (table - table.elo.get(standards.elo_anchor, 0))


def win_rates(board: Board) -> pd.DataFrame:
    """The per cent of data sets on which the row's system beats the column's."""
    rates = 100 * _wins(board, np.ones((1, len(board))))[0] / len(board)
    np.fill_diagonal(rates, np.nan)
    return pd.DataFrame(rates, board.systems, board.systems)


def _wins(board: Board, weights: Array) -> Array:
    """For each row of weights on the data sets, a square table of each system's wins."""
    ranks = board.ranks().to_numpy()
    count = ranks.shape[1]
    leads = np.zeros((len(weights), count * count))
    step = max(1, _GAMES_AT_ONCE // count**2)
    for start in range(0, len(ranks), step):
        part = ranks[start : start + step]
        signs = np.sign(part[:, None, :] - part[:, :, None])
        leads += weights[:, start : start + step] @ signs.reshape(len(part), -1)
    games = weights.sum(axis=1, keepdims=True)
    return ((games + leads) / 2).reshape(-1, count, count)


def _fit(wins: Array, start: Array | None = None) -> Array:
    """Log strengths, with a mean of 0."""
    # Each system gets one tie more, spread over its rivals, so that an unbeaten one stays finite.
    games = wins + 0.5 / (len(wins) - 1)
    np.fill_diagonal(games, 0)
    return choix.ilsr_pairwise_dense(games, initial_params=start, max_iter=10_000, tol=_PRECISION)
