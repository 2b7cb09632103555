"""Which runs are compared with each other, which of them count, and which were late."""

from typing import Any

import numpy as np
import pandas as pd

from unpeeked.compare.runs import RUN
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.protocol import Deadline
from unpeeked.store.status import HEALTHY_ENDINGS

# A run is starved if it waited for its cores for this share of its time, and at least this long.
_STARVED_SHARE, _STARVED_S = 0.1, 0.3


def by_budget(runs: pd.DataFrame) -> dict[float, pd.DataFrame]:
    """The runs at each budget, smallest first, or nothing if they are all one comparison.

    They are one comparison unless a system ran on the same data set at several budgets.
    """
    if runs.budget_s.nunique() < 2:
        return {}
    if (runs.groupby(["dataset", "system"]).budget_s.nunique() < 2).all():
        return {}
    if len(unstated := runs[runs.budget_s.isna()]):
        run = unstated.iloc[0]
        raise UnpeekedError(
            f"The results hold several budgets, but a run of {run.system} on {run.dataset} states "
            "none. Fill it in."
        )
    return dict(list(runs.groupby("budget_s")))


def counted_runs(runs: pd.DataFrame, keep: str) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each run, the `first` or the `last` in time, and each system's duplicates."""
    repeated = runs[runs.duplicated(RUN, keep=False)]
    in_order = repeated.sort_values("timestamp", kind="stable", na_position="first")
    extra = in_order[in_order.duplicated(RUN, keep=keep)]
    return runs.drop(index=extra.index), extra.system.value_counts()


def undecided_duplicates(runs: pd.DataFrame) -> pd.DataFrame:
    """Rows of one run that disagree, where only their order in the file could pick one."""
    repeated = runs[runs.duplicated(RUN, keep=False)]
    by_run = repeated.groupby(RUN)
    disagree = by_run.error.transform("nunique", dropna=False) > 1
    unordered = by_run.timestamp.transform("nunique") < by_run.error.transform("size")
    return repeated[disagree & unordered]


def is_starved(core_wait_s: Any, wall_s: Any) -> Any:
    """Whether other programs kept a run from its cores. It takes numbers, or columns of them."""
    return (core_wait_s > _STARVED_SHARE * wall_s) & (core_wait_s > _STARVED_S)


def with_lateness(runs: pd.DataFrame, grace_s: float | None) -> pd.DataFrame:
    """A referee's kill takes a moment, which is not the contestant's overrun."""
    own_grace = runs.grace_s.fillna(0)
    enforced = (runs.deadline == Deadline.EXTERNAL) & runs.grace_s.notna()
    stopped_at_s = (runs.budget_s + own_grace).where(enforced)
    counted = runs.wall_s.mask(enforced, np.minimum(runs.wall_s, stopped_at_s))
    grace = own_grace if grace_s is None else grace_s
    late = counted > runs.budget_s + grace
    return runs.assign(grace_s=grace, stopped_at_s=stopped_at_s, late=late)


def imputed_note(runs: pd.DataFrame) -> list[str]:
    counts = runs.system[runs.imputed].value_counts().sort_index()
    if counts.empty:
        return []
    named = ", ".join(f"{system} ({count})" for system, count in counts.items())
    return [
        f"{counts.sum()} rows are imputed: the file fills them in from another system, and they "
        f"count as it gives them. They belong to {named}."
    ]


def crash_notes(runs: pd.DataFrame) -> list[str]:
    """A search that dies after its first hand-in has a score, and would look healthy."""
    crashed = runs[runs.score.notna() & runs.ending.notna() & ~runs.ending.isin(HEALTHY_ENDINGS)]
    return [
        f"{system} crashed after a hand-in in {len(own)} of {(runs.system == system).sum()} runs, "
        f"and is scored on what it had handed in. The first crash: {_cause(own.iloc[0])}"
        for system, own in crashed.groupby("system")
    ]


def _cause(run: pd.Series) -> str:
    return run.message[:200] if isinstance(run.message, str) else run.ending
