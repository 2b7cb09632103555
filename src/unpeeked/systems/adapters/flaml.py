"""FLAML, as the study called it: a time budget, a metric and a seed."""

from collections.abc import Iterator

import numpy as np
from flaml import AutoML

from unpeeked.core.metrics import METRICS
from unpeeked.core.task import HandIn, Kind, Task
from unpeeked.systems.adapters.features import codes_and_numbers, text_as_categories

REVISION = 1
PACKAGES = ("flaml", "scikit-learn", "lightgbm", "xgboost", "catboost")
# FLAML imports this in the middle of a fit, where it would eat into its budget.
PRELOAD = ("catboost",)


def solve(task: Task) -> Iterator[HandIn]:
    task = text_as_categories(task)
    classifying = task.kind is Kind.CLASSIFICATION
    classes, codes = np.unique(task.y_train, return_inverse=True)
    y = codes if classifying else task.y_train.to_numpy()
    metric = {
        # FLAML has no balanced accuracy; macro F1 also weighs every class alike.
        "balanced_accuracy": "macro_f1",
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
