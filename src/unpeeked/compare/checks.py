"""The five checks for any benchmark. Each sums up some of the judge's findings."""

from dataclasses import dataclass

from unpeeked.compare.fairness import Fairness
from unpeeked.compare.findings import Answer, Finding
from unpeeked.core.text import listed


@dataclass(frozen=True)
class Check:
    name: str
    answer: Answer
    evidence: str


def five_checks(found: Fairness) -> list[Check]:
    return [
        _check("selection split", found.selection),
        _check("real clock", found.clock, found.budgets, found.spending, found.dollars),
        _check("resource isolation", found.isolation, found.cores, found.memory, found.machines),
        _check("provenance", found.duplicates, found.provenance, found.one_version_each),
        _check(
            "paired results",
            found.overlap,
            found.pairing,
            found.tables,
            found.splits,
            found.positive_class,
            found.aims,
        ),
    ]


def beyond_the_checks(found: Fairness) -> list[str]:
    findings = (found.machines, found.distinct_systems, found.distinct_tables)
    return [own.reason for own in findings if own.reason]


def _check(name: str, *findings: Finding) -> Check:
    """The worst finding decides. One on which the results are silent only qualifies a pass."""
    stated = [own for own in findings if not own.unstated]
    for answer in (Answer.FAIL, Answer.CANNOT_TELL):
        if worst := [own for own in stated if own.answer is answer]:
            return Check(name, answer, " ".join(map(_evidence, worst)))
    evidence = [own.reason for own in stated if own.reason]
    if silent := [own.unstated for own in findings if own.unstated]:
        evidence.append(
            f"The file does not identify these, so they rest on trust: {listed(silent)}."
        )
    return Check(name, Answer.PASS, " ".join(evidence))


def _evidence(finding: Finding) -> str:
    """Where the results lack something, the fix says how to add it."""
    is_lacking = finding.answer is Answer.CANNOT_TELL and finding.fix
    return f"{finding.reason} {finding.fix}" if is_lacking else finding.reason
