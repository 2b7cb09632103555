"""A folder of records, one file a run, and the rule for two records of one job."""

from collections.abc import Callable, Container, Iterator
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from unpeeked.digest import digest
from unpeeked.errors import UnpeekedError
from unpeeked.records.journal import read_entries
from unpeeked.records.schema import FORMAT, Record

Kept = TypeVar("Kept")


class Supersede(StrEnum):
    """Which record counts. With FIRST, running a job again cannot improve its result."""

    FIRST = "first"
    LAST = "last"


def read_records(folder: Path, notice: Callable[[str], None]) -> Iterator[Record]:
    for file in sorted(folder.glob("*.jsonl")):
        for number, entry in read_entries(file, FORMAT, notice):
            try:
                record = Record.from_json(entry)
                if record.key != digest(record.job):
                    raise ValueError("its key is not that of its job")
            except (KeyError, TypeError, ValueError) as problem:
                raise UnpeekedError(
                    f"{file}, line {number}, is not a job's record ({problem}). Restore the file."
                ) from None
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
