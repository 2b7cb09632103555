"""From cells of text to numbers, dates, booleans and categories. It never guesses silently."""

import re
import unicodedata
import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd

from unpeeked.core.errors import UnpeekedError

MISSING = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "<NA>"})
# Among words these could be words, so they are gaps only among numbers.
_MISSING_NUMBER = frozenset({"None", "none", "na", "-", "--", ".", "\N{EM DASH}", "\N{EN DASH}"})
_PLAIN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[iI]nf(?:inity)?)"
_WITH_POINT = rf"{_PLAIN}|[+-]?[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d*)?"
_WITH_COMMA = _PLAIN.replace(r"\.", ",") + r"|[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"
_CLOCK = r"(?:[T ]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M)? ?(?:Z|UTC|[+-]\d\d:?(?:\d\d)?)?)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_CLOCK}"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]\d{{4}}{_CLOCK}"
_MONTH_NAMED = rf"(?:\d\d?[ -][A-Za-z]{{3,9}}|[A-Za-z]{{3,9}} \d\d?,?)[ -]\d{{4}}{_CLOCK}"


class Cells:
    """The columns of one file, which can tell each other what its decimal mark is."""

    def __init__(self, cells: pd.DataFrame, file: str, decimal: str | None, option: str) -> None:
        """`option` is how the user states the decimal mark, such as `decimal=`."""
        self._cells, self._file, self._decimal, self._option = cells, file, decimal, option

    def typed(self, name: str, as_text: Collection[str] = ()) -> pd.Series:
        """The column as whatever all of its cells are."""
        codes, values = self._distinct(name)
        present = values[~values.isin(MISSING)]
        parsed = None
        if name not in as_text:
            parsed = self._numbers(name, present, required=False)
            if parsed is None:
                parsed = self._dates(name, present)
            if parsed is None and present.str.lower().isin(["true", "false"]).all():
                parsed = present.str.lower().eq("true").astype(object)
        if parsed is None:
            parsed = present.map(lambda text: unicodedata.normalize("NFC", text)).astype(object)
        column = parsed.reindex(values.index).take(codes).reset_index(drop=True).infer_objects()
        whole = column.dtype == float and ((column % 1 == 0) & (column.abs() < 2**53)).all()
        return column.astype("int64") if whole else column

    def numbers(self, name: str) -> np.ndarray:
        codes, values = self._distinct(name)
        parsed = self._numbers(name, values[~values.isin(MISSING)], required=True)
        return np.asarray(pd.Series(parsed).reindex(values.index), dtype=float)[codes]

    def _distinct(self, name: str) -> tuple[np.ndarray, pd.Series]:
        codes, values = pd.factorize(self._cells[name])
        return codes, pd.Series(values, dtype="string[pyarrow]")

    def _numbers(self, name: str, values: pd.Series, required: bool) -> pd.Series | None:
        words = values[~values.isin(_MISSING_NUMBER)]
        if words.empty and len(values) and not required:
            return None
        bare = _bare(words)
        point, comma = (
            bare.str.fullmatch(f"(?:{_WITH_POINT})"),
            bare.str.fullmatch(f"(?:{_WITH_COMMA})"),
        )
        if not point.all() and not comma.all():
            fits = point if point.sum() >= comma.sum() else comma
            # A few words among many numbers are slips; "3+" among 0, 1 and 2 is a category.
            slips = fits.sum() >= 10 and (~fits).sum() <= max(2, 0.02 * len(fits))
            if required or slips or (point | comma).all() or _has_unit(words):
                raise self._not_a_number(name, words[~fits].iloc[0], required)
            return None
        uses_comma = not point.all()
        if point.all() and comma.all() and (unclear := bare[bare.str.contains("[.,]")]).size:
            uses_comma = self._mark(name, unclear.iloc[0]) == ","
        plain = bare.str.replace("." if uses_comma else ",", "", regex=False).str.replace(",", ".")
        numbers = pd.Series(plain.to_numpy(dtype=object).astype(float), words.index)
        return numbers.mask(words.str.endswith("%").astype(bool), numbers / 100)

    def _mark(self, name: str, example: str) -> str:
        """For a column such as 1.234 or 1,234, which reads both ways."""
        if self._decimal:
            return self._decimal
        marks = set()
        for _, column in self._cells.head(2000).items():
            bare = _bare(column)
            point, comma = (bare.str.fullmatch(f"(?:{p})") for p in (_WITH_POINT, _WITH_COMMA))
            if (point | comma | column.isin(MISSING)).all():
                marks |= {"."} if (point & ~comma).any() else set()
                marks |= {","} if (comma & ~point).any() else set()
        if len(marks) == 1:
            return marks.pop()
        if "." in example and self._cells.attrs.get("separator") != ";":
            return "."
        raise UnpeekedError(
            f'In {self._file}, "{example}" in column "{name}" could hold a decimal mark or a '
            f"thousands mark. Say which the file uses: {self._option}point or {self._option}comma."
        )

    def _dates(self, name: str, values: pd.Series) -> pd.Series | None:
        day_first = False
        if values.str.fullmatch(_YEAR_LAST).all():
            fields = values.str.extract(r"(\d+)\D(\d+)").astype(int).max()
            day_first = fields[0] > 12 or "." in values.iloc[0][:3]
            if not day_first and fields[1] <= 12:
                raise UnpeekedError(
                    f'In {self._file}, "{values.iloc[0]}" in column "{name}" could be day or month '
                    "first. Write dates as YYYY-MM-DD, or name the column in categorical= or drop=."
                )
        elif not values.str.fullmatch(f"(?:{_YEAR_FIRST}|{_MONTH_NAMED})").all():
            return None
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(
                values, errors="coerce", format="mixed", dayfirst=day_first, utc=True
            )
        return None if dates.isna().any() else dates.dt.tz_localize(None)

    def _not_a_number(self, name: str, word: str, required: bool) -> UnpeekedError:
        row = self._cells.index[self._cells[name] == word][0] + 1
        fix = "" if required else ", or name the column in categorical= or drop="
        return UnpeekedError(
            f'In {self._file}, column "{name}" holds numbers, but data row '
            f'{row} has "{word[:40]}". '
            f"Write a plain number there or leave it empty{fix}."
        )


def _bare(values: pd.Series) -> pd.Series:
    """Without currency and per cent signs and spaced thousands, and with a plain minus."""
    if values.str.fullmatch(r"[-+0-9.,eE]*").all():
        if not values.str.endswith("-").any():
            return values
    elif not values.head(1000).str.normalize("NFKC").str.contains("[0-9]").any():
        return values
    values = values.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    values = values.str.replace(r"^([-(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1", regex=True)
    values = values.str.replace(r"^\((.+)\)$|^([0-9.,]+)-$", r"-\1\2", regex=True)
    grouped = values.str.fullmatch(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?")  # noqa: RUF001
    return values.mask(grouped, values.str.replace("[ '’]", "", regex=True))  # noqa: RUF001


def _has_unit(words: pd.Series) -> bool:
    """Many different numbers, each with the same unit after it."""
    matches = [re.fullmatch(r"-?[\d.,]+ ?([^\d\s.,]{1,8})", word) for word in words.head(50)]
    return len(matches) > 20 and all(matches) and len({m[1] for m in matches if m}) == 1
