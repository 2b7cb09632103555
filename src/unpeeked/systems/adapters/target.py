"""The target as a framework is given it, and the way back to a hand-in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.metrics import METRICS, Array
from unpeeked.core.task import HandIn, Kind, Task


class Target:
    """`y` holds class codes, or numbers. Under rmsle it holds their logarithms, scored by rmse."""

    def __init__(self, task: Task, keeps_order: bool = False) -> None:
        """With `keeps_order`, the codes are in the classes' sorted order whichever is positive."""
        self.is_classes = task.kind is Kind.CLASSIFICATION
        self._is_logged = task.metric == "rmsle"
        self.classes: Array = np.empty(0)
        self.y: Array = task.y_train.to_numpy()
        if self.is_classes:
            self.classes, self.y = np.unique(self.y, return_inverse=True)
            if len(self.classes) == 2 and self.classes[0] == task.positive and not keeps_order:
                # Every framework takes the class with the code 1 for the positive one.
                self.classes, self.y = self.classes[::-1], 1 - self.y
        elif self._is_logged:
            self.y = np.log1p(self.y)
        self.is_binary = len(self.classes) == 2
        metric = METRICS["rmse" if self._is_logged else task.metric]
        is_first_positive = self.is_binary and self.classes[0] == task.positive
        self.metric = metric.for_classes(range(len(self.classes)), 0 if is_first_positive else None)

    def error(self, truth: Any, guess: Any) -> float:
        """For a framework that takes a function in place of a metric that it lacks."""
        return self.metric.error(self.metric.compute(np.asarray(truth), np.asarray(guess)))

    def shares_from(self, estimator: Any, rows: Any) -> Array:
        """A column for each class, even where the estimator's training rows lacked one."""
        own = np.asarray(estimator.predict_proba(rows))
        shares = np.zeros((len(own), len(self.classes)))
        shares[:, np.asarray(getattr(estimator, "classes_", range(own.shape[1])), dtype=int)] = own
        return shares

    def hand_in(
        self,
        guess: Any = None,
        shares: Any = None,
        columns: Any = None,
        notes: Mapping[str, Any] | None = None,
    ) -> HandIn:
        """`columns` has the class codes of `shares`, where the framework left a class out."""
        if not self.is_classes:
            numbers = np.asarray(guess, dtype=float)
            return HandIn(np.expm1(numbers) if self._is_logged else numbers, notes=notes or {})
        labels = None if guess is None else self.classes[np.asarray(guess, dtype=int)]
        classes = self.classes if columns is None else self.classes[np.asarray(columns, dtype=int)]
        return HandIn(labels, shares, list(classes), notes or {})


@dataclass(frozen=True)
class Fitted:
    """What an adapter's `fit` returns."""

    predict: Callable[[pd.DataFrame], HandIn]


def both_columns(shares: Any) -> Array:
    """For two classes, some frameworks give only the second one's probability."""
    table = np.asarray(shares, dtype=float).reshape(len(shares), -1)
    return np.hstack([1 - table, table]) if table.shape[1] == 1 else table
