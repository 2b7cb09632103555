"""The one judge of whether rows can be compared. Every command asks it."""

from dataclasses import dataclass, fields

import pandas as pd

from unpeeked.compare import conduct, likeness
from unpeeked.compare.findings import Answer, Finding
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.text import listed


class UnfairComparison(UnpeekedError):
    """The runs cannot show that either system is the better one."""


@dataclass(frozen=True)
class Fairness:
    """A finding for each condition."""

    started: Finding
    selection: Finding
    budgets: Finding
    spending: Finding
    tables: Finding
    splits: Finding
    positive_class: Finding
    aims: Finding
    overlap: Finding
    pairing: Finding
    cores: Finding
    memory: Finding
    machines: Finding
    isolation: Finding
    clock: Finding
    dollars: Finding
    guarantees: Finding
    duplicates: Finding
    provenance: Finding
    one_version_each: Finding
    distinct_systems: Finding
    distinct_tables: Finding

    @property
    def findings(self) -> list[Finding]:
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def mismatch(self) -> str:
        """Why the scores are not of the same test, so that not even a ranking means anything."""
        same_test = (self.tables, self.splits, self.positive_class, self.overlap)
        return next((own.reason for own in same_test if own.answer is Answer.FAIL), "")

    def require(self) -> None:
        """Raises unless a ruling can rest on these rows."""
        if obstacles := [f"{own.reason} {own.fix}" for own in self.findings if own.fix]:
            raise UnfairComparison(" ".join(obstacles))

    def doubts(self) -> list[str]:
        """What a ruling has to say beside its result."""
        open_to_doubt = [own for own in self.findings if own.answer is not Answer.PASS]
        doubts = [own.reason for own in open_to_doubt if own.reason]
        if self.positive_class.answer is Answer.PASS and self.positive_class.reason:
            doubts.append(self.positive_class.reason)
        if silent := [own.unstated for own in open_to_doubt if own.unstated]:
            doubts.append(
                f"The results do not identify these, so they rest on trust: {listed(silent)}."
            )
        return doubts


def judge(runs: pd.DataFrame, duplicates: int = 0) -> Fairness:
    """`runs` hold each run once, with its lateness. `duplicates` were left out to make it so."""
    return Fairness(
        started=conduct.started(runs),
        selection=conduct.selection(runs),
        budgets=likeness.budgets(runs),
        spending=likeness.spending(runs),
        tables=likeness.tables(runs),
        splits=likeness.splits(runs),
        positive_class=likeness.positive_class(runs),
        aims=likeness.aims(runs),
        overlap=likeness.overlap(runs),
        pairing=likeness.pairing(runs),
        cores=likeness.resource(runs, "cores_per_job", "numbers of cores"),
        memory=likeness.resource(runs, "memory_mb", "amounts of memory"),
        machines=likeness.machines(runs),
        isolation=conduct.isolation(runs),
        clock=conduct.clock(runs),
        dollars=conduct.dollars(runs),
        guarantees=conduct.guarantees(runs),
        duplicates=conduct.duplicates(duplicates),
        provenance=conduct.provenance(runs),
        one_version_each=likeness.one_version_each(runs),
        distinct_systems=likeness.distinct_systems(runs),
        distinct_tables=likeness.distinct_tables(runs),
    )
