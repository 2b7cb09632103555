"""Estimates with confidence intervals."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from unpeeked.core.standards import Standards

_LEAST_SPREAD_FOR_ITS_SIZE, _LEAST_SPREAD = 0.1, 0.002


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * part for part in self))

    def within(self, least: float, most: float) -> "Estimate":
        """On a small sample Student's interval can leave the range of what it estimates."""
        return Estimate(self.value, *np.clip([self.low, self.high], least, most).tolist())

    def covering(self, other: "Estimate") -> "Estimate":
        """With an interval that holds the other's too. If either has none, there is none."""
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Estimate(self.value, float(low), float(high))

    def widened(self, factor: float) -> "Estimate":
        """Each end is `factor` times as far from the value."""
        low = self.value - factor * (self.value - self.low)
        high = self.value + factor * (self.high - self.value)
        return Estimate(self.value, low, high)

    @property
    def has_interval(self) -> bool:
        return not np.isnan([self.low, self.high]).any()

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


def rate(count: float, total: float, standards: Standards) -> Estimate:
    """A percentage, with Wilson's interval."""
    low, high = proportion_confint(count, total, standards.alpha, method="wilson")
    share = count / total
    return Estimate(share, min(float(low), share), max(float(high), share)).times(100)


def mean(values: ArrayLike, standards: Standards, least_spread: float = 0) -> Estimate:
    """With Student's interval, in which the standard deviation is at least `least_spread`.

    One value has no interval, and nor have equal values without a least spread.
    """
    sample = np.asarray(values, dtype=float)
    centre = float(sample.mean()) if len(sample) else np.nan
    if len(sample) < 2 or not (np.ptp(sample) or least_spread):
        return Estimate(centre, np.nan, np.nan)
    standard_error = max(sample.std(ddof=1), least_spread) / np.sqrt(len(sample))
    half = t_quantile(1 - standards.alpha / 2, len(sample) - 1) * standard_error
    return Estimate(centre, centre - float(half), centre + float(half))


def scale_free_mean(differences: ArrayLike, standards: Standards) -> Estimate:
    """Of differences from -1 to 1. That a few data sets happen to agree is no certainty."""
    sample = np.asarray(differences, dtype=float)
    size = abs(sample.mean()) if len(sample) else 0
    least_spread = max(_LEAST_SPREAD_FOR_ITS_SIZE * size, _LEAST_SPREAD)
    return mean(sample, standards, least_spread).within(-1, 1)


@cache
def t_quantile(share: float, degrees_of_freedom: int) -> float:
    return float(stats.t.ppf(share, degrees_of_freedom))


def paired_bootstrap(differences: ArrayLike, standards: Standards) -> Estimate:
    """The mean of per-data-set differences on a scale of -1 to 1, with a percentile interval."""
    return weighted_bootstrap([np.asarray(differences, dtype=float)], [1], standards)


def weighted_bootstrap(
    samples: Sequence[np.ndarray], weights: Sequence[float], standards: Standards
) -> Estimate:
    """The weighted mean of the samples' means, on a scale of -1 to 1. Each is resampled apart."""

    def weighted_mean(*drawn: np.ndarray, axis: int = -1) -> np.ndarray:
        return np.average([sample.mean(axis=axis) for sample in drawn], axis=0, weights=weights)

    centre = float(weighted_mean(*samples))
    if all(np.ptp(sample) == 0 for sample in samples):
        return _without_spread(centre, _effective_size(samples, weights), standards)
    low, high = stats.bootstrap(
        samples,
        weighted_mean,
        n_resamples=standards.resamples,
        confidence_level=standards.confidence,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(centre, float(low), float(high))


def _without_spread(centre: float, size: float, standards: Standards) -> Estimate:
    """Resampling equal values would claim certainty."""
    # A share of data sets as large as this could differ and still have gone unseen.
    unseen = float(proportion_confint(0, size, standards.alpha, method="beta")[1])
    return Estimate(centre, centre - unseen * (1 + centre), centre + unseen * (1 - centre))


def _effective_size(samples: Sequence[np.ndarray], weights: Sequence[float]) -> float:
    """The size of an unweighted sample whose mean is as precise."""
    shares = np.array(weights) / sum(weights)
    sizes = np.array([len(sample) for sample in samples])
    return float(1 / (shares**2 / sizes).sum())
