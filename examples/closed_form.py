"""A linear model in closed form, on raw columns. It shares no step with penalised.py."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression


def solve(task):
    complete = task.X_train.select_dtypes("number").dropna(axis="columns").columns
    model = LinearDiscriminantAnalysis() if task.kind == "classification" else LinearRegression()
    model.fit(task.X_train[complete], task.y_train)
    yield model.predict(task.X_test[complete].fillna(0))
