"""Turns a table into numbers for an estimator. All of it is learnt from the training rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from unpeeked.core.metrics import Array
from unpeeked.data.table import as_numbers, is_category

_MOST_CATEGORIES, _TEXT_DIMENSIONS = 40, 30


def make_encoder(X: pd.DataFrame, how: str, fills_gaps: bool) -> Any:
    """`how` is one_hot, codes, scaled or raw. The columns keep their order."""
    if how == "raw":
        return FunctionTransformer()
    parts: list[tuple[Any, list[int]]] = []
    was_plain = False
    for place, (_, column) in enumerate(X.items()):
        own = _encoder_of(column, how)
        # Neighbouring columns of numbers go together, so that a wide table is quick.
        if own is None and was_plain:
            parts[-1][1].append(place)
        else:
            parts.append((own or FunctionTransformer(_numbers), [place]))
        was_plain = own is None
    steps = [make_column_transformer(*parts, sparse_threshold=0)]
    if fills_gaps or how == "scaled":
        steps.append(SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True))
    return make_pipeline(*steps, *([StandardScaler()] if how == "scaled" else []))


def _encoder_of(column: pd.Series, how: str) -> Any:
    if is_category(column):
        codes = FunctionTransformer(_codes)
        if how == "codes":
            return codes
        options = {"max_categories": _MOST_CATEGORIES, "sparse_output": False}
        return make_pipeline(codes, OneHotEncoder(handle_unknown="ignore", **options))
    if pd.api.types.is_datetime64_any_dtype(column):
        return FunctionTransformer(_calendar)
    if column.dtype != object:
        return None
    return make_pipeline(
        FunctionTransformer(_texts),
        HashingVectorizer(n_features=1 << 14, alternate_sign=False, norm=None),
        TfidfTransformer(),
        TruncatedSVD(_TEXT_DIMENSIONS, random_state=0),
    )


def _numbers(columns: pd.DataFrame) -> Array:
    values = columns.to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isinf(values), np.nan, values)


def _codes(one_column: pd.DataFrame) -> Array:
    """In the alphabet's order, whatever their case. The categories are the training rows'."""
    column = one_column.iloc[:, 0]
    names = [str(name).lower() for name in column.cat.categories]
    places = np.append(np.argsort(np.argsort(names, kind="stable")), np.nan)
    return places[column.cat.codes].reshape(-1, 1)


def _calendar(one_column: pd.DataFrame) -> Array:
    dates = one_column.iloc[:, 0]
    parts = (dates.dt.year, dates.dt.month, dates.dt.day, dates.dt.dayofweek, dates.dt.hour)
    return np.column_stack([as_numbers(dates), *parts]).astype(float)


def _texts(one_column: pd.DataFrame) -> list[str]:
    return ["" if pd.isna(text) else str(text) for text in one_column.iloc[:, 0]]
