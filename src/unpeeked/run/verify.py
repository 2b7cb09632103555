"""Checks stored records without trusting them, and without changing them."""

import math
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
from unpeeked.core.output import notice
from unpeeked.core.protocol import CORRECTED, Cores
from unpeeked.referee.job import Job
from unpeeked.results.answer_keys import AnswerKey, AnswerKeys
from unpeeked.results.counting import counted
from unpeeked.results.publishing import write_tables
from unpeeked.results.replay import stopped_at
from unpeeked.results.rows import MAIN, Row, summarise, tabulate
from unpeeked.run.backlog import Backlog
from unpeeked.run.plan import Entry, Plan
from unpeeked.run.runner import run_jobs
from unpeeked.store.predictions import load_predictions
from unpeeked.store.record import Record
from unpeeked.store.records import read_records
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
    plan: Plan,
    folder: Path,
    sample: int,
    seed: int,
    guards: frozenset[Guarantee],
    out: Path | None = None,
) -> Iterator[Finding]:
    """The refit runs under `guards`, which may be fewer than the records were made under.

    `out` is a run's folder, whose CSV files are checked too.
    """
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
        f"{len(stored)} of {len(keys)} jobs have a record; {sum(superseded.values())} superseded"
        + ("" if len(stored) == len(keys) else ". Has a system, a table or a setting changed?"),
    )
    if notices or len(stored) < len(keys):
        return
    if out:
        yield against_results(plan, stored, superseded, out)
    yield (rescoring := against_predictions(plan, folder, stored))
    if sample and rescoring.passed:
        yield from _refit(plan, stored, _sample(plan, sample, seed), guards)


def _refit(
    plan: Plan, stored: Records, jobs: list[Job], guards: frozenset[Guarantee]
) -> Iterator[Finding]:
    by_system: dict[str, list[Job]] = {}
    for job in jobs:
        by_system.setdefault(job.system.name, []).append(job)
    floors = {name: noise_floor(plan, stored, name) for name in by_system}
    refits = {job.key: replace(job, rules=replace(job.rules, guards=guards)) for job in jobs}
    # Where the records show no noise floor and nothing else can be compared, it is measured now.
    reseeded = {
        job.key: replace(refits[job.key], seed=job.seed + 1)
        for job in jobs
        if floors[job.system.name] is None and not job.system.repeatable
    }
    everything = list({job.key: job for job in (*refits.values(), *reseeded.values())}.values())
    with tempfile.TemporaryDirectory(prefix="unpeeked-verify-") as scratch:
        run_jobs(Backlog(everything, len(everything)), _without_a_stop(plan), Path(scratch))
        fresh = {record.key: record for record in read_records(Path(scratch), notice)}
    for name, own in by_system.items():
        pairs = [(stored[job.key], fresh[refits[job.key].key]) for job in own]
        floor = floors[name]
        if own[0].key in reseeded:
            floor = _size(
                [_lead(fresh[refits[j.key].key], fresh[reseeded[j.key].key]) for j in own]
            )
        if floor is not None:
            yield against_noise(name, pairs, floor)
        if own[0].system.repeatable:
            yield like_for_like(name, pairs)


def _without_a_stop(plan: Plan) -> Plan:
    """The run may have been made in parts, but a refit cannot be taken up again."""
    executor = plan.config.executor.model_copy(update={"stop_after_s": None})
    return replace(plan, config=plan.config.model_copy(update={"executor": executor}))


def against_predictions(plan: Plan, folder: Path, stored: Records) -> Finding:
    """Computes each score again, from the stored predictions and the table."""
    sources = {dataset.name: dataset.source for dataset in plan.datasets()}
    keys, faults = AnswerKeys(sources.__getitem__), []
    tables = {entry.job.key: entry.job.dataset.name for entry in plan.entries}
    scored = sorted(
        (r for r in stored.values() if r.score is not None), key=lambda r: tables[r.key]
    )
    keeping = {record.provenance.run_id for record in scored if record.predictions}
    checked = [record for record in scored if record.provenance.run_id in keeping]
    for record in checked:
        if fault := _fault_in_score(record, keys.of(tables[record.key], record), folder):
            faults.append(f"{record.system} on {record.dataset}: {fault}")
    evidence = f"{len(checked)} scores are those of their stored predictions"
    if len(checked) < len(scored):
        evidence += f"; {len(scored) - len(checked)} are from runs that stored none"
    return Finding(
        "scores", not faults, f"{faults[0]} ({len(faults)} in all)" if faults else evidence
    )


def _fault_in_score(record: Record, key: AnswerKey, folder: Path) -> str:
    if not record.predictions:
        return "it names no predictions, although others of its run do"
    metric = key.metric(record.job["metric"])
    try:
        guess = load_predictions(folder, record.predictions).for_metric(metric)
    except UnpeekedError as damage:
        return str(damage)
    if guess is None or not len(guess) == len(key.truth) == record.test_rows:
        return "its predictions do not fit its test rows"
    for what, stated, found in (
        ("score", record.score, metric.compute(key.truth, guess)),
        ("constant score", record.constant_score, key.constant_score(metric.name)),
    ):
        if not math.isclose(stated or 0, found, abs_tol=1e-14):
            return f"its {what} is {stated:.10g}, and computing it again gives {found:.10g}"
    return ""


def against_results(
    plan: Plan, stored: Records, superseded: Mapping[str, int], out: Path
) -> Finding:
    """People read the CSV files and not the records, so those are written again and compared."""
    summaries = [summarise(Row.of(stored[label.key], label)) for label in plan.labels()]
    with tempfile.TemporaryDirectory(prefix="unpeeked-verify-") as scratch:
        write_tables(Path(scratch), *tabulate(summaries, superseded))
        for written in sorted(Path(scratch).iterdir()):
            found = out / written.name
            if not found.is_file() or _lines(found) != _lines(written):
                evidence = (
                    f"{written.name} is not what the records give. The run's command mends it."
                )
                return Finding("results", False, evidence)
    return Finding("results", True, "the CSV files are what the records give")


def _record_of(entry: Entry, stored: Records) -> Record:
    return stopped_at(stored[entry.job.key], entry.replayed_at_s)


def _lines(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines()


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
            found.setdefault(place, {})[entry.experiment] = _record_of(entry, stored)
    changes = [
        _lead(f[MAIN], f["reseeded"]) for f in found.values() if {MAIN, "reseeded"} <= set(f)
    ]
    return _size(changes) if changes else None


def _size(changes: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(changes))))


def against_noise(name: str, pairs: Sequence[tuple[Record, Record]], floor: float) -> Finding:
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
    """`size` jobs of each system in the main experiment, and half as many in each side one."""
    pools: dict[tuple[str, str], dict[str, Job]] = {}
    for entry in plan.entries:
        pools.setdefault((entry.experiment, entry.job.system.name), {})[entry.job.key] = entry.job
    draw, chosen = random.Random(seed), []
    for (experiment, _), pool in pools.items():
        wanted = size if experiment == MAIN else (size + 1) // 2
        chosen += draw.sample(list(pool.values()), min(wanted, len(pool)))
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
