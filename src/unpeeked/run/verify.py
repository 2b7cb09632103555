"""Checks stored records without trusting them, and without changing them."""

import random
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.guarantees import Guarantee
from unpeeked.core.metrics import METRICS
from unpeeked.core.protocol import CORRECTED, Cores
from unpeeked.run.counting import Backlog
from unpeeked.run.job import Job
from unpeeked.run.plan import MAIN, Plan
from unpeeked.run.runner import run_jobs
from unpeeked.store.record import Record
from unpeeked.store.records import counted, read_records
from unpeeked.store.status import Status

Records = Mapping[str, Record]
# Another processor can flip a few predictions either way, but not nearly always the same way.
_ONE_SIDED = 0.8


@dataclass(frozen=True)
class Finding:
    check: str
    passed: bool
    evidence: str


def verify(
    plan: Plan, folder: Path, sample: int, seed: int, guards: frozenset[Guarantee]
) -> Iterator[Finding]:
    """The refit runs under `guards`, which may be fewer than the records were made under."""
    notices: list[str] = []
    keys = {entry.job.key for entry in plan.entries}
    rule = plan.config.supersede
    try:
        stored, superseded = counted(read_records(folder, notices.append), keys, rule, lambda r: r)
    except UnpeekedError as damage:
        yield Finding("integrity", False, str(damage))
        return
    notices += [f"{r.system} on {r.dataset}: {why}" for r in stored.values() if (why := flaw(r))]
    sound = f"{len(stored)} records match their checksums, their keys and their own hand-ins"
    yield Finding(
        "integrity", not notices, f"{notices[0]} ({len(notices)} in all)" if notices else sound
    )
    yield Finding(
        "completeness",
        len(stored) == len(keys),
        f"{len(stored)} of {len(keys)} jobs have a record; {sum(superseded.values())} superseded",
    )
    if notices or len(stored) < len(keys) or not sample:
        return
    jobs = _sample(plan, sample, seed)
    refits = {job.key: replace(job, rules=replace(job.rules, guards=guards)) for job in jobs}
    with tempfile.TemporaryDirectory(prefix="unpeeked-verify-") as scratch:
        run_jobs(Backlog(list(refits.values()), len(refits)), plan, Path(scratch))
        fresh = {record.key: record for record in read_records(Path(scratch), notices.append)}
    for name in dict.fromkeys(job.system.name for job in jobs):
        own = [job for job in jobs if job.system.name == name]
        pairs = [(stored[job.key], fresh[refits[job.key].key]) for job in own]
        yield against_noise(name, pairs, noise_floor(plan, stored, name))
        if own[0].system.repeatable:
            yield like_for_like(name, pairs)


def flaw(record: Record) -> str:
    """What in a record contradicts the rest of it."""
    if record.status is Status.OK and (
        not record.hand_ins or record.score != record.hand_ins[-1].score
    ):
        return "its score is not that of its last hand-in"
    if any(hand_in.at_s > record.job["limit_s"] for hand_in in record.hand_ins):
        return "a hand-in came after the limit"
    if record.job["metric"] == "accuracy" and record.score is not None:
        right = record.score * record.test_rows
        if abs(right - round(right)) > 1e-6:
            return "its accuracy is no whole number of test rows"
    return ""


def noise_floor(plan: Plan, stored: Records, system: str) -> float | None:
    """The root mean square change in a system's error on a mere change of seed."""
    found: dict[tuple[object, ...], dict[str, Record]] = {}
    for entry in plan.entries:
        if entry.protocol == CORRECTED and entry.job.system.name == system:
            place = (entry.job.dataset.name, entry.job.split)
            found.setdefault(place, {})[entry.experiment] = stored[entry.job.key]
    changes = [
        _lead(f[MAIN], f["reseeded"]) for f in found.values() if {MAIN, "reseeded"} <= set(f)
    ]
    return float(np.sqrt(np.mean(np.square(changes)))) if changes else None


def against_noise(
    name: str, pairs: Sequence[tuple[Record, Record]], floor: float | None
) -> Finding:
    if floor is None:
        reason = "there is no noise floor: it needs protocol=factorial with side.reseeded"
        return Finding(f"refit of {name}", False, reason)
    lead = float(np.median([_lead(stored, fresh) for stored, fresh in pairs]))
    elsewhere = any(stored.machine != fresh.machine for stored, fresh in pairs)
    return Finding(
        f"refit of {name}",
        abs(lead) <= max(floor, 1e-6),
        f"on {len(pairs)} jobs the stored errors are {abs(lead):.2%} "
        f"{'above' if lead < 0 else 'below'} the refitted ones at the median; a change of seed "
        f"moves them by {floor:.2%}"
        + ("; this machine differs from theirs, and speed counts" if elsewhere else ""),
    )


def like_for_like(name: str, pairs: Sequence[tuple[Record, Record]]) -> Finding:
    """The same candidate must score the same, however far the clock let each search get."""
    leads = []
    for stored, fresh in pairs:
        again = {h.notes.get("model"): h.score for h in fresh.hand_ins}
        shared = [h for h in stored.hand_ins if again.get(h.notes.get("model")) is not None]
        if shared:
            scores = (shared[-1].score, again[shared[-1].notes.get("model")])
            leads.append(_scale_free(*(_error(stored, score) for score in scores)))
    better, worse = (sum(sign * lead > 1e-6 for lead in leads) for sign in (1, -1))
    return Finding(
        f"candidates of {name}",
        bool(leads) and max(better, worse) < _ONE_SIDED * len(leads),
        f"of {len(leads)} candidates fitted both times, {len(leads) - better - worse} score the "
        f"same, {better} better in the store and {worse} worse",
    )


def _sample(plan: Plan, size: int, seed: int) -> list[Job]:
    by_system: dict[str, dict[str, Job]] = {}
    for job in (entry.job for entry in plan.entries if entry.experiment == MAIN):
        by_system.setdefault(job.system.name, {})[job.key] = job
    draw = random.Random(seed)
    pools = [list(jobs.values()) for jobs in by_system.values()]
    chosen = [job for pool in pools for job in draw.sample(pool, min(size, len(pool)))]
    draw.shuffle(chosen)
    return sorted(chosen, key=lambda job: job.cores is Cores.SHARED)


def _lead(first: Record, second: Record) -> float:
    return _scale_free(_error(first, first.score), _error(second, second.score))


def _error(record: Record, score: float | None) -> float:
    return METRICS[record.job["metric"]].error(record.constant_score if score is None else score)


def _scale_free(error_a: float, error_b: float) -> float:
    larger = max(abs(error_a), abs(error_b))
    return (error_b - error_a) / larger if larger else 0.0


def has_records(plan: Plan, folder: Path) -> bool:
    """Whether any key of the plan is in the folder. Damage is for `verify` to report."""
    keys = {entry.job.key.encode() for entry in plan.entries}
    stored = (re.findall(rb'"key":"(\w+)"', file.read_bytes()) for file in folder.glob("*.jsonl"))
    return any(keys.intersection(found) for found in stored)
