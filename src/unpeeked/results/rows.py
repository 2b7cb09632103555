"""Our records as tables, under the names that the plan gives them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from sys import intern
from typing import Any, TypeVar

import pandas as pd

from unpeeked.results.replay import stopped_at
from unpeeked.run.backlog import current_records
from unpeeked.run.plan import Entry, Plan
from unpeeked.store.record import Record
from unpeeked.store.records import counted

Kept = TypeVar("Kept")

# results.csv starts with these columns.
_FIRST_COLUMNS = [
    "dataset",
    "system",
    "protocol",
    "selection",
    "deadline",
    "cores",
    "repeat",
    "fold",
    "status",
    "metric",
    "score",
    "wall_s",
    "budget_s",
    "over_budget",
    "stopped",
]
# These came later, and must not move the others.
_LAST_COLUMNS = ["core_wait_s", "rerun", "predictions", "replayed_at_s"]


@dataclass(slots=True)
class Planned:
    """The columns that come from the plan."""

    experiment: str
    dataset: str
    kind: str
    system: str
    protocol: str
    selection: str
    deadline: str
    cores: str
    repeat: int
    fold: int
    seed: int
    metric: str
    budget_s: float
    grace_s: float
    selection_rows: str
    key: str
    replayed_at_s: float | None = None


@dataclass(slots=True)
class Measured:
    """The columns that come from a record. Those of type `object` are the system's own notes."""

    status: str
    score: float | None
    constant_score: float
    wall_s: float
    cpu_s: float
    stopped: bool
    ending: str
    neighbour_s: float
    peak_memory_mb: float
    hand_in_count: int
    test_rows: int
    message: str
    started_at: str
    model: object
    candidates: object
    searched: object
    errors: object
    guarantees: str
    machine: str
    run_id: str
    version: str
    dirty: bool | None
    core_wait_s: float | None
    rerun: bool
    predictions: str | None


# What is kept of a record: its columns, and the time and the score of each hand-in.
Summary = tuple[Measured, list[tuple[float, float | None]]]


@dataclass(slots=True)
class Candidate:
    """The columns that come from one hand-in."""

    position: int
    score: float | None
    selection_error: object
    model: object
    test_rows: int
    hits: str | None
    at_s: float
    # How many candidates of the search had been scored by then, this one included.
    searched: object


def results_table(plan: Plan, folder: Path) -> pd.DataFrame:
    """A row for each job under each protocol. Records that the plan does not name are left out."""
    return results_and_hand_ins(plan, folder)[0]


