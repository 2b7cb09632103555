"""The `fit` of every system that is an estimator."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.errors import hint
from unpeeked.core.labels import label_text
from unpeeked.core.metrics import Array
from unpeeked.core.task import Task
from unpeeked.systems.adapters.target import Target
from unpeeked.systems.estimators.encoding import make_encoder
from unpeeked.systems.estimators.making import make, takes_gaps
from unpeeked.systems.estimators.space import for_kind

_WEIGHTS = ("class_weight", "class_weights")
_ERRORS_THAT_ARE_NO_CHANCE = 5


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
    target = Target(task, keeps_order=True)
    fixed = for_kind(task.settings["parameters"], task.kind)

    def estimator_with(parameters: Mapping[str, Any]) -> Any:
        estimator = make(templates[task.kind], fixed | dict(parameters), task.seed, task.cores)
        _weigh_by_codes(estimator, target)
        return estimator

    fills_gaps = not takes_gaps(estimator_with({}))
    encoder = make_encoder(task.X_train, task.settings["encode"], fills_gaps)
    notes: dict[str, Any] = {}
    if space := for_kind(task.settings["space"], task.kind):
        # Only a tuned system's environment has Optuna.
        from unpeeked.systems.estimators.tuning import tune

        notes = tune(estimator_with, encoder, space, task, deadline)
        _refuse_a_space_that_never_works(notes)
    estimator = estimator_with(notes.get("parameters", {}))
    estimator.fit(encoder.fit_transform(task.X_train), target.y)
    return Model(estimator, encoder, target, notes)


def _weigh_by_codes(estimator: Any, target: Target) -> None:
    """A user names the classes of `class_weight` by their labels, in a pipeline's steps too."""
    has_parameters = hasattr(estimator, "get_params")
    parameters = estimator.get_params() if has_parameters else dict(vars(estimator))
    codes = {label_text(label): code for code, label in enumerate(target.classes)}
    for name, weights in parameters.items():
        if name.rpartition("__")[2] not in _WEIGHTS or not isinstance(weights, Mapping):
            continue
        for label in set(map(label_text, weights)) - set(codes):
            raise ValueError(f'{name} names "{label}", which is no class. {hint(label, codes)}')
        coded = {codes[label_text(label)]: weight for label, weight in weights.items()}
        if has_parameters:
            estimator.set_params(**{name: coded})
        else:
            setattr(estimator, name, coded)


def _refuse_a_space_that_never_works(notes: Mapping[str, Any]) -> None:
    """Or the defaults would be reported as a tuned system."""
    only_defaults_worked = notes["trials"] == 1 and not notes["parameters"]
    if only_defaults_worked and notes["errors"] >= _ERRORS_THAT_ARE_NO_CHANCE:
        raise ValueError(
            f"All {notes['errors']} trials from the space failed, the last with "
            f"{notes['last_error']}. Correct the space."
        )
