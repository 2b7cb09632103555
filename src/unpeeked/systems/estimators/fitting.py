"""The `fit` of every system that is an estimator."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array
from unpeeked.core.task import Task
from unpeeked.systems.adapters.target import Target
from unpeeked.systems.estimators.encoding import make_encoder
from unpeeked.systems.estimators.making import make, takes_gaps
from unpeeked.systems.estimators.space import for_kind


class Model:
    """An estimator that was fitted on encoded rows and class codes."""

    def __init__(self, estimator: Any, encoder: Any, target: Target, notes: dict[str, Any]) -> None:
        self._estimator, self._encoder, self._target = estimator, encoder, target
        self.notes_ = {"model": type(estimator).__name__, **notes}
        if target.is_classes and hasattr(estimator, "predict_proba"):
            self.classes_, self.predict_proba = target.classes, self._shares

    def predict(self, X: pd.DataFrame) -> Any:
        guess = np.ravel(self._estimator.predict(self._encoder.transform(X)))
        return self._target.hand_in(guess).predictions

    def _shares(self, X: pd.DataFrame) -> Array:
        return self._target.shares_from(self._estimator, self._encoder.transform(X))


def fit(templates: Mapping[str, Any], task: Task) -> Model:
    deadline = time.monotonic() + task.budget_s
    target = Target(task)
    fixed = for_kind(task.settings["parameters"], task.kind)
    if isinstance(weights := fixed.get("class_weight"), Mapping):
        codes = {str(label): code for code, label in enumerate(target.classes)}
        fixed["class_weight"] = {codes[str(label)]: own for label, own in weights.items()}

    def estimator_with(parameters: Mapping[str, Any]) -> Any:
        return make(templates[task.kind], fixed | dict(parameters), task.seed, task.cores)

    fills_gaps = not takes_gaps(estimator_with({}))
    encoder = make_encoder(task.X_train, task.settings["encode"], fills_gaps)
    notes: dict[str, Any] = {}
    if space := for_kind(task.settings["space"], task.kind):
        # Only a tuned system's environment has Optuna.
        from unpeeked.systems.estimators.tuning import tune

        notes = tune(estimator_with, encoder, space, task, deadline)
    estimator = estimator_with(notes.get("parameters", {}))
    estimator.fit(encoder.fit_transform(task.X_train), target.y)
    return Model(estimator, encoder, target, notes)
