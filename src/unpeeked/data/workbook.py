"""Excel workbooks, through openpyxl. Their cells become text, and are then read as a CSV's are."""

import datetime
import itertools
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
import pyarrow as pa

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.text import listed
from unpeeked.data.cells import Cells
from unpeeked.data.grid import LOOK_AHEAD, IsHeader, find_header, named_columns
from unpeeked.data.reading import FileOptions, check_bytes, check_cells, check_size

_DAMAGED = (zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError, TypeError, OSError)


def read_workbook(file: Path, options: FileOptions, is_header: IsHeader) -> Cells:
    check_size(file)
    try:
        with zipfile.ZipFile(file) as archive:
            check_bytes(sum(member.file_size for member in archive.infolist()), file)
        # openpyxl warns of styles and extensions that it does not keep. They hold no values.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            title, rows, remarks = _read_values(file, options, is_header)
            if any("" in row or len(row) != len(rows[0]) for row in rows):
                _refuse_formulas_without_values(file, title)
    except _DAMAGED as problem:
        raise UnpeekedError(
            f"{file} is not a readable workbook ({problem}). Save it again as .xlsx, with no "
            "password."
        ) from None
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header, titles = find_header(rows[:LOOK_AHEAD], is_header)
    body = rows[header + 1 :]
    columns = {str(i): pa.array([row[i] for row in body], pa.string()) for i in range(width)}
    text = named_columns(file, rows[header], pa.table(columns))
    return Cells(text, file.name, options, remarks=(*remarks, *titles))


def _read_values(
    file: Path, options: FileOptions, is_header: IsHeader
) -> tuple[str, list[list[str]], list[str]]:
    """The sheet's title, its rows, and a remark if there are other sheets."""
    with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
        starts = {s.title: list(itertools.islice(_rows(s), LOOK_AHEAD)) for s in book.worksheets}
        filled = {title: rows for title, rows in starts.items() if any(map(any, rows))}
        title = _choose_sheet(file, filled, options, is_header)
        rows, width = [], 0
        for row in _rows(book[title]):
            rows.append(row)
            width = max(width, len(row))
            check_cells(len(rows) * width, file.name)
    others = [] if options.sheet else [other for other in filled if other != title]
    return title, rows, [f'the sheet "{title}" is read, and not {listed(others)}'] if others else []


def _choose_sheet(
    file: Path, sheets: dict[str, list[list[str]]], options: FileOptions, is_header: IsHeader
) -> str:
    if not sheets:
        raise UnpeekedError(f"{file} is empty. It needs a header and rows.")
    if options.sheet:
        if options.sheet not in sheets:
            raise UnpeekedError(
                f'{file} has no table on a sheet "{options.sheet}". {hint(options.sheet, sheets)}'
            )
        return options.sheet
    with_header = [title for title, rows in sheets.items() if any(map(is_header, rows))]
    candidates = with_header or list(sheets)
    if len(candidates) > 1:
        raise UnpeekedError(
            f"{file} has tables on several sheets: {listed(candidates)}. Name one, as in "
            f"{options.as_typed('sheet', candidates[0])}."
        )
    return candidates[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs declare a wrong size, and openpyxl would stop there.
    sheet.reset_dimensions()
    for values in sheet.iter_rows(values_only=True):
        row = [_text(value) for value in values]
        while row and not row[-1]:
            row.pop()
        yield row


def _text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
        # A workbook's 1.234 is never a thousand, and 1.2340 cannot be taken for one.
        return f"{text}0" if text[-4:-3] == "." else text
    if isinstance(value, datetime.timedelta):
        return _text(value.total_seconds())
    return str(value).strip()


def _refuse_formulas_without_values(file: Path, title: str) -> None:
    """A workbook that a script wrote holds formulas but not their results, which look empty."""
    with (
        closing(openpyxl.load_workbook(file, read_only=True)) as formulas,
        closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as results,
    ):
        sheets = (formulas[title], results[title])
        for sheet in sheets:
            sheet.reset_dimensions()
        for formula_row, result_row in zip(*(sheet.iter_rows() for sheet in sheets), strict=True):
            for formula, result in zip(formula_row, result_row, strict=True):
                # A formula whose result is the empty text has the type "str".
                if formula.data_type == "f" and result.value is None and result.data_type == "n":
                    raise UnpeekedError(
                        f"In {file}, the formula in {formula.coordinate} has no stored result. "
                        "Open the workbook in a spreadsheet program and save it."
                    )
