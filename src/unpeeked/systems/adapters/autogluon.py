"""AutoGluon, as the study called it: a time limit, a preset and no GPU. It also gets the seed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from autogluon.core.models import AbstractModel
from autogluon.tabular import TabularPredictor

from unpeeked.core.metrics import METRICS
from unpeeked.core.task import HandIn, Kind, Task
from unpeeked.systems.adapters.features import codes_and_numbers

REVISION = 2
PACKAGES = ("autogluon.tabular", "scikit-learn", "lightgbm", "xgboost", "catboost")
# AutoGluon imports these in the middle of a fit, where they would eat into its budget.
PRELOAD = ("lightgbm", "xgboost", "catboost", "sklearn.ensemble", "networkx")
randomised = True


def solve_as_revision_1(task: Task) -> Iterator[HandIn]:
    """That one passed no seed, and AutoGluon's own is 0."""
    return solve(replace(task, seed=0))


def solve(task: Task) -> Iterator[HandIn]:
    classifying = task.kind is Kind.CLASSIFICATION
    classes, codes = np.unique(task.y_train, return_inverse=True)
    y = codes if classifying else task.y_train.to_numpy()
    problem = "regression" if not classifying else "binary" if len(classes) == 2 else "multiclass"
    # With a class of one row, every model fails AutoGluon's AUC of one class against the rest.
    has_lone_row = np.bincount(codes).min() == 1
    many_classes_auc = "roc_auc_ovo_macro" if has_lone_row else "roc_auc_ovr_macro"
    metric = {
        "roc_auc": "roc_auc" if problem == "binary" else many_classes_auc,
        "rmsle": "rmse",
    }.get(task.metric, task.metric)

    # The seed has three places: the split into training and validation rows, single models, and
    # bagged models.
    learner = {"random_state": task.seed}
    AbstractModel.default_random_seed = task.seed
    bagging = {"model_random_seed": task.seed, **task.settings.get("ag_args_ensemble", {})}
    predictor = TabularPredictor(
        "y", problem, metric, path="autogluon", verbosity=1, learner_kwargs=learner
    )
    predictor.fit(
        codes_and_numbers(task.X_train).assign(y=np.log1p(y) if task.metric == "rmsle" else y),
        time_limit=task.budget_s,
        num_cpus=task.cores,
        num_gpus=0,
        memory_limit=task.memory_mb / 1024,
        **{**task.settings, "ag_args_ensemble": bagging},
    )
    X_test = codes_and_numbers(task.X_test)
    notes = {
        "model": predictor.model_best,
        "fitted": predictor.model_names(),
        "failed": list(predictor.model_failures().get("model", [])),
    }
    if METRICS[task.metric].needs_probabilities:
        shares = predictor.predict_proba(X_test)
        yield HandIn(None, shares.to_numpy(), list(classes[shares.columns]), notes)
    elif classifying:
        yield HandIn(classes[predictor.predict(X_test).to_numpy()], notes=notes)
    else:
        guess = predictor.predict(X_test).to_numpy()
        yield HandIn(np.expm1(guess) if task.metric == "rmsle" else guess, notes=notes)
