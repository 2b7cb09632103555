"""Splitting by time where rows belong to groups, for the referee and for tuning alike."""

import numpy as np
import pandas as pd

from unpeeked.core.metrics import Array


def beginnings(times: Array, groups: Array | None) -> Array:
    """For each row, the time of its group's first row. A row without a group has its own."""
    if groups is None:
        return times
    return np.asarray(pd.Series(times).groupby(groups).transform("min"))
