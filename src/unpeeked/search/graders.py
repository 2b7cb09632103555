"""The graders of a table search, and the margins that come from its held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from unpeeked.compare.rows import RowSample
from unpeeked.core.metrics import Array, Metric

FALSE_KEEP_RATE = 0.05
_RESAMPLES = 400
_RANKING = ("roc_auc", "average_precision")
# Under these, a start that always names one class scores the same on every resample.
_AVERAGED_OVER_CLASSES = ("balanced_accuracy", "roc_auc")


@dataclass(frozen=True)
class Graders:
    """`parts` gives the positions in `truth` of the dev, held-out and final rows."""

    truth: Array
    parts: dict[str, Array]
    metric: Metric
    # For each position, where the table has groups or is in order of time.
    groups: Array | None = None
    times: Array | None = None

    def score(self, split: str, predictions: Array) -> float:
        rows = self.parts[split]
        return self.metric.compute(self.truth[rows], predictions[rows])

    def paired_margin(self, node: Array, baseline: Array, max_looks: int) -> float:
        """Bonferroni's rule spreads FALSE_KEEP_RATE over the looks. Too few rows give NaN."""
        rows = self.parts["heldout"]
        groups, times = (None if own is None else own[rows] for own in (self.groups, self.times))
        sample = RowSample.of(self.truth[rows], self.metric, groups, times)
        differences = sample.errors_leaving_out(baseline[rows]) - sample.errors_leaving_out(
            node[rows]
        )
        return sample.half_width(differences, FALSE_KEEP_RATE / max_looks)

    def margin(self, start: Array, max_looks: int) -> float:
        """The same for a node whose errors are independent of the start's. It scales a gap."""
        rng, rows = np.random.default_rng(0), self.parts["heldout"]
        samples = (rng.choice(rows, len(rows)) for _ in range(_RESAMPLES))
        usable = (s for s in samples if self.metric.name not in _RANKING or np.ptp(self.truth[s]))
        scores = [self.metric.compute(self.truth[s], start[s]) for s in usable]
        spread = float(np.std(scores, ddof=1))
        if self.metric.name in _AVERAGED_OVER_CLASSES:
            spread = max(spread, self._even_spread(self.score("heldout", start)))
        return float(stats.norm.isf(FALSE_KEEP_RATE / max_looks) * np.sqrt(2) * spread)

    def _even_spread(self, score: float) -> float:
        """The standard error of a candidate that has this score on every class alike."""
        counts = np.unique(self.truth[self.parts["heldout"]], return_counts=True)[1]
        return float(np.sqrt(score * (1 - score) * np.sum(1 / counts)) / len(counts))
