"""Delimited text as people save it: any usual encoding and separator, titles and empty rows."""

import codecs
import csv
import gzip
import io
import itertools
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from unpeeked.core.errors import UnpeekedError

MOST_BYTES = 1 << 30
_SEPARATORS = ",;\t|"
_LOOK_AHEAD = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def check_size(file: Path) -> None:
    if not file.is_file():
        what = "is a folder" if file.is_dir() else "does not exist"
        raise UnpeekedError(f"{file} {what}. Give the path of a file.")
    if file.stat().st_size > MOST_BYTES:
        raise _too_large(file)


def read_text(file: Path) -> str:
    check_size(file)
    try:
        raw = file.read_bytes()
        if raw[:2] == b"\x1f\x8b":
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as problem:
        reason = getattr(problem, "strerror", None) or problem
        raise UnpeekedError(f"{file} cannot be read: {reason}. Check the file.") from None
    if len(raw) > MOST_BYTES:
        raise _too_large(file)
    if raw[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise UnpeekedError(f"{file} is a workbook or an archive. Save the table as CSV.")
    text = _decoded(raw)
    if text is None or "\0" in text:
        raise UnpeekedError(f"{file} is not text, or holds NUL bytes. Save it as UTF-8 CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").rstrip("\x1a")


def read_cells(file: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    """Every cell as stripped text. `is_header` recognises the header below any title rows."""
    text = read_text(file)
    if not text or text.isspace():
        raise UnpeekedError(f"{file} is empty. It needs a header and rows.")
    try:
        separator = _separator(text)
        names, skipped = _header(text, separator, is_header)
    except csv.Error as problem:
        raise UnpeekedError(
            f"{file} is not a delimited table ({problem}). Save it as CSV."
        ) from None
    body = [*text.split("\n", skipped), ""][skipped]
    if re.search(f'{re.escape(separator)} +"', body[: 1 << 20]):
        body = _rewritten(body, separator)
    cells = _parse(file, body, separator, len(names))
    cells = cells[(cells != "").any(axis=1)]
    # A column with neither a name nor a value comes from a trailing separator.
    kept = [i for i, name in enumerate(names) if name or (cells[str(i)] != "").any()]
    cells = cells.iloc[:, kept].set_axis([names[i] or f"column {i + 1}" for i in kept], axis=1)
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise UnpeekedError(f'{file} has two columns called "{twice}". Rename one.')
    if cells.empty:
        raise UnpeekedError(f"{file} has a header and no rows. Check that it was saved whole.")
    _refuse_stray_rows(file, cells)
    cells.attrs["separator"] = separator
    return cells.reset_index(drop=True)


def _decoded(raw: bytes) -> str | None:
    if raw[:4] in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        encodings = ["utf-32"]
    elif raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        encodings = ["utf-16"]
    elif raw[:200].count(0) > len(raw[:200]) // 3:
        encodings = ["utf-16-le" if raw[0] else "utf-16-be"]
    else:
        encodings = ["utf-8", "cp1252", "latin-1"]
    for encoding in encodings:
        try:
            return raw.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _rows(text: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """The first rows, each with the number of lines up to its end."""
    reader = csv.reader(io.StringIO(text[: 1 << 23]), delimiter=separator, skipinitialspace=True)
    for row in itertools.islice(reader, _LOOK_AHEAD):
        yield [cell.strip() for cell in row], reader.line_num


def _separator(text: str) -> str:
    """The one that cuts the most rows to one width. A header settles a tie with decimal commas."""
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return declared[1]

    def fit(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row, _ in _rows(text, separator) if len(row) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return count, width

    return max(_SEPARATORS, key=fit)


def _header(
    text: str, separator: str, is_header: Callable[[list[str]], bool]
) -> tuple[list[str], int]:
    rows = [(row, end) for row, end in _rows(text, separator) if any(row)]
    if not rows:
        raise csv.Error("every cell is empty")
    width = Counter(len(row) for row, _ in rows).most_common(1)[0][0]
    fullest = max(sum(map(bool, row)) for row, _ in rows)
    full = [(row, end) for row, end in rows if sum(map(bool, row)) > min(fullest, width) / 2]
    names, end = next(((r, end) for r, end in full[:30] if is_header(r)), (full or rows)[0])
    if len(names) == width - 1:
        # R leaves out the name of its row names; a trailing separator adds a column at the end.
        trailing = all(not row[-1] for row, _ in rows if len(row) == width)
        names = [*names, ""] if trailing else ["", *names]
    while len(names) > width and not names[-1]:
        names = names[:-1]
    return names, end


def _rewritten(body: str, separator: str) -> str:
    """Arrow takes a quote after a space for text; Python's reader does not."""
    rewritten = io.StringIO()
    rows = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True)
    csv.writer(rewritten, delimiter=separator, lineterminator="\n").writerows(rows)
    return rewritten.getvalue()


def _parse(file: Path, body: str, separator: str, width: int) -> pd.DataFrame:
    names, ragged = [str(i) for i in range(width)], []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{separator}') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(f"{body}\n".encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as problem:
        if not body.strip():
            return pd.DataFrame(columns=names)
        if not ragged:
            raise UnpeekedError(f"{file} cannot be parsed ({problem}). Save it as CSV.") from None
        raise UnpeekedError(
            f"{file} has a row of {ragged[0].actual_columns} cells under a header of {width}: "
            f"{ragged[0].text[:80]!r}. Repair or remove it, and quote "
            f"cells that hold {separator!r}."
        ) from None
    text = table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)
    return text.apply(lambda column: column.str.strip())


def _refuse_stray_rows(file: Path, cells: pd.DataFrame) -> None:
    first = next(cell for cell in cells.iloc[-1] if cell)
    if _TOTAL.fullmatch(first) and (cells == first).sum().sum() == 1:
        raise UnpeekedError(f'{file} ends in a row of totals ("{first}"). Remove that row.')
    if cells.shape[1] > 1 and (cells == list(cells.columns)).all(axis=1).any():
        raise UnpeekedError(f"{file} repeats its header among the rows. Remove the repeat.")


def _too_large(file: Path) -> UnpeekedError:
    return UnpeekedError(f"{file} is over the limit of {MOST_BYTES >> 30} GB. Use a sample of it.")
