"""A folder of records, one file a run, and the rule for two records of one job."""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from unpeeked.core.digest import digest
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.standards import Supersede
from unpeeked.store.journal import read_entries
from unpeeked.store.record import FORMAT, Record

Kept = TypeVar("Kept")


def read_records(folder: Path, notice: Callable[[str], None]) -> Iterator[Record]:
    for file in sorted(folder.glob("*.jsonl")):
        for number, entry in read_entries(file, FORMAT, notice):
            complaint = f"{file}, line {number}, is not a job's record"
            try:
                record = Record.from_json(entry)
            except ValidationError as problem:
                fault = problem.errors()[0]
                field = ".".join(map(str, fault["loc"]))
                raise UnpeekedError(
                    f"{complaint} ({field}: {fault['msg']}). Restore the file."
                ) from None
            if record.key != digest(record.job):
                raise UnpeekedError(
                    f"{complaint} (its key is not that of its job). Restore the file."
                )
            yield record


def counted(
    records: Iterator[Record],
    keys: Container[str],
    rule: Supersede,
    keep: Callable[[Record], Kept],
) -> tuple[dict[str, Kept], dict[str, int]]:
    """What `keep` takes from the record that counts for each key, and how many it superseded."""
    chosen: dict[str, Kept] = {}
    when: dict[str, str] = {}
    superseded: dict[str, int] = {}
    for record in records:
        if record.key not in keys:
            continue
        if record.key in when:
            superseded[record.key] = superseded.get(record.key, 0) + 1
            if (record.started_at < when[record.key]) != (rule is Supersede.FIRST):
                continue
        chosen[record.key], when[record.key] = keep(record), record.started_at
    return chosen, superseded
