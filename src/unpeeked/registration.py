"""A comparison frozen before it runs, and the verdict on it afterwards."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

import pandas as pd

from unpeeked.analysis import intervals
from unpeeked.analysis.gate import FEWEST_DATASETS, differences
from unpeeked.digest import digest
from unpeeked.errors import UnpeekedError
from unpeeked.output import notice
from unpeeked.plan.planner import MAIN, Plan
from unpeeked.records.journal import Journal, read_entries, sole_writer
from unpeeked.standards import Standards

FORMAT = 1
FOLDER = "registrations"


class Outcome(StrEnum):
    ESTABLISHED = "established"
    NOT_ESTABLISHED = "not established"
    DEVIATES = "deviates from the registration"


@dataclass(frozen=True)
class Registration:
    """The claim that `system` beats `reference` by more than `bar`, under `terms`."""

    system: str
    reference: str
    bar: float
    terms: dict[str, Any]
    supersedes: str | None
    registered_at: str

    @property
    def hash(self) -> str:
        return digest(asdict(self))


@dataclass(frozen=True)
class Ruling:
    outcome: Outcome
    reason: str
    registration: Registration

    def __str__(self) -> str:
        own = self.registration
        replaces = f", which replaces {own.supersedes[:12]}" if own.supersedes else ""
        return (
            f"Registration {own.hash[:12]}{replaces} ({own.system} over {own.reference}): "
            f"{self.outcome}. {self.reason}"
        )


def terms_of(plan: Plan, system: str, reference: str) -> dict[str, Any]:
    """`jobs` covers all that decides an outcome; the rest lets a deviation be named."""
    entries = [
        e for e in plan.entries if e.experiment == MAIN and e.job.system.name in (system, reference)
    ]
    jobs = [entry.job for entry in entries]
    return {
        "arms": {s.name: digest(s.identity) for s in {job.system for job in jobs}},
        "budget": {"budget_s": plan.config.budget_s, "grace_s": plan.config.grace_s},
        "metric": {job.dataset.name: job.metric for job in jobs},
        "data": {job.dataset.name: job.dataset.fingerprint for job in jobs},
        "protocol": sorted({str(entry.protocol) for entry in entries}),
        "jobs": digest([sorted({job.key for job in jobs}), plan.config.supersede]),
    }


def latest(out: Path) -> Registration | None:
    """The registration in force. Each must name the one before it."""
    found = None
    for file in sorted((out / FOLDER).glob("*.jsonl")):
        for _, entry in read_entries(file, FORMAT, notice):
            current = Registration(**entry)
            if current.supersedes != (found.hash if found else None):
                raise UnpeekedError(
                    f"{file} names a registration that is not before it. Restore that one."
                )
            found = current
    return found


def register(
    out: Path, system: str, reference: str, bar: float, terms: dict[str, Any]
) -> Registration:
    """The same plan again changes nothing. A changed one is added, and names the old one."""
    if 1 < len(terms["data"]) < FEWEST_DATASETS:
        raise UnpeekedError(
            f"Two data sets give no usable interval. Register one, or {FEWEST_DATASETS} or more."
        )
    folder = out / FOLDER
    with sole_writer(folder):
        old = latest(out)
        if old and (old.system, old.reference, old.bar, old.terms) == (
            system,
            reference,
            bar,
            terms,
        ):
            return old
        now = datetime.now(UTC).isoformat()
        new = Registration(system, reference, bar, terms, old.hash if old else None, now)
        number = len(list(folder.glob("*.jsonl"))) + 1
        with closing(Journal(folder / f"{number:04}.jsonl", FORMAT)) as journal:
            journal.append(asdict(new))
    return new


def rule_on(registration: Registration, terms: Mapping[str, Any], runs: pd.DataFrame) -> Ruling:
    """On one data set the bar is in the metric's units; on several it is scale-free."""
    own, bar = registration, registration.bar
    if changed := [name for name in own.terms if terms.get(name) != own.terms[name]]:
        named = [name for name in changed if name != "jobs"] or ["splits, seeds or resources"]
        return Ruling(Outcome.DEVIATES, f"These differ from the plan: {', '.join(named)}.", own)
    runs = runs[runs.system.isin([own.system, own.reference])]
    if early := int((runs.timestamp < own.registered_at).sum()):
        return Ruling(
            Outcome.DEVIATES, f"{early} of its runs were made before it was registered.", own
        )
    table = differences(runs, own.system, own.reference)
    if len(table) == 1:
        evidence = float(table.difference.iloc[0])
        reason = f"The gap on this one data set is {evidence:.3g}, and the bar is {bar:g}."
    else:
        score = intervals.mean(table.scale_free, Standards())
        evidence = score.low
        reason = (
            f"The mean scale-free difference on {len(table)} data sets is {score.value:.3g} "
            f"({score.low:.3g} to {score.high:.3g}); its lower end had to clear {bar:g}."
        )
    return Ruling(Outcome.ESTABLISHED if evidence > bar else Outcome.NOT_ESTABLISHED, reason, own)
