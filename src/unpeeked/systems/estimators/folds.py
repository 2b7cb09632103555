"""Divides the training rows for tuning, in the way that the test rows were divided from them."""

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from unpeeked.core.beginnings import beginnings
from unpeeked.core.metrics import Array
from unpeeked.core.task import Kind, Task

_FOLDS = 5
# With this many rows to validate on, further folds would cost more trials than they are worth.
_ENOUGH_ROWS = 1000


def validation_folds(task: Task, y: Array) -> list[tuple[Array, Array]]:
    """The rows to train on and the rows to score on. There are none if the rows are too few."""
    rows = np.arange(len(y))
    groups = task.groups_train
    if task.times_train is not None:
        times = task.times_train.to_numpy()
        begun = beginnings(times, None if groups is None else groups.to_numpy())
        start = np.quantile(begun, 1 - 1 / _FOLDS, method="higher")
        return [(rows[times < start], rows[begun >= start])] if times.min() < start else []
    if (count := min(_FOLDS, len(y) if groups is None else groups.nunique())) < 2:
        return []
    options = {"n_splits": count, "shuffle": True, "random_state": task.seed}
    is_classes = task.kind is Kind.CLASSIFICATION
    if groups is not None:
        folds = list(GroupKFold(**options).split(rows, groups=groups))
    elif is_classes and np.bincount(y).max() >= count:
        folds = list(StratifiedKFold(**options).split(rows, y))
    else:
        folds = list(KFold(**options).split(rows))
    if is_classes and groups is None:
        # Some estimators need every class among their training rows.
        lone = rows[np.bincount(y)[y] == 1]
        folds = [(np.union1d(train, lone), np.setdiff1d(held, lone)) for train, held in folds]
    return folds[: int(np.ceil(_ENOUGH_ROWS * count / len(y)))]
