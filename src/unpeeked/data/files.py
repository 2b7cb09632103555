"""A user's own table: CSV, TSV, Parquet or ARFF, gzipped or not."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import replacing
from unpeeked.data.arff_file import read_arff
from unpeeked.data.cells import MISSING, Cells
from unpeeked.data.roles import Roles, assign_roles, check_cells
from unpeeked.data.table import Table
from unpeeked.data.textfile import check_size, read_cells


@dataclass(frozen=True)
class DataFile:
    path: Path
    roles: Roles
    decimal: str | None = None

    @property
    def name(self) -> str:
        return self._unzipped.stem

    @property
    def paths(self) -> tuple[str, ...]:
        return (str(self.path),)

    @property
    def _unzipped(self) -> Path:
        return self.path.with_suffix("") if self.path.suffix.lower() == ".gz" else self.path

    def load(self) -> Table:
        suffix = self._unzipped.suffix.lower()
        if suffix not in (".parquet", ".pq", ".arff"):
            return self._delimited()
        frame = read_arff(self.path) if suffix == ".arff" else read_parquet(self.path)
        return assign_roles(frame, self.roles, self.path.name)

    def _delimited(self) -> Table:
        roles, file = self.roles, self.path.name
        text = read_cells(self.path, lambda row: roles.target in row)
        check_cells(text.size, file)
        # These go first, so that a row of units or a footnote cannot change a column's type.
        untargeted = text[roles.check(list(text.columns), file)].isin(MISSING)
        cells = Cells(text[~untargeted], file, self.decimal, "decimal=")
        as_text = {*roles.categorical, *roles.drop, *filter(None, [roles.group])}
        frame = pd.DataFrame({name: cells.typed(name, as_text) for name in text})
        return assign_roles(frame, roles, file, int(untargeted.sum()))


def read_parquet(file: Path) -> pd.DataFrame:
    check_size(file)
    try:
        shape = parquet.read_metadata(file)
        check_cells(shape.num_rows * shape.num_columns, file.name)
        table = parquet.read_table(file)
        fields = (
            f.with_type(pa.float64()) if pa.types.is_decimal(f.type) else f for f in table.schema
        )
        frame = table.cast(pa.schema(fields, table.schema.metadata)).to_pandas(date_as_object=False)
    except (pa.ArrowException, OSError) as problem:
        reason = str(problem).splitlines()[0][:200]
        raise UnpeekedError(f"{file} is not readable Parquet: {reason} Export it again.") from None
    named_index = any(name is not None for name in frame.index.names)
    return frame.reset_index(drop=not named_index).rename(columns=str)


def save_parquet(frame: pd.DataFrame, file: Path) -> None:
    """Parquet takes one type for a column, so a mixed one is stored as text."""
    frame = frame.rename(columns=str)
    texts = {
        name: column.map(str, na_action="ignore")
        for name, column in frame.items()
        if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")
    }
    with replacing(file) as draft:
        frame.assign(**texts).to_parquet(draft, index=False)
