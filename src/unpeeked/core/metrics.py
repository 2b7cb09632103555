"""The metrics, by name. Classes are integer codes, which index the columns of probabilities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.task import Kind

Array = NDArray[Any]


@dataclass(frozen=True)
class Metric:
    name: str
    kind: Kind
    higher_is_better: bool
    compute: Callable[[Array, Array], float]
    needs_probabilities: bool = False

    def error(self, score: float) -> float:
        """The distance from a perfect score: never negative, and lower is better."""
        return 1 - score if self.higher_is_better else score


def _sklearn() -> Any:
    # A second of imports, which planning and auditing never need.
    from sklearn import metrics

    return metrics


def _accuracy(truth: Array, guess: Array) -> float:
    return float(np.mean(truth == guess))


def _balanced_accuracy(truth: Array, guess: Array) -> float:
    return float(_sklearn().recall_score(truth, guess, labels=np.unique(truth), average="macro"))


def _roc_auc(truth: Array, probabilities: Array) -> float:
    """One class against the rest, averaged over the classes that the test rows have."""
    areas = [_sklearn().roc_auc_score(truth == c, probabilities[:, c]) for c in np.unique(truth)]
    return float(np.mean(areas))


def _log_loss(truth: Array, probabilities: Array) -> float:
    return float(_sklearn().log_loss(truth, probabilities, labels=range(probabilities.shape[1])))


def _mse(truth: Array, guess: Array) -> float:
    return float(np.mean((truth - guess) ** 2))


def _rmse(truth: Array, guess: Array) -> float:
    return float(np.sqrt(_mse(truth, guess)))


def _mae(truth: Array, guess: Array) -> float:
    return float(np.mean(np.abs(truth - guess)))


def _rmsle(truth: Array, guess: Array) -> float:
    return _rmse(np.log1p(truth), np.log1p(np.clip(guess, 0, None)))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", Kind.CLASSIFICATION, True, _accuracy),
        Metric("balanced_accuracy", Kind.CLASSIFICATION, True, _balanced_accuracy),
        Metric("roc_auc", Kind.CLASSIFICATION, True, _roc_auc, needs_probabilities=True),
        Metric("log_loss", Kind.CLASSIFICATION, False, _log_loss, needs_probabilities=True),
        Metric("mse", Kind.REGRESSION, False, _mse),
        Metric("rmse", Kind.REGRESSION, False, _rmse),
        Metric("mae", Kind.REGRESSION, False, _mae),
        Metric("rmsle", Kind.REGRESSION, False, _rmsle),
    )
}
DEFAULT_METRIC = {Kind.CLASSIFICATION: "accuracy", Kind.REGRESSION: "mse"}


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise UnpeekedError(f'There is no metric "{name}". {hint(name, METRICS)}')
    return METRICS[name]
