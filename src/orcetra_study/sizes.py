"""The sizes of the study's 513 data sets, to which some results are weighted."""

import numpy as np
import pandas as pd

from unpeeked.study.analysis import Strata

_BOUNDS = [0, 2_000, 10_000, 30_000, np.inf]
# Counted in the 60 s logs. They are here so that no verdict on the rerun needs the network.
LOGGED = pd.DataFrame(
    {"classification": [30, 62, 97, 193], "regression": [7, 18, 55, 51]},
    index=["under 2,000 rows", "2,000 to 9,999", "10,000 to 29,999", "30,000 or more"],
)


def size_strata(tables: pd.DataFrame, kind: str | None = None) -> Strata:
    """With `kind`, the weights are those of the study's tasks of that kind."""
    rows = tables.set_index("dataset").rows
    classes = pd.cut(rows, _BOUNDS, right=False, labels=LOGGED.index).astype(str)
    counts = LOGGED[kind] if kind else LOGGED.sum(axis=1)
    return Strata(classes, counts.to_dict())


def table_weights(sizes: Strata, datasets: pd.Index) -> pd.Series:
    """Each table's share of the whole, when its class has the share that it has in the study."""
    classes = sizes.classes.loc[datasets]
    weights = classes.map(sizes.weights) / classes.map(classes.value_counts())
    return weights / weights.sum()


def effective_number(weights: pd.Series) -> float:
    """Kish's number of unweighted tables whose mean is as precise."""
    return float(1 / (weights**2).sum())
