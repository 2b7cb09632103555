"""Checks stored records without trusting them, without changing them and without fitting."""

import csv
import math
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from unpeeked.compare.checks import Check
from unpeeked.compare.counting import with_lateness
from unpeeked.compare.fairness import Fairness, judge
from unpeeked.compare.findings import Answer
from unpeeked.compare.runs import runs_from_results
from unpeeked.core.errors import UnpeekedError
from unpeeked.results.answer_keys import AnswerKey, AnswerKeys
from unpeeked.results.publishing import write_tables
from unpeeked.results.rows import Row, summarise, tabulate
from unpeeked.store.predictions import load_predictions
from unpeeked.store.record import Record
from unpeeked.store.status import Status


def check_of(name: str, faults: Sequence[str], otherwise: str) -> Check:
    if faults:
        return Check(name, Answer.FAIL, f"{faults[0]} ({len(faults)} in all)")
    return Check(name, Answer.PASS, otherwise)


def fairness_of(rows: Sequence[Row]) -> Fairness:
    results, _ = tabulate([summarise(row) for row in rows], {})
    return judge(with_lateness(runs_from_results(results), None))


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


def against_predictions(
    records: Sequence[Record], tables: Mapping[str, str], keys: AnswerKeys, folder: Path
) -> Check:
    """Computes each score again. `tables` has the name of the table for each job's key."""
    scored = sorted((r for r in records if r.score is not None), key=lambda r: tables[r.key])
    keeping = {record.provenance.run_id for record in scored if record.predictions}
    checked = [record for record in scored if record.provenance.run_id in keeping]
    faults = []
    for record in checked:
        if fault := _fault_in_score(record, keys.of(tables[record.key], record), folder):
            faults.append(f"{record.system} on {record.dataset}: {fault}")
    evidence = f"{len(checked)} scores are those of their stored predictions"
    if len(checked) < len(scored):
        evidence += f"; {len(scored) - len(checked)} are from runs that stored none"
    return check_of("scores", faults, evidence)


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


def against_results(rows: Sequence[Row], superseded: Mapping[str, int], out: Path) -> Check:
    """People read the CSV files and not the records, so those are written again and compared."""
    with tempfile.TemporaryDirectory(prefix="unpeeked-verify-") as scratch:
        write_tables(Path(scratch), *tabulate([summarise(row) for row in rows], superseded))
        for written in sorted(Path(scratch).iterdir()):
            found = out / written.name
            if not found.is_file() or not _agree(_cells(found), _cells(written)):
                evidence = (
                    f"{written.name} is not what the records give. The run's command mends it."
                )
                return Check("results", Answer.FAIL, evidence)
    return Check("results", Answer.PASS, "the CSV files are what the records give")


def _cells(file: Path) -> list[list[str]]:
    with file.open(encoding="utf-8", errors="replace", newline="") as lines:
        return list(csv.reader(lines))


def _agree(found: list[list[str]], expected: list[list[str]]) -> bool:
    head = expected[0]
    if "table_id" not in head or found[:1] != [head[: head.index("table_id")]]:
        return found == expected
    # An earlier release wrote fewer columns, and worked out these two in another way.
    kept = [i for i, name in enumerate(found[0]) if name not in ("superseded", "core_wait_s")]
    is_whole = all(len(row) == len(found[0]) for row in found)
    ours = [[row[i] for i in kept] for row in expected]
    return is_whole and [[row[i] for i in kept] for row in found] == ours
