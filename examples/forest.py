"""A system in one file: unpeeked run suite=smoke 'systems=[examples/forest.py]'"""

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor


def solve(task):
    kind = RandomForestClassifier if task.kind == "classification" else RandomForestRegressor
    model = kind(n_jobs=task.cores, random_state=task.seed)
    yield model.fit(numbers(task.X_train), task.y_train).predict(numbers(task.X_test))


def numbers(X):
    return X.apply(lambda c: c.cat.codes if c.dtype == "category" else c).select_dtypes("number")
