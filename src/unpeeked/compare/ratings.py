"""Elo ratings by the Bradley-Terry model, and how often each system beats each other.

On each split, every system plays every other once. A tie is half a win for both. The games of a
data set weigh as much as those of any other, however many splits it has.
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
    """`elo`, `elo_low` and `elo_high` for each system. The interval resamples whole data sets."""
    standards = board.standards
    table = pd.DataFrame(np.nan, board.systems, ["elo", "elo_low", "elo_high"])
    if not 1 < len(board.systems) <= MOST_SYSTEMS or board.split_errors.empty:
        return table
    ranks = board.split_ranks()
    mean_ranks = ranks.groupby(level="dataset").mean()
    datasets = len(mean_ranks)
    one_game = datasets / len(ranks)
    strengths = _fit(_wins(ranks, np.ones((1, datasets)))[0], one_game)
    table["elo"] = strengths
    # Where every data set has the same order, resampling them would claim certainty.
    if datasets >= FEWEST_FOR_INTERVALS and len(mean_ranks.drop_duplicates()) > 1:
        draws = np.random.default_rng(0).multinomial(
            datasets, np.full(datasets, 1 / datasets), standards.elo_resamples
        )
        resampled = [_fit(wins, one_game, strengths) for wins in _wins(ranks, draws)]
        low, high = np.quantile(resampled, [standards.alpha / 2, 1 - standards.alpha / 2], axis=0)
        table["elo_low"], table["elo_high"] = (
            np.minimum(low, strengths),
            np.maximum(high, strengths),
        )
    return ANCHOR + _POINTS * (table - table.elo.get(standards.elo_anchor, 0))


def win_rates(board: Board) -> pd.DataFrame:
    """The per cent of data sets on which the row's system beats the column's."""
    rates = 100 * _wins(board.ranks(), np.ones((1, len(board))))[0] / len(board)
    np.fill_diagonal(rates, np.nan)
    return pd.DataFrame(rates, board.systems, board.systems)


def _wins(ranks: pd.DataFrame, weights: Array) -> Array:
    """For each row of weights on the data sets, a square table of each system's wins.

    `ranks` has a row for each game. A data set's weight is shared among its games.
    """
    datasets = pd.factorize(ranks.index.get_level_values("dataset"), sort=True)[0]
    shares = weights / np.bincount(datasets)
    places, count = ranks.to_numpy(), ranks.shape[1]
    leads = np.zeros((len(weights), count * count))
    step = max(1, _GAMES_AT_ONCE // max(count**2, len(weights)))
    for start in range(0, len(places), step):
        part = places[start : start + step]
        signs = np.sign(part[:, None, :] - part[:, :, None])
        leads += shares[:, datasets[start : start + step]] @ signs.reshape(len(part), -1)
    games = weights.sum(axis=1, keepdims=True)
    return ((games + leads) / 2).reshape(-1, count, count)


def _fit(wins: Array, one_game: float, start: Array | None = None) -> Array:
    """Log strengths, with a mean of 0. `one_game` is the usual weight of a game."""
    # Each system gets one tie more, spread over its rivals, so that an unbeaten one stays finite.
    games = wins + 0.5 * one_game / (len(wins) - 1)
    np.fill_diagonal(games, 0)
    return choix.ilsr_pairwise_dense(games, initial_params=start, max_iter=10_000, tol=_PRECISION)
