"""scikit-learn's random forest with its defaults, on which leaderboards are anchored."""

from collections.abc import Iterator

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from unpeeked.core.task import HandIn, Task
from unpeeked.systems.adapters.features import matrix, text_as_categories
from unpeeked.systems.adapters.target import Target

REVISION = 1
PACKAGES = ("scikit-learn",)
randomised = True


def solve(task: Task) -> Iterator[HandIn]:
    task = text_as_categories(task)
    target = Target(task)
    make_forest = RandomForestClassifier if target.is_classes else RandomForestRegressor
    forest = make_forest(n_jobs=task.cores, random_state=task.seed, **task.settings)
    forest.fit(matrix(task.X_train, task.X_train), target.y)
    X_test = matrix(task.X_test, task.X_train)
    if target.is_classes:
        yield target.hand_in(shares=forest.predict_proba(X_test))
    else:
        yield target.hand_in(forest.predict(X_test))
