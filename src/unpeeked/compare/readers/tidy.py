"""Tidy files: one row for each run, under any usual column names."""

import pandas as pd

from unpeeked.compare.formats import plain_name
from unpeeked.compare.readers.amlb import constraint_seconds
from unpeeked.compare.readers.metric_names import Family, known_metric
from unpeeked.compare.readers.reading import Reading, Scores
from unpeeked.compare.readers.sheet import ROLES, Sheet
from unpeeked.core.errors import UnpeekedError
from unpeeked.data.dates import look_like_dates

_NO_MESSAGE = ("none", "false", "no", "ok", "-", "0")
_OTHER_NAMES = {"dataset": (*ROLES["dataset"], "task_id", "task_name"), "system": ROLES["system"]}


def read_tidy(sheet: Sheet, reading: Reading) -> Scores:
    columns = sheet.find_columns(reading.columns)
    if "score" not in reading.columns:
        columns = _with_score_column(sheet, columns)
    if "wall_s" not in reading.columns and _holds_dates(sheet, columns.get("wall_s")):
        columns.setdefault("timestamp", columns.pop("wall_s"))
    rows = sheet.rows(columns)
    rows["metric"] = _metrics(sheet, rows, columns, reading)
    if "constraint" in rows and "budget_s" not in rows:
        rows["budget_s"] = constraint_seconds(rows.constraint)
    if "status" not in reading.columns:
        for column, failed in _other_signs_of_failure(sheet, columns).items():
            rows["score"] = rows.score.mask(failed)
            columns["status" if "status" not in columns else f"status in {column}"] = column
    _refuse_a_coarse_name(sheet, rows, columns, reading)
    return Scores("a tidy table", columns, rows)


def _with_score_column(sheet: Sheet, columns: dict[str, str]) -> dict[str, str]:
    """A column that is named for its metric holds the score, if no other one does."""
    # Beside such a column, one that is called `error` holds messages.
    if "score" in columns and plain_name(columns["score"]) != "error":
        return columns
    metrics = {
        column: known
        for column in sheet.columns
        if column not in columns.values() and (known := known_metric(column))
    }
    unqualified = [column for column, known in metrics.items() if not known.qualified]
    candidates = unqualified or [c for c in metrics if "score" not in columns]
    return columns | {"score": candidates[0]} if len(candidates) == 1 else columns


def _holds_dates(sheet: Sheet, column: str | None) -> bool:
    return column is not None and look_like_dates(sheet.words(column).dropna().head(100))


def _metrics(
    sheet: Sheet, rows: pd.DataFrame, columns: dict[str, str], reading: Reading
) -> pd.Series | str:
    by_header = known_metric(columns["score"])
    if "metric" not in columns:
        return reading.metric or plain_name(columns["score"])
    if by_header is None:
        return rows.metric.fillna(reading.metric) if reading.metric else rows.metric
    # Both the header and a column name a metric. The column may only say what was optimised.
    for name in rows.metric[rows.score.notna()].dropna().unique():
        by_row = known_metric(name)
        if by_row and by_row.higher_is_better != by_header.higher_is_better:
            raise UnpeekedError(
                f'In {sheet.name}, the scores are under "{columns["score"]}", but a row says that '
                f'its metric is "{name}". If the header is right, add --columns metric= to ignore '
                'that column. If the row is, rename the header to "score".'
            )
    if by_header.family is Family.SOME_LOSS:
        own = {n: n if known_metric(n) else f"{n} error" for n in rows.metric.dropna().unique()}
        return rows.metric.map(own).fillna(plain_name(columns["score"]))
    return plain_name(columns["score"])


def _other_signs_of_failure(sheet: Sheet, columns: dict[str, str]) -> dict[str, pd.Series]:
    """Columns such as `success` or `exception`, and for each the rows that it marks as failed."""
    signs = {}
    if column := sheet.first("success", "succeeded", "ok"):
        signs[column] = sheet.cells.text[column].str.lower().isin(["false", "no", "0"])
    if column := sheet.first("failed", "crashed"):
        signs[column] = sheet.flags(column)
    column = sheet.first("error", "exception", "error_message", "traceback")
    if column and column not in columns.values():
        words = sheet.words(column).fillna("").astype(str)
        # A number there is an error rate, and no message.
        signs[column] = words.str.contains("[A-Za-z]{2}") & ~words.str.lower().isin(_NO_MESSAGE)
    return signs


def _refuse_a_coarse_name(
    sheet: Sheet, rows: pd.DataFrame, columns: dict[str, str], reading: Reading
) -> None:
    """Runs must not pass for duplicates because, say, `task` holds only the kind of problem."""
    identity = rows.filter(["dataset", "system", "repeat", "fold", "seed", "budget_s", "protocol"])
    for role, names in _OTHER_NAMES.items():
        others = [sheet.first(name) for name in names if role not in reading.columns]
        for other in (column for column in others if column and column not in columns.values()):
            told_apart = identity.assign(other=sheet.words(other, is_name=True))
            if told_apart.duplicated().sum() < identity.duplicated().sum():
                raise UnpeekedError(
                    f'In {sheet.name}, rows with the same "{columns[role]}" differ in "{other}". '
                    f"Say which of the two names the {role}, with --columns {role}=NAME."
                )
