"""The board: one error for each system on each data set, and who won there."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unpeeked.compare.runs import SPLIT

TIE, NOBODY = "(tie)", "(all failed)"


@dataclass(frozen=True)
class Board:
    """Data sets down, systems across. Where `failed`, a system loses whatever its error."""

    errors: pd.DataFrame
    failed: pd.DataFrame
    tolerance: float

    @property
    def systems(self) -> list[str]:
        return list(self.errors.columns)

    def __len__(self) -> int:
        return len(self.errors)

    def only(self, datasets: pd.Index) -> "Board":
        return Board(self.errors.loc[datasets], self.failed.loc[datasets], self.tolerance)

    def leaders(self) -> pd.DataFrame:
        """Who is within the tolerance of the best."""
        standing = self.errors.mask(self.failed)
        return _equal(standing.sub(standing.min(axis=1), axis=0), self.tolerance)

    def wins(self) -> pd.DataFrame:
        """Who won outright."""
        leaders = self.leaders()
        return leaders.mul(leaders.sum(axis=1) == 1, axis=0)

    def winners(self) -> pd.Series:
        leaders = self.leaders()
        count = leaders.sum(axis=1)
        return leaders.idxmax(axis=1).mask(count > 1, TIE).mask(count == 0, NOBODY)

    def ranks(self) -> pd.DataFrame:
        """1 is best. Ties share their ranks, and failures share the last ones."""
        standing = self.errors.mask(self.failed, np.finfo(float).max).to_numpy()
        order = standing.argsort(axis=1, kind="stable")
        steps = ~_equal(np.diff(np.take_along_axis(standing, order, 1), axis=1), self.tolerance)
        levels = np.zeros_like(standing)
        np.put_along_axis(levels, order[:, 1:], steps.cumsum(axis=1), 1)
        return pd.DataFrame(levels, self.errors.index, self.errors.columns).rank(axis=1)

    def regret(self) -> pd.DataFrame:
        """The scale-free distance from the best error on each data set."""
        best = self.errors.min(axis=1)
        return self.errors.apply(lambda errors: scale_free(best, errors))

    def signs(self, system: str, rival: str) -> pd.Series:
        """1 where `system` beats `rival`, -1 where it loses, 0 for a tie."""
        gap = self.errors[rival] - self.errors[system]
        by_error = np.sign(gap).mask(_equal(gap, self.tolerance), 0)
        by_failure = self.failed[rival].astype(int) - self.failed[system].astype(int)
        return by_error.mask(self.failed[system] | self.failed[rival], by_failure).astype(int)

    def advantage(self, system: str, rival: str) -> pd.Series:
        """The scale-free difference, above 0 where `system` is better."""
        mine, theirs = self.errors[system], self.errors[rival]
        return scale_free(mine, theirs).mask(_equal(mine - theirs, self.tolerance), 0.0)


def scale_free(error_a: pd.Series, error_b: pd.Series) -> pd.Series:
    """(error_B - error_A) / max(error_A, error_B), and 0 when both are 0."""
    larger = np.maximum(error_a.abs(), error_b.abs())
    return ((error_b - error_a) / larger).mask(larger == 0, 0.0)


def make_board(runs: pd.DataFrame, tolerance: float) -> Board:
    """From one row for each dataset, system, repeat and fold, with `error` empty for a failure.

    A failed or absent run takes the constant predictor's error before folds are averaged, and a
    system with no score on a data set loses it. Where that error is unknown, the worst seen on
    the data set stands in, and one failed run is enough to lose.
    """
    errors = runs.pivot(index=SPLIT, columns="system", values="error").astype(float)
    errors = errors[list(runs.system.unique())].rename_axis(columns=None)
    constant = runs.groupby(SPLIT).constant_error.max().astype(float).reindex(errors.index)
    worst = errors.max(axis=1).groupby("dataset").transform("max")
    gaps = errors.isna()
    filled = errors.mask(gaps, constant.fillna(worst).fillna(0), axis=0)
    unpriced = gaps.mul(constant.isna(), axis=0)
    failed = gaps.groupby("dataset").all() | unpriced.groupby("dataset").any()
    return Board(filled.groupby("dataset").mean(), failed, tolerance)


def _equal(gap: pd.DataFrame, tolerance: float) -> pd.DataFrame:
    return (abs(gap) < tolerance) | (gap == 0)
