"""Plain inputs for libraries that are particular about column names and types."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array
from unpeeked.core.task import Task
from unpeeked.data.table import as_numbers, is_category


def renamed(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM and XGBoost refuse brackets, quotes and commas in column names."""
    return X.set_axis([f"x{i}" for i in range(X.shape[1])], axis="columns")


def text_as_categories(task: Task) -> Task:
    """For libraries that cannot read prose."""
    return replace(
        task,
        X_train=with_categories(task.X_train, task.X_train),
        X_test=with_categories(task.X_test, task.X_train),
        X_select=None if task.X_select is None else with_categories(task.X_select, task.X_train),
    )


def with_categories(X: pd.DataFrame, training_rows: pd.DataFrame) -> pd.DataFrame:
    """A text that no training row has becomes a gap."""
    text = training_rows.select_dtypes(object)
    types = {name: column.astype("category").dtype for name, column in text.items()}
    return X.astype(types) if types else X


def dates_as_seconds(task: Task) -> Task:
    """For earlier revisions of the adapters, which hid dates from their frameworks."""

    def plain(X: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({n: as_numbers(c) if _is_date(c) else c for n, c in X.items()})

    if not any(_is_date(column) for _, column in task.X_train.items()):
        return task
    return replace(task, X_train=plain(task.X_train), X_test=plain(task.X_test))


def matrix(X: pd.DataFrame, fitted_on: pd.DataFrame) -> Array:
    """Numbers only, with the medians of `fitted_on` in the gaps."""
    return filled(X, medians_of(fitted_on))


def medians_of(X: pd.DataFrame) -> Array:
    return np.asarray(pd.DataFrame(_numbers(X)).median().fillna(0))


def filled(X: pd.DataFrame, medians: Array) -> Array:
    values = _numbers(X)
    return np.where(np.isnan(values), medians, values)


def codes_and_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """Categories named by their codes, free text as it is, and the rest as numbers or gaps."""
    return pd.DataFrame({name: _plain(column) for name, column in renamed(X).items()}, X.index)


def with_own_types(X: pd.DataFrame) -> pd.DataFrame:
    """The same, but dates stay dates, for a framework that can make use of them."""
    dates = {name: _plain_dates(column) for name, column in renamed(X).items() if _is_date(column)}
    return codes_and_numbers(X).assign(**dates)


def one_hot() -> Any:
    """A transformer that gives each category a column, and fills and marks the gaps in numbers."""
    # Not every system's environment has scikit-learn.
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    return make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
    )


def _is_date(column: pd.Series) -> bool:
    return bool(pd.api.types.is_datetime64_any_dtype(column))


def _plain_dates(dates: pd.Series) -> pd.Series:
    """Frameworks know a date only in nanoseconds and with no time zone. It keeps its clock time."""
    return dates.dt.tz_localize(None).astype("datetime64[ns]")


def _plain(column: pd.Series) -> pd.Series | Array:
    if is_category(column) and len(column.cat.categories):
        return column.cat.rename_categories(range(len(column.cat.categories)))
    return column if column.dtype == object else _finite(column)


def _numbers(X: pd.DataFrame) -> Array:
    return np.column_stack([_finite(column) for _, column in X.items()])


def _finite(column: pd.Series) -> Array:
    values = as_numbers(column)
    return np.where(np.isfinite(values), values, np.nan)
