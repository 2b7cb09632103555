"""FLAML, as the study called it: a time budget, a metric and a seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flaml import AutoML

from unpeeked.core.metrics import METRICS
from unpeeked.core.task import HandIn, Kind, Task
from unpeeked.systems.adapters.features import codes_and_numbers, text_as_categories

REVISION = 1
PACKAGES = ("flaml", "scikit-learn", "lightgbm", "xgboost", "catboost")
# FLAML imports this in the middle of a fit, where it would eat into its budget.
PRELOAD = ("catboost",)
# Earlier records under this metric are of a FLAML that optimised macro F1.
REVISED_METRICS = ("balanced_accuracy",)
randomised = True


def solve(task: Task) -> Iterator[HandIn]:
    task = text_as_categories(task)
    classifying = task.kind is Kind.CLASSIFICATION
    classes, codes = np.unique(task.y_train, return_inverse=True)
    y = codes if classifying else task.y_train.to_numpy()
    metric = {
        "balanced_accuracy": balanced_error,
        "roc_auc": "roc_auc" if len(classes) == 2 else "roc_auc_ovr",
        "rmsle": "rmse",
    }.get(task.metric, task.metric)

    automl = AutoML()
    automl.fit(
        codes_and_numbers(task.X_train),
        np.log1p(y) if task.metric == "rmsle" else y,
        task=str(task.kind),
        metric=metric,
        time_budget=task.budget_s,
        seed=task.seed,
        n_jobs=task.cores,
        verbose=0,
        **task.settings,
    )
    X_test = codes_and_numbers(task.X_test)
    notes = {"model": automl.best_estimator}
    if automl.model is None:
        raise RuntimeError("FLAML found no model within the budget.")
    if METRICS[task.metric].needs_probabilities:
        yield HandIn(None, automl.predict_proba(X_test), list(classes), notes)
    elif classifying:
        yield HandIn(classes[automl.predict(X_test)], notes=notes)
    else:
        guess = automl.predict(X_test)
        yield HandIn(np.expm1(guess) if task.metric == "rmsle" else guess, notes=notes)


def balanced_error(
    X_val: Any, y_val: Any, estimator: Any, *_: Any, **__: Any
) -> tuple[float, dict[str, float]]:
    """FLAML has no balanced accuracy, but takes a function that gives a loss and what to log."""
    metric = METRICS["balanced_accuracy"]
    return metric.error(metric.compute(np.asarray(y_val), estimator.predict(X_val))), {}
