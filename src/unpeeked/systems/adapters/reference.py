"""A conventional scikit-learn pipeline with no search: encode, then boost."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline

from unpeeked.core.task import HandIn, Kind, Task
from unpeeked.systems.adapters.features import codes_and_numbers, one_hot, text_as_categories

REVISION = 1
PACKAGES = ("scikit-learn",)
PRELOAD = ("sklearn.compose", "sklearn.impute")


def solve(task: Task) -> Iterator[HandIn]:
    task = text_as_categories(task)
    X_train, X_test = codes_and_numbers(task.X_train), codes_and_numbers(task.X_test)
    encode = one_hot()
    if task.kind is Kind.REGRESSION:
        model = make_pipeline(encode, HistGradientBoostingRegressor(random_state=task.seed))
        logged = task.metric == "rmsle"
        guess = model.fit(X_train, np.log1p(task.y_train) if logged else task.y_train).predict(
            X_test
        )
        yield HandIn(np.expm1(guess) if logged else guess)
        return
    # Early stopping needs a stratified split, which a class of one row would break.
    boosting = HistGradientBoostingClassifier(early_stopping=False, random_state=task.seed)
    model = make_pipeline(encode, boosting).fit(X_train, task.y_train)
    yield HandIn(probabilities=model.predict_proba(X_test), classes=list(model.classes_))
