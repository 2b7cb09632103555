"""Plain inputs for libraries that are particular about column names and types."""

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array
from unpeeked.data.table import as_numbers, is_category


def renamed(X: pd.DataFrame) -> pd.DataFrame:
    """LightGBM and XGBoost refuse brackets, quotes and commas in column names."""
    return X.set_axis([f"x{i}" for i in range(X.shape[1])], axis="columns")


def matrix(X: pd.DataFrame, fitted_on: pd.DataFrame) -> Array:
    """Numbers only, with the medians of `fitted_on` in the gaps."""
    values, known = _numbers(X), pd.DataFrame(_numbers(fitted_on))
    return np.where(np.isnan(values), known.median().fillna(0).to_numpy(), values)


def codes_and_numbers(X: pd.DataFrame) -> pd.DataFrame:
    """Categories named by their codes, and everything else as finite numbers or gaps."""
    columns = {
        name: column.cat.rename_categories(range(len(column.cat.categories)))
        if is_category(column) and len(column.cat.categories)
        else _finite(column)
        for name, column in renamed(X).items()
    }
    return pd.DataFrame(columns, index=X.index)


def _numbers(X: pd.DataFrame) -> Array:
    return np.column_stack([_finite(column) for _, column in X.items()])


def _finite(column: pd.Series) -> Array:
    values = as_numbers(column)
    return np.where(np.isfinite(values), values, np.nan)
