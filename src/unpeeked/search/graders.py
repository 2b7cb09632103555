"""The graders of a table search, and the margin that is calibrated on its held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from unpeeked.metrics import Array, Metric

FALSE_KEEP_RATE = 0.05
_RESAMPLES = 400


@dataclass(frozen=True)
class Graders:
    """`parts` gives the positions in `truth` of the dev, held-out and final rows."""

    truth: Array
    parts: dict[str, Array]
    metric: Metric

    def score(self, split: str, predictions: Array) -> float:
        rows = self.parts[split]
        return self.metric.compute(self.truth[rows], predictions[rows])

    def margin(self, start: Array, max_looks: int) -> float:
        """A gain that luck gives to any node of a search at most FALSE_KEEP_RATE of the time.

        It is set before any candidate exists, so it allows for the hard case: a candidate whose
        errors are independent of the start's. Bonferroni's rule spreads the rate over the looks.
        """
        rng, rows = np.random.default_rng(0), self.parts["heldout"]
        samples = (rng.choice(rows, len(rows)) for _ in range(_RESAMPLES))
        usable = (s for s in samples if self.metric.name != "roc_auc" or np.ptp(self.truth[s]))
        spread = np.std([self.metric.compute(self.truth[s], start[s]) for s in usable], ddof=1)
        return float(stats.norm.isf(FALSE_KEEP_RATE / max_looks) * np.sqrt(2) * spread)
