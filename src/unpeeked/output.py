"""Writes derived files whole or not at all."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from unpeeked.records.journal import cannot_write

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def notice(message: str) -> None:
    print("note:", "".join(c if c.isprintable() else " " for c in message), file=sys.stderr)


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    draft = file.with_name(f".{os.getpid()}.{file.name}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as problem:
        raise cannot_write(file, problem) from None


def write_bytes(file: Path, content: bytes) -> None:
    with replacing(file) as draft:
        draft.write_bytes(content)


def write_text(file: Path, text: str) -> None:
    write_bytes(file, text.encode(errors="replace"))


def write_json(file: Path, value: object) -> None:
    write_text(file, json.dumps(value, indent=2, allow_nan=False) + "\n")


def write_csv(file: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = {name: column.map(_inert) for name, column in table.items() if column.dtype == object}
    with replacing(file) as draft:
        table.assign(**texts).to_csv(draft, index=False, lineterminator="\n", errors="replace")


def read_csv(file: Path) -> pd.DataFrame:
    """The inverse of `write_csv`. A data set called NA or 007 keeps its name."""
    names = dict.fromkeys(("dataset", "system", "model", "message", "hits", "version", "key"), str)
    table = pd.read_csv(
        file, dtype=names, keep_default_na=False, na_values=[""], float_precision="round_trip"
    )
    texts = {name: column.map(revive) for name, column in table.items() if column.dtype == object}
    return table.assign(**texts)


def revive(value: object) -> object:
    guarded = isinstance(value, str) and value[:1] == "'" and _risky(value[1:])
    return str(value)[1:] if guarded else value


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _risky(value) else value


def _risky(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)
