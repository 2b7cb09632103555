"""How a table's columns reach a system."""

from enum import StrEnum

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array
from unpeeked.core.task import Kind
from unpeeked.data.table import Table, is_category

PUBLISHED_FEWEST_ROWS = 50


class Preprocess(StrEnum):
    PUBLISHED = "published"
    TYPED = "typed"


def encode_features(table: Table, preprocess: Preprocess, train: Array) -> pd.DataFrame:
    if preprocess is Preprocess.PUBLISHED:
        return table.as_published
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


def _as_typed(column: pd.Series, train: Array) -> pd.Series:
    """A category that no training row has becomes a gap."""
    if not is_category(column):
        return column
    values = column.array
    is_seen = np.isin(np.arange(len(values.categories)), values.codes[train])
    return column if is_seen.all() else column.cat.set_categories(values.categories[is_seen])
