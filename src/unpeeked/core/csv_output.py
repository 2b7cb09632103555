"""Writes tables as CSV that a spreadsheet can open safely."""

from pathlib import Path

import pandas as pd

from unpeeked.core.output import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.rename(columns=_escape_formula)
    for place, dtype in enumerate(table.dtypes):
        if pd.api.types.is_object_dtype(dtype):
            safe.isetitem(place, table.iloc[:, place].map(_escape_formula))
    with replacing(file) as draft:
        safe.to_csv(draft, index=False, lineterminator="\n", errors="replace")


def unescape_formula(text: str) -> str:
    """Takes off the apostrophe that `write_csv` added."""
    return text[1:] if text.startswith("'") and _is_formula(text) else text


def _escape_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _is_formula(text: str) -> bool:
    return text.lstrip("'").startswith(_FORMULA_STARTS)