def results_and_hand_ins(plan: Plan, folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    found, superseded = _counted(plan, plan.entries, folder, summarise)
    planned = [planned_row(entry, plan) for entry, _ in found]
    return tabulate(planned, [summary for _, summary in found], superseded)


def summarise(record: Record) -> Summary:
    return _measured(record), [(own.at_s, own.score) for own in record.hand_ins]


def tabulate(
    planned: list[Planned], summaries: Sequence[Summary], superseded: Mapping[str, int]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The results, and the time and score of each hand-in. There is a summary for each row."""
    table = _table(Planned, planned).join(_table(Measured, [measured for measured, _ in summaries]))
    table["superseded"] = [superseded.get(row.key, 0) for row in planned]
    table["over_budget"] = table.wall_s > table.budget_s
    others = [name for name in table if name not in _FIRST_COLUMNS + _LAST_COLUMNS]
    # A replayed row has only the first of its job's hand-ins.
    longest: dict[str, list[tuple[float, float | None]]] = {}
    for row, (_, own) in zip(planned, summaries, strict=True):
        longest[row.key] = max(longest.get(row.key, []), own, key=len)
    rows = [(key, *hand_in) for key, own in longest.items() for hand_in in own]
    hand_ins = pd.DataFrame(rows, columns=["key", "at_s", "score"])
    return table[_FIRST_COLUMNS + others + _LAST_COLUMNS], hand_ins.astype({"score": float})


def candidates_table(plan: Plan, folder: Path) -> pd.DataFrame:
    """A row for each candidate of the jobs that hand in every candidate, or show it."""
    entries = [
        entry
        for entry in plan.entries
        if any(map(entry.job.system.settings.get, ("hand_in_every", "show_candidates")))
    ]
    planned, candidates = [], []
    for entry, own in _counted(plan, entries, folder, _candidates)[0]:
        planned += [planned_row(entry, plan)] * len(own)
        candidates += own
    return _table(Planned, planned).join(_table(Candidate, candidates))


def notes_by_key(plan: Plan, folder: Path) -> dict[str, dict[str, Any]]:
    """What each job noted with its last hand-in."""
    whole = [entry for entry in plan.entries if entry.replayed_at_s is None]
    found, _ = _counted(plan, whole, folder, lambda record: record.notes)
    return {entry.job.key: notes for entry, notes in found}


def _counted(
    plan: Plan, entries: list[Entry], folder: Path, keep: Callable[[Record], Kept]
) -> tuple[list[tuple[Entry, Kept]], dict[str, int]]:
    """What `keep` takes from the record of each entry that has one, and the superseded counts."""
    moments: dict[str, tuple[float | None, ...]] = {}
    for entry in entries:
        moments[entry.job.key] = tuple({*moments.get(entry.job.key, ()), entry.replayed_at_s})

    def at_each_moment(record: Record) -> dict[float | None, Kept]:
        return {at_s: keep(stopped_at(record, at_s)) for at_s in moments[record.key]}

    # Torn and missing lines were named when the plan was compared with this folder.
    records = current_records(plan, folder, tell=lambda _: None)
    kept, superseded = counted(records, moments, plan.config.supersede, at_each_moment)
    found = [(e, kept[e.job.key][e.replayed_at_s]) for e in entries if e.job.key in kept]
    return found, superseded


def _table(row_type: Any, rows: list[Any]) -> pd.DataFrame:
    """A column for each field. One of numbers stays one of numbers when every value is absent."""
    columns = {}
    for field in fields(row_type):
        values = [getattr(row, field.name) for row in rows]
        is_float = field.type in (float, float | None)
        columns[field.name] = pd.Series(values, dtype=float if is_float else None)
    return pd.DataFrame(columns)


def planned_row(entry: Entry, plan: Plan) -> Planned:
    job = entry.job
    return Planned(
        experiment=entry.experiment,
        dataset=job.dataset.name,
        kind=job.dataset.kind.value,
        system=job.system.name,
        protocol=plan.protocol_names[entry.protocol],
        selection=entry.protocol.selection.value,
        deadline=entry.protocol.deadline.value,
        cores=entry.protocol.cores.value,
        repeat=job.split.repeat,
        fold=job.split.fold,
        seed=job.seed,
        metric=job.metric,
        budget_s=job.rules.budget_s,
        grace_s=job.rules.grace_s,
        selection_rows=job.selection.value if job.selection else "none",
        key=job.key,
        replayed_at_s=entry.replayed_at_s,
    )


def _measured(record: Record) -> Measured:
    # Most texts repeat from row to row, and interning them keeps a long run's memory flat.
    run = record.provenance
    return Measured(
        status=record.status.value,
        score=record.score,
        constant_score=record.constant_score,
        wall_s=record.wall_s,
        cpu_s=record.cpu_s,
        stopped=record.stopped,
        ending=intern(record.ending),
        neighbour_s=record.neighbour_s,
        peak_memory_mb=record.peak_memory_mb,
        hand_in_count=record.hand_in_count,
        test_rows=record.test_rows,
        message=record.message,
        started_at=record.started_at,
        model=_cell(record.notes.get("model")),
        candidates=_cell(record.notes.get("candidates")),
        searched=_cell(record.notes.get("searched")),
        errors=_cell(record.notes.get("errors")),
        guarantees=intern(" ".join(record.guarantees) or "none"),
        machine=intern(str(record.machine)),
        run_id=intern(run.run_id),
        version=intern(run.commit or run.versions["unpeeked"]),
        dirty=run.dirty,
        core_wait_s=record.core_wait_s,
        rerun=record.rerun,
        predictions=record.predictions,
    )


def _candidates(record: Record) -> list[Candidate]:
    is_every = record.job["system"].get("settings", {}).get("hand_in_every")
    candidates = []
    for position, hand_in in enumerate(record.hand_ins):
        notes = hand_in.notes
        is_shown = "candidate" in notes
        if not is_shown and not is_every:
            continue
        candidates.append(
            Candidate(
                # The serial shows where hand-ins were thinned out.
                position=position if hand_in.serial is None else hand_in.serial,
                score=hand_in.candidate_score if is_shown else hand_in.score,
                selection_error=notes.get("selection_error"),
                model=notes.get("candidate" if is_shown else "model"),
                test_rows=record.test_rows,
                hits=hand_in.hits,
                at_s=hand_in.at_s,
                searched=notes.get("searched"),
            )
        )
    return candidates


def _cell(note: object) -> object:
    return str(note) if isinstance(note, list | dict) else note
