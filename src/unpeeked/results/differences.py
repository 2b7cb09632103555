"""How far two records of one job differ."""

import math
from collections.abc import Sequence

from unpeeked.compare.checks import Check
from unpeeked.compare.findings import Answer
from unpeeked.core.metrics import METRICS
from unpeeked.core.task import Kind
from unpeeked.core.text import listed
from unpeeked.store.record import Record

# Sums in another order differ by less than this share.
_ROUNDING = 1e-6
# Another processor can flip a few predictions either way, but not nearly always the same way.
_ONE_SIDED = 0.8


def lead(first: Record, second: Record) -> float:
    """Scale-free, and above 0 where the first is better. A failure has the constant's score."""
    return _scale_free(_error(first, first.score), _error(second, second.score))


def is_same_score(first: Record, second: Record) -> bool:
    is_same_outcome = (first.score is None) == (second.score is None)
    return is_same_outcome and abs(lead(first, second)) <= _ROUNDING


def is_repeated(first: Record, second: Record) -> bool:
    """Under a metric that counts rows, two scores are often equal by chance."""
    counts_rows = METRICS[first.job["metric"]].largest_error <= 2
    is_same_path = first.hand_in_count == second.hand_in_count and is_same_score(first, second)
    return is_same_path and (first.predictions == second.predictions or not counts_rows)


def sampling_noise(first: Record, second: Record) -> float:
    """About two standard errors of a score on this many test rows, as a share of the error."""
    if METRICS[first.job["metric"]].kind is Kind.REGRESSION:
        return 2 * math.sqrt(2 / first.test_rows)
    error = min(1, max(_error(first, first.score), _error(second, second.score)))
    return 2 / math.sqrt(max(1, error * first.test_rows))


def like_for_like(system: str, pairs: Sequence[tuple[Record, Record]]) -> Check:
    """The same candidate must score the same, however far the clock let each search get."""
    leads, forged = [], []
    for stored, fresh in pairs:
        again = {h.notes.get("model"): h.score for h in fresh.hand_ins}
        if shared := [h for h in stored.hand_ins if again.get(h.notes.get("model")) is not None]:
            scores = (shared[-1].score, again[shared[-1].notes.get("model")])
            leads.append(_scale_free(*(_error(stored, score) for score in scores)))
            is_same_set_up = (stored.machine, stored.imported) == (fresh.machine, fresh.imported)
            if is_same_set_up and abs(leads[-1]) > _ROUNDING:
                forged.append(stored.dataset)
    better, worse = (sum(sign * own > _ROUNDING for own in leads) for sign in (1, -1))
    evidence = (
        f"of {len(leads)} candidates fitted both times, {len(leads) - better - worse} score the "
        f"same, {better} better in the store and {worse} worse"
    )
    name = f"candidates of {system}"
    if forged:
        return Check(
            name, Answer.FAIL, f"{evidence}, on the same kind of machine: {listed(forged)}"
        )
    if not leads or max(better, worse) >= _ONE_SIDED * len(leads):
        return Check(name, Answer.FAIL, evidence)
    if better or worse:
        return Check(name, Answer.CANNOT_TELL, f"{evidence}; the machine or a library differs")
    return Check(name, Answer.PASS, evidence)


def _error(record: Record, score: float | None) -> float:
    return METRICS[record.job["metric"]].error(record.constant_score if score is None else score)


def _scale_free(error_a: float, error_b: float) -> float:
    larger = max(abs(error_a), abs(error_b))
    return (error_b - error_a) / larger if larger else 0.0
