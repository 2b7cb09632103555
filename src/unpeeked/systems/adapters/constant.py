"""The floor: the commonest class with the class shares, or the mean."""

from collections.abc import Iterator

import numpy as np

from unpeeked.core.task import HandIn, Kind, Task

REVISION = 1


def solve(task: Task) -> Iterator[HandIn]:
    rows = len(task.X_test)
    if task.kind is Kind.REGRESSION:
        yield HandIn(np.full(rows, task.y_train.mean()))
        return
    classes, counts = np.unique(task.y_train, return_counts=True)
    yield HandIn(probabilities=np.tile(counts / counts.sum(), (rows, 1)), classes=list(classes))
