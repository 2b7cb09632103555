"""Weights that make a sample of data sets stand for a collection with another mix."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from unpeeked.compare.intervals import NO_ESTIMATE, Estimate, weighted_bootstrap
from unpeeked.core.standards import Standards

# With fewer, a class shows no spread.
_FEWEST_IN_A_CLASS = 2


@dataclass(frozen=True)
class Strata:
    """`classes` has each data set's class, and `weights` each class's size in the collection."""

    classes: pd.Series
    weights: Mapping[str, float]

    def __post_init__(self) -> None:
        if unknown := set(self.classes) - set(self.weights):
            raise ValueError(f"The class {unknown.pop()} has no weight.")

    def covers(self, datasets: pd.Index) -> bool:
        """Whether these data sets have enough of every class."""
        counts = self.classes.loc[datasets].value_counts()
        return all(counts.get(name, 0) >= _FEWEST_IN_A_CLASS for name in self.weights)

    def mean(self, values: pd.Series, standards: Standards) -> Estimate:
        """Of a value between -1 and 1 for each data set. It needs two of every class."""
        if not self.covers(values.index):
            return NO_ESTIMATE
        classes = self.classes.loc[values.index]
        samples = [values[classes == name].to_numpy(dtype=float) for name in self.weights]
        return weighted_bootstrap(samples, list(self.weights.values()), standards)
