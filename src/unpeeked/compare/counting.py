"""Which runs count, and which of them were late."""

import numpy as np
import pandas as pd

from unpeeked.compare.runs import RUN
from unpeeked.core.protocol import Deadline


def counted_runs(runs: pd.DataFrame, keep: str) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each run, the `first` or the `last` in time, and each system's duplicates."""
    own_budgets = runs.groupby(RUN, sort=False).budget_s.transform("nunique") > 1
    if own_budgets.any():
        # The same table at another budget is another comparison, and no duplicate.
        again = runs.dataset.isin(runs.dataset[own_budgets])
        runs = runs.assign(
            dataset=runs.dataset.mask(again, runs.dataset + runs.budget_s.map(" at {:g} s".format))
        )
    runs = runs.assign(repeat=runs.repeat.astype(str), fold=runs.fold.astype(str))
    repeated = runs.duplicated(RUN, keep=False)
    stamps = runs.timestamp[repeated].astype(object).fillna("")
    in_order = runs[repeated].loc[stamps.sort_values(kind="stable").index]
    extra = in_order[in_order.duplicated(RUN, keep=keep)]
    return runs.drop(index=extra.index), extra.system.value_counts()


def with_lateness(runs: pd.DataFrame, grace_s: float | None) -> pd.DataFrame:
    """A referee's kill takes a moment, which is not the contestant's overrun."""
    own = runs.grace_s.fillna(0)
    enforced = (runs.deadline == Deadline.EXTERNAL) & runs.grace_s.notna()
    counted = runs.wall_s.mask(enforced, np.minimum(runs.wall_s, runs.budget_s + own))
    grace = own if grace_s is None else grace_s
    return runs.assign(grace_s=grace, late=counted > runs.budget_s + grace)
