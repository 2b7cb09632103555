"""Judges a system by its outcome: its quality less a reference's, data set by data set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from unpeeked.compare import intervals
from unpeeked.compare.board import scale_free
from unpeeked.compare.counting import counted_runs, with_lateness
from unpeeked.compare.runs import SPLIT
from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.protocol import Deadline, Selection
from unpeeked.core.standards import Standards

FEWEST_DATASETS = 3


@dataclass(frozen=True)
class Gate:
    """`datasets` has each one's errors, their `difference` and its `scale_free` form."""

    datasets: pd.DataFrame
    score: intervals.Estimate
    margin: float

    @property
    def passed(self) -> bool:
        return self.score.low > self.margin


def differences(runs: pd.DataFrame, system: str, reference: str) -> pd.DataFrame:
    """Above 0 where `system` is better. A failure never counts for the system that failed."""
    own = runs[runs.system.isin([system, reference])]
    errors = own.pivot(index=SPLIT, columns="system", values="error").astype(float)
    constant = own.groupby(SPLIT).constant_error.max().astype(float)
    gaps = errors.isna()
    stand_in = np.maximum(constant, errors.max(axis=1).fillna(constant))
    table = errors.mask(gaps, stand_in, axis=0).groupby("dataset").mean()
    failures = gaps.groupby("dataset").sum()
    # Where the constant predictor's error is unknown, a failure is the largest loss there is.
    unpriced = gaps.mul(constant.isna(), axis=0).groupby("dataset").any()
    forfeit = unpriced[reference].astype(float) - unpriced[system]
    return pd.DataFrame(
        {
            "system_error": table[system],
            "reference_error": table[reference],
            "difference": (table[reference] - table[system]).mask(unpriced.any(axis=1)),
            "scale_free": scale_free(table[system], table[reference]).mask(
                unpriced.any(axis=1), forfeit
            ),
            "system_failures": failures[system],
            "reference_failures": failures[reference],
        }
    )


def gate_runs(
    runs: pd.DataFrame, system: str, reference: str, margin: float, grace_s: float | None = None
) -> Gate:
    """A run that went on past its budget and grace has failed: the time to a model is capped."""
    for name in (system, reference):
        if name not in set(runs.system):
            raise UnpeekedError(
                f'The results have no system "{name}". {hint(name, runs.system.unique())}'
            )
    if system == reference:
        raise UnpeekedError("The system and the reference are the same. Name two systems.")
    runs, _ = counted_runs(runs[runs.system.isin([system, reference])], "first")
    if (runs.selection_rows == Selection.TEST).any():
        raise UnpeekedError(
            "A system was shown the test labels. Run again with protocol=corrected."
        )
    if runs.budget_s.isna().any():
        raise UnpeekedError(
            "The results state no budget. If both had the same, give it with --budget."
        )
    budgets = runs.groupby("dataset").budget_s.agg(["min", "max"]).query("min != max")
    if len(budgets):
        raise UnpeekedError(
            f"The budgets are unequal: {budgets['min'].iloc[0]:g} s and "
            f"{budgets['max'].iloc[0]:g} s "
            f"on {budgets.index[0]}. Run both systems with the same budget_s."
        )
    # An external deadline has capped the time already, even where the file omits its grace.
    capped = (runs.deadline == Deadline.EXTERNAL) & (grace_s is None)
    late = with_lateness(runs, grace_s).late & ~capped
    table = differences(runs.assign(error=runs.error.mask(late)), system, reference)
    if len(table) < FEWEST_DATASETS:
        raise UnpeekedError(
            f"There are too few data sets: {len(table)}, and the gate needs {FEWEST_DATASETS}. "
            "Folds of one are no independent evidence; add tables to data=."
        )
    return Gate(table, intervals.mean(table.scale_free, Standards()).within(-1, 1), margin)
