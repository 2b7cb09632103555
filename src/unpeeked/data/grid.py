"""From rows of cells, as a text file or a workbook has them, to named columns of text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.text import plural

IsHeader = Callable[[list[str]], bool]
# The header is looked for among this many rows.
LOOK_AHEAD = 200
_MOST_TITLE_ROWS = 30
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def find_header(rows: Sequence[list[str]], is_header: IsHeader) -> tuple[int, list[str]]:
    """The header's place among the first rows, and a remark on any rows above it."""
    filled = {place: sum(map(bool, row)) for place, row in enumerate(rows) if any(row)}
    enough = min(max(filled.values()), usual_width(rows)) / 2
    full = [place for place, count in filled.items() if count > enough] or list(filled)
    header = next((place for place in full[:_MOST_TITLE_ROWS] if is_header(rows[place])), full[0])
    titles = [rows[place] for place in filled if place < header and rows[place][0][:4] != "sep="]
    if not titles:
        return header, []
    start = next(cell for cell in titles[0] if cell)[:40]
    return header, [
        f'it has {plural(len(titles), "row")} above its header, from "{start}", left out'
    ]


def usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(len(row) for row in rows if any(row)).most_common(1)[0][0]


def named_columns(file: Path, names: list[str], body: pa.Table) -> pd.DataFrame:
    """Stripped text, without empty rows and without columns that have no name and no value."""
    columns, is_used = {}, pa.repeat(False, body.num_rows)
    for place, (name, cells) in enumerate(zip(names, body.columns, strict=True), start=1):
        stripped = pc.utf8_trim_whitespace(cells)
        is_filled = pc.not_equal(stripped, "")
        is_used = pc.or_(is_used, is_filled)
        if name in columns:
            raise UnpeekedError(f'{file} has two columns called "{name}". Rename one.')
        if name or pc.any(is_filled).as_py():
            columns[name or f"column {place}"] = stripped
    if not pc.any(is_used).as_py():
        raise UnpeekedError(f"{file} has a header and no rows. Check that it was saved whole.")
    table = pa.table(columns).filter(is_used)
    _refuse_stray_rows(file, table)
    return table.to_pandas(types_mapper={pa.string(): pd.StringDtype("pyarrow")}.get)


def _refuse_stray_rows(file: Path, table: pa.Table) -> None:
    first = next(cell for column in table.columns if (cell := column[-1].as_py()))
    if _TOTAL.fullmatch(first) and sum(_count(column, first) for column in table.columns) == 1:
        raise UnpeekedError(f'{file} ends in a row of totals ("{first}"). Remove that row.')
    named = [name for name in table.column_names if not name.startswith("column ")]
    is_header = pa.repeat(len(named) > 1, table.num_rows)
    for name in named[:20]:
        is_header = pc.and_(is_header, pc.equal(pc.utf8_ltrim(table[name], "\ufeff"), name))
    if pc.any(is_header).as_py():
        raise UnpeekedError(f"{file} repeats its header among the rows. Remove the repeat.")


def _count(column: pa.ChunkedArray, text: str) -> int:
    return pc.sum(pc.equal(column, text)).as_py()
