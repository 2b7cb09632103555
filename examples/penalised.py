"""A linear model by imputing, scaling and a penalty. It shares no step with closed_form.py."""

from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def solve(task):
    last = LogisticRegression(max_iter=500) if task.kind == "classification" else Ridge()
    model = make_pipeline(SimpleImputer(), StandardScaler(), last)
    model.fit(task.X_train.select_dtypes("number"), task.y_train)
    yield model.predict(task.X_test.select_dtypes("number"))
