"""Our records as tidy tables, under the names that the plan gives them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from unpeeked.plan.planner import Entry, Plan
from unpeeked.records.schema import Record
from unpeeked.records.store import Supersede, counted, read_records

_MEASURED = (
    *("status", "score", "constant_score", "wall_s", "cpu_s", "stopped", "ending"),
    *("neighbour_s", "peak_memory_mb", "hand_in_count", "test_rows", "message", "started_at"),
)
_NOTED = ("model", "candidates", "searched", "errors")
_FIELDS = (*_MEASURED, *_NOTED, "guarantees", "machine", "run_id", "version", "dirty")
_PLANNED = (
    *("experiment", "dataset", "kind", "system", "protocol", "selection", "deadline", "cores"),
    *("repeat", "fold", "seed", "metric", "budget_s", "grace_s", "selection_rows", "key"),
)
_FIRST = (
    *("dataset", "system", "protocol", "selection", "deadline", "cores", "repeat", "fold"),
    *("status", "metric", "score", "wall_s", "budget_s", "over_budget", "stopped"),
)


def results_table(plan: Plan, folder: Path) -> pd.DataFrame:
    """A row for each job under each protocol. Records that the plan does not name are left out."""
    keys = {entry.job.key for entry in plan.entries}
    rule = Supersede(plan.config.supersede)
    shared: dict[str, str] = {}
    measured, superseded = counted(
        _records(folder), keys, rule, lambda record: _measured(record, shared)
    )
    rows = (
        (*_planned(entry, plan), *measured[key], superseded.get(key, 0))
        for entry in plan.entries
        if (key := entry.job.key) in measured
    )
    table = pd.DataFrame(rows, columns=[*_PLANNED, *_FIELDS, "superseded"])
    table = table.assign(score=table.score.astype(float), over_budget=table.wall_s > table.budget_s)
    return table[[*_FIRST, *(name for name in table if name not in _FIRST)]]


def hand_in_table(plan: Plan, folder: Path) -> pd.DataFrame:
    """A row for each candidate of the jobs that hand in every candidate."""
    entries = [e for e in plan.entries if e.job.system.settings.get("hand_in_every")]
    found, _ = counted(
        _records(folder),
        {entry.job.key for entry in entries},
        Supersede(plan.config.supersede),
        lambda record: list(_candidates(record)),
    )
    rows = (
        (*_planned(entry, plan), *candidate)
        for entry in entries
        for candidate in found.get(entry.job.key, [])
    )
    measured = ("position", "score", "selection_error", "model", "test_rows", "hits")
    return pd.DataFrame(rows, columns=[*_PLANNED, *measured])


def _records(folder: Path) -> Iterator[Record]:
    # Torn and missing lines were named when the plan was compared with this folder.
    return read_records(folder, lambda _: None)


def _planned(entry: Entry, plan: Plan) -> tuple[Any, ...]:
    job, protocol = entry.job, entry.protocol
    return (
        *(entry.experiment, job.dataset.name, job.dataset.kind.value, job.system.name),
        plan.protocol_names[protocol],
        *(protocol.selection.value, protocol.deadline.value, protocol.cores.value),
        *(job.split.repeat, job.split.fold, job.seed, job.metric),
        *(job.rules.budget_s, job.rules.grace_s, str(job.selection or "none"), job.key),
    )


def _measured(record: Record, shared: dict[str, str]) -> tuple[Any, ...]:
    run = record.provenance
    values = (
        *(getattr(record, name) for name in _MEASURED),
        *(_scalar(record.notes.get(name)) for name in _NOTED),
        *(
            " ".join(record.guarantees) or "none",
            str(record.machine),
            run.run_id,
            run.commit or run.versions["unpeeked"],
            run.dirty,
        ),
    )
    # Most texts repeat from row to row, and one copy of each keeps a long run's memory flat.
    return tuple(shared.setdefault(str(v), str(v)) if isinstance(v, str) else v for v in values)


def _candidates(record: Record) -> Iterator[tuple[Any, ...]]:
    for position, hand_in in enumerate(record.hand_ins):
        notes = (hand_in.notes.get("selection_error"), hand_in.notes.get("model"))
        yield position, hand_in.score, *notes, record.test_rows, hand_in.hits


def _scalar(note: object) -> object:
    return str(note) if isinstance(note, list | dict) else note
