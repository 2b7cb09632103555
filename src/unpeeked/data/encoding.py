"""How a table's columns reach a system."""

from enum import StrEnum

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array
from unpeeked.core.task import Kind
from unpeeked.data.table import Table, as_numbers, is_category

PUBLISHED_FEWEST_ROWS = 50


class Preprocess(StrEnum):
    PUBLISHED = "published"
    TYPED = "typed"


def encode_features(table: Table, preprocess: Preprocess, train: Array) -> pd.DataFrame:
    if preprocess is Preprocess.PUBLISHED:
        return pd.DataFrame({name: _as_published(column) for name, column in table.X.items()})
    columns = {
        name: column.astype(object) if name in table.free_text else _as_typed(column, train)
        for name, column in table.X.items()
    }
    return pd.DataFrame(columns)


def class_labels(table: Table, preprocess: Preprocess) -> Array | None:
    """What each class is called in front of a system, in the order of the class codes."""
    if table.kind is Kind.REGRESSION:
        return None
    classes = table.y.cat.categories
    return np.arange(len(classes)) if preprocess is Preprocess.PUBLISHED else np.asarray(classes)


def _as_published(column: pd.Series) -> Array:
    """The study's encoding, which looks at the whole table: codes, and medians for gaps."""
    values = as_numbers(column)
    gaps = ~np.isfinite(values)
    return np.where(gaps, 0.0 if gaps.all() else np.median(values[~gaps]), values)


def _as_typed(column: pd.Series, train: Array) -> pd.Series:
    """A category that no training row has becomes a gap."""
    if not is_category(column):
        return column
    seen = column.iloc[train].cat.remove_unused_categories().cat.categories
    return column.cat.set_categories(seen)
