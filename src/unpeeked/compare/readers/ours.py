"""The results.csv that `unpeeked run` writes."""

import pandas as pd

from unpeeked.compare.formats import Format
from unpeeked.compare.readers.reading import Reading, Scores
from unpeeked.compare.readers.sheet import Sheet
from unpeeked.core.metrics import METRICS

_NAME = "unpeeked's results"
_SAME_NAME = (
    "dataset",
    "system",
    "score",
    "metric",
    "repeat",
    "fold",
    "wall_s",
    "budget_s",
    "grace_s",
    "status",
    "message",
    "ending",
    "core_wait_s",
    "constant_score",
    "protocol",
    "deadline",
    "cores",
    "guarantees",
    "run_id",
    "version",
    "machine",
    "superseded",
)
_COLUMNS = {role: role for role in _SAME_NAME} | {
    "selection": "selection_rows",
    "timestamp": "started_at",
}


def is_ours(sheet: Sheet) -> bool:
    # The first release wrote no core_wait_s.
    return sheet.has(*(set(_COLUMNS.values()) - {"core_wait_s"}))


def read_ours(sheet: Sheet, reading: Reading) -> Scores:
    usual = {role: (name,) for role, name in _COLUMNS.items()}
    columns = sheet.find_columns(reading.columns, dict.fromkeys(reading.columns, ()) | usual)
    return Scores(_NAME, columns, sheet.rows(columns))


def own_format(runs: pd.DataFrame) -> Format:
    """What an audit of our results.csv says of it, for the same runs straight from the records."""
    metrics = sorted(runs.metric[runs.score.notna()].unique())
    better = {name: "higher" if METRICS[name].higher_is_better else "lower" for name in metrics}
    return Format(_NAME, _COLUMNS, better)
