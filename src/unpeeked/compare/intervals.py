"""Estimates with confidence intervals."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from unpeeked.core.standards import Standards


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

    def holds(self, value: float) -> bool:
        return self.low <= value <= self.high


NO_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


def rate(count: float, total: int, standards: Standards) -> Estimate:
    """A percentage, with Wilson's interval."""
    low, high = proportion_confint(count, total, standards.alpha, method="wilson")
    share = count / total
    return Estimate(share, min(float(low), share), max(float(high), share)).times(100)


def mean(values: ArrayLike, standards: Standards) -> Estimate:
    """With Student's interval. One value has none."""
    sample = np.asarray(values, dtype=float)
    centre = float(sample.mean()) if len(sample) else np.nan
    if len(sample) < 2:
        return Estimate(centre, np.nan, np.nan)
    standard_error = sample.std(ddof=1) / np.sqrt(len(sample))
    half = t_quantile(1 - standards.alpha / 2, len(sample) - 1) * standard_error
    return Estimate(centre, centre - float(half), centre + float(half))


@cache
def t_quantile(share: float, degrees_of_freedom: int) -> float:
    return float(stats.t.ppf(share, degrees_of_freedom))


def paired_bootstrap(differences: ArrayLike, standards: Standards) -> Estimate:
    """The mean of per-data-set differences on a scale of -1 to 1, with a percentile interval."""
    sample = np.asarray(differences, dtype=float)
    centre = float(sample.mean())
    if np.ptp(sample) == 0:
        # Resampling equal values would claim certainty. A share of data sets as large as this
        # could differ and still have gone unseen.
        unseen = float(proportion_confint(0, len(sample), standards.alpha, method="beta")[1])
        return Estimate(centre, centre - unseen * (1 + centre), centre + unseen * (1 - centre))
    low, high = stats.bootstrap(
        (sample,),
        np.mean,
        n_resamples=standards.resamples,
        confidence_level=standards.confidence,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(centre, float(low), float(high))
