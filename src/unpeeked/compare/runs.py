"""The runs table: one row for each run of one system on one split. Every comparison reads it."""

import numpy as np
import pandas as pd

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.metrics import METRICS

SPLIT = ["dataset", "repeat", "fold"]
RUN = [*SPLIT, "system"]

# A value that the source does not give is NaN, in columns of text too.
TEXT_COLUMNS = (
    "dataset",
    "repeat",
    "fold",
    "system",
    "metric",
    "status",
    "message",
    "ending",
    "protocol",
    # The rows that the system was given to choose a model on: test, validation or none.
    "selection_rows",
    "deadline",
    "cores",
    "guarantees",
    "timestamp",
    "run_id",
    "version",
    "machine",
    # These are equal for the same rows in the same order, and for every copy of a table.
    "table_id",
    "content_id",
    "split_id",
    "system_id",
    # The packages whose build ran outside any confinement.
    "unconfined",
    # The key of the job, which two names for one system share.
    "key",
    # The class that the metric is about, if it is about one.
    "positive_class",
    # The metric that the system was told, if its predictions were scored again afterwards.
    "optimised_metric",
)
NUMBER_COLUMNS = (
    # The score is in the metric's own terms. It is NaN for a failure, and so is the error.
    "score",
    # Lower is better for every metric. It is the distance from a perfect score, if one is known.
    "error",
    # The error of always predicting the commonest class, or the mean.
    "constant_error",
    "wall_s",
    # The time for predicting, where a file gives it apart from the time for training.
    "infer_s",
    "budget_s",
    "grace_s",
    # For how long something else kept the run from its cores.
    "core_wait_s",
    # How many other records of the same job do not count.
    "superseded",
    "cores_per_job",
    "memory_mb",
    # What the run spent on a language model, and what it was allowed.
    "cost_usd",
    "budget_usd",
    "budget_tokens",
    # How many of its calls failed at the model's provider.
    "provider_faults",
)
FLAG_COLUMNS = {
    # Whether a perfect score is known. If not, errors can be put in order, but have no size.
    "has_size": True,
    # Whether the file filled this row in from another system's run.
    "imputed": False,
    # Whether this run replaces an earlier result of the same job.
    "rerun": False,
}


def runs_table(columns: pd.DataFrame) -> pd.DataFrame:
    """Gives each column its type, and adds those that are absent. Other columns are kept."""
    types = dict.fromkeys(TEXT_COLUMNS, object) | dict.fromkeys(NUMBER_COLUMNS, float)
    runs = columns.copy(deep=False)
    for name, dtype in types.items():
        if name in runs and runs[name].notna().any():
            runs[name] = runs[name].astype(dtype)
        else:
            # Converting a column of gaps would make a Python object for each.
            gaps = np.empty(len(runs), dtype)
            gaps.fill(np.nan)
            runs[name] = pd.Series(gaps, runs.index, dtype)
    for name, default in FLAG_COLUMNS.items():
        runs[name] = (
            runs[name].astype("boolean").fillna(default).astype(bool) if name in runs else default
        )
    for name in RUN:
        if runs[name].isna().any():
            raise UnpeekedError(f"A run has no {name}. Fill or remove its row.")
    if (runs.score.isna() != runs.error.isna()).any():
        raise ValueError("A run must have both a score and an error, or neither.")
    runs[["repeat", "fold"]] = runs[["repeat", "fold"]].astype(str)
    return runs.reset_index(drop=True)


def runs_from_results(results: pd.DataFrame) -> pd.DataFrame:
    """From the table of our own results, whose metrics are all known."""
    higher = results.metric.isin([name for name, m in METRICS.items() if m.higher_is_better])
    return runs_table(
        results.assign(
            error=results.score.mask(higher, 1 - results.score),
            constant_error=results.constant_score.mask(higher, 1 - results.constant_score),
            message=results.message.mask(results.message == ""),
            timestamp=results.started_at,
        )
    )
