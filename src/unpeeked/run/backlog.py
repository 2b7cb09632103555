"""Which of the stored records count for a plan, and which jobs therefore have to run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.output import notice
from unpeeked.referee.job import Job
from unpeeked.results.counting import counted
from unpeeked.run.plan import Plan
from unpeeked.store.record import Record
from unpeeked.store.records import read_records

FAILED = "failed"


@dataclass
class Backlog:
    jobs: list[Job]
    total: int
    # The machine that each table's stored jobs ran on.
    machines: dict[str, str] = field(default_factory=dict)
    # The keys of jobs that had a result, which their new record will replace.
    reruns: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def current_records(
    plan: Plan,
    folder: Path,
    tell: Callable[[str], None],
    on_stale: Callable[[Record, str], None] = lambda record, change: None,
) -> Iterator[Record]:
    """Those of the plan's jobs, unless something has changed that the key does not hold."""
    jobs = {entry.job.key: entry.job for entry in plan.entries}
    for record in read_records(folder, tell):
        if record.key not in jobs:
            continue
        # A cluster node's minor libraries may differ from ours, yet what it has just made counts.
        is_new = record.provenance.run_id == plan.run_id
        if not is_new and (change := plan.freshness.what_changed(jobs[record.key], record)):
            on_stale(record, change)
        else:
            yield record


def backlog_of(plan: Plan, folder: Path, rerun: Sequence[str] = ()) -> Backlog:
    """`rerun` names systems, or `failed`, whose jobs run again whatever their records."""
    jobs = plan.jobs()
    names = sorted({entry.job.system.name for entry in plan.entries})
    if unknown := [name for name in rerun if name not in (FAILED, *names)]:
        raise UnpeekedError(
            f'--rerun cannot be "{unknown[0]}". {hint(unknown[0], [FAILED, *names])}'
        )
    asked = {entry.job.key for entry in plan.entries if entry.job.system.name in rerun}

    changes: dict[str, str] = {}

    def on_stale(record: Record, change: str) -> None:
        if not record.is_set_up_fault:
            changes[record.key] = change

    records = current_records(plan, folder, notice, on_stale)
    stored, _ = counted(records, {job.key for job in jobs}, plan.config.supersede, _Stored.of)
    backlog, notes = Backlog([], len(jobs)), []
    for job in jobs:
        own = stored.get(job.key)
        if own is None or own.is_set_up_fault:
            backlog.jobs.append(job)
            if job.key in changes:
                backlog.reruns.add(job.key)
                name = job.system.name
                notes.append(f"Jobs of {name} run again. This has changed: {changes[job.key]}.")
        elif job.key in asked or (FAILED in rerun and own.has_failed):
            backlog.jobs.append(job)
            backlog.reruns.add(job.key)
        else:
            backlog.machines[job.dataset.name] = own.machine
            if own.is_format_1 and not job.system.is_built_in:
                notes.append(_about_format_1(job.system.name))
    backlog.notes = list(dict.fromkeys(notes))
    return backlog


@dataclass(frozen=True, slots=True)
class _Stored:
    """The little that is kept of each record, so that a long run's memory stays flat."""

    machine: str
    has_failed: bool
    is_set_up_fault: bool
    is_format_1: bool

    @classmethod
    def of(cls, record: Record) -> "_Stored":
        is_format_1 = record.imported is None
        return cls(str(record.machine), record.has_failed, record.is_set_up_fault, is_format_1)


def _about_format_1(system: str) -> str:
    return (
        f"Records of {system} are from a release in which the order of the test rows could give "
        f"their labels away. If you do not trust that system, add --rerun {system}."
    )
