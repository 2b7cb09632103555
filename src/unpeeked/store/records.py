"""A folder of records, with one file for each run."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import ValidationError

from unpeeked.core.digest import digest
from unpeeked.core.errors import UnpeekedError
from unpeeked.store.journal import read_entries
from unpeeked.store.record import FORMAT, Record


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
