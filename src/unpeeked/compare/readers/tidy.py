"""Any result file as one tidy table of runs."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from unpeeked.compare.readers.orcetra_logs import read_log
from unpeeked.compare.runs import runs_table
from unpeeked.core.csv_output import unescape_formula
from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.labels import label_text
from unpeeked.data.cells import MISSING, Cells
from unpeeked.data.files import read_parquet
from unpeeked.data.textfile import check_size, read_cells, read_text

# Each role's usual column names, best first. They cover AMLB, bencheval and our own results.
ROLES = {
    "dataset": ("dataset", "data_set", "task", "data", "table", "dataset_name", "dataset_id"),
    "system": ("system", "framework", "method", "model", "algorithm", "tool"),
    "score": ("score", "result", "metric_error", "error", "loss", "value"),
    "metric": ("metric",),
    "repeat": ("repeat", "repetition"),
    "fold": ("fold", "split", "seed"),
    "wall_s": (
        *("wall_s", "training_duration", "duration", "time_train_s", "time_s", "time"),
        *("seconds", "wall_time", "runtime", "elapsed"),
    ),
    "budget_s": ("budget_s", "budget_sec", "budget", "time_limit"),
    "status": ("status",),
    "message": ("message", "info"),
    "timestamp": ("timestamp", "utc", "started_at"),
    "version": ("version", "commit"),
    "selection": ("selection_rows", "selection"),
    **{name: (name,) for name in ("run_id", "machine", "cores", "guarantees", "deadline")},
    **{name: (name,) for name in ("protocol", "grace_s", "constant_score", "constraint")},
    "superseded": ("superseded",),
}
_NUMERIC = ("score", "wall_s", "budget_s", "grace_s", "constant_score", "superseded")
_HIGHER = r"(balanced_)?acc(uracy)?|balacc|(roc_)?auc|auroc|r2|f1|f2|f05|precision|recall|mcc|kappa"
_LOWER = r"(log_?)?loss|r?mse|mae|r?msle|mape|brier|(metric_)?error(_rate)?"
_FAILED = r"error|fail(ed|ure)?|crash(ed)?|time_?out|killed|oom"
COLUMNS = (*ROLES, "error", "constant_error", "file")


@dataclass(frozen=True)
class Reading:
    """What a file cannot say about itself."""

    columns: Mapping[str, str] = field(default_factory=dict)
    higher_is_better: bool | None = None
    decimal: str | None = None


def read_runs(files: Sequence[Path | pd.DataFrame], reading: Reading) -> pd.DataFrame:
    """`error` is lower for better and empty for a failure. What a file lacks is empty."""
    if unknown := set(reading.columns) - set(ROLES):
        raise UnpeekedError(f'--columns has no role "{min(unknown)}". {hint(min(unknown), ROLES)}')
    tables = [_read(file, reading) for file in files]
    runs = pd.concat([table.dropna(axis=1, how="all") for table in tables], ignore_index=True)
    runs = runs.reindex(columns=list(COLUMNS))
    runs = runs.assign(**_errors(runs, reading))
    return runs_table(runs.rename(columns={"selection": "selection_rows"}))


def _read(source: Path | pd.DataFrame, reading: Reading) -> pd.DataFrame:
    if not isinstance(source, Path):
        return _from_frame(source, Path("the data frame"), reading)
    file = source / "results.csv" if source.is_dir() else source
    check_size(file)
    if file.suffix.lower() in (".parquet", ".pq"):
        return _from_frame(read_parquet(file), file, reading)
    if ".json" in file.name.lower():
        if '"sha256"' in read_text(file).partition("\n")[0]:
            raise UnpeekedError(f"{file} holds a run's records. Audit its results.csv instead.")
        if (log := read_log(file)).empty:
            raise UnpeekedError(f"{file} is empty. Check that it was saved whole.")
        return log.assign(metric=log.kind.map({"classification": "accuracy", "regression": "mse"}))
    names = {*ROLES["system"], _plain(reading.columns.get("system", "system"))}
    return _tidy(read_cells(file, lambda row: bool(names & set(map(_plain, row)))), file, reading)


def _from_frame(frame: pd.DataFrame, file: Path, reading: Reading) -> pd.DataFrame:
    texts = (
        frame.rename(columns=str).reset_index(drop=True).astype(object).map(str, na_action="ignore")
    )
    cells = texts.astype("string[pyarrow]").fillna("")
    return _tidy(cells, file, Reading(reading.columns, reading.higher_is_better, "."))


def _tidy(text: pd.DataFrame, file: Path, reading: Reading) -> pd.DataFrame:
    found = _find_columns(list(text.columns), file, reading)
    cells = Cells(text, file.name, reading.decimal, "--decimal ")
    runs = pd.DataFrame(
        {
            role: cells.numbers(name) if role in _NUMERIC else _words(text[name], role)
            for role, name in found.items()
        }
    ).reindex(columns=list(ROLES))
    for role in ("dataset", "system"):
        if (gaps := runs[role].isna()).any():
            raise UnpeekedError(
                f"In {file}, data row {gaps.argmax() + 1} has no "
                f'"{found[role]}". Fill or remove it.'
            )
    for role in ("wall_s", "budget_s"):
        if (odd := (runs[role] < 0) | np.isinf(runs[role])).any():
            raise UnpeekedError(
                f"In {file}, data row {odd.argmax() + 1} has an impossible "
                f'"{found[role]}". Correct it.'
            )
    failed = ~np.isfinite(runs.score) | _each(
        runs.status, lambda s: bool(re.fullmatch(_FAILED, s.lower()))
    )
    runs["score"] = runs.score.mask(failed)
    plain = {_plain(name): name for name in text}
    if "metric" not in found and {"framework", "result", "auc"} <= set(plain):
        # AMLB in 2019: the result is the AUC where there is one, and otherwise the log loss.
        binary = pd.Series(np.isfinite(cells.numbers(plain["auc"])))
        runs["metric"] = np.where(binary.groupby(runs.dataset).transform("any"), "auc", "logloss")
    elif "metric" not in found:
        runs["metric"] = _plain(found["score"])
    if "constraint" in found and "budget_s" not in found:
        runs["budget_s"] = runs.constraint.map(
            {c: _seconds(c) for c in runs.constraint.dropna().unique()}
        )
    runs = runs.fillna({"repeat": "0", "fold": "0"})
    return runs.assign(file=file.name)


def _find_columns(names: list[str], file: Path, reading: Reading) -> dict[str, str]:
    plain = {_plain(name): name for name in reversed(names)}
    found = {}
    for role, usual in ROLES.items():
        if role in reading.columns and reading.columns[role] not in names:
            wrong = reading.columns[role]
            raise UnpeekedError(f'{file} has no column "{wrong}". {hint(wrong, names)}')
        free = (plain[n] for n in usual if n in plain and plain[n] not in reading.columns.values())
        if name := reading.columns.get(role) or next(free, None):
            found[role] = name
    metrics = [name for key, name in plain.items() if re.fullmatch(f"{_HIGHER}|{_LOWER}", key)]
    # Beside a column that is named for its metric, `error` holds messages.
    if others := [name for name in metrics if _plain(name) != "error"]:
        vague = "score" not in found or (
            _plain(found["score"]) == "error" and "score" not in reading.columns
        )
        found |= {"score": others[0]} if vague and len(others) == 1 else {}
    for role in ("dataset", "system", "score"):
        if role not in found:
            raise UnpeekedError(
                f"{file} has no one column for the {role}. Name it with --columns {role}=NAME. "
                f"{hint('', names)}"
            )
    return found


def _errors(runs: pd.DataFrame, reading: Reading) -> dict[str, pd.Series]:
    """The distance from a perfect score, as far as the metric's name and range tell."""
    metric = runs.metric.map({name: _plain(name) for name in runs.metric.dropna().unique()})
    metric = metric.astype(object).where(metric.notna(), "")
    negated = _each(metric, lambda name: name.startswith("neg_"))
    higher = negated | _each(metric, lambda name: bool(re.fullmatch(_HIGHER, name)))
    unknown = ~higher & ~_each(metric, lambda name: bool(re.fullmatch(_LOWER, name)))
    if reading.higher_is_better is not None:
        higher = pd.Series(reading.higher_is_better, runs.index)
    elif (unsure := unknown & runs.score.notna()).any():
        raise UnpeekedError(
            f"{runs.file[unsure].iloc[0]} does not say which way "
            f'"{metric[unsure].iloc[0]}" is better. '
            "Add --higher-is-better or --lower-is-better."
        )
    top = runs.score.groupby(metric).transform("max")
    own_top = runs.score.groupby([metric, runs.system, runs.file]).transform("max")
    if (mixed := higher & ~unknown & (top > 1.001) & (own_top > 0) & (own_top <= 1)).any():
        raise UnpeekedError(
            f"The {metric[mixed].iloc[0]} of {runs.system[mixed].iloc[0]} is a fraction, and "
            f"others are per cents up to {top[mixed].iloc[0]:g}. Put them on one scale."
        )
    perfect = np.select(
        [negated | (unknown & (top <= 0)), top <= 1.001, top <= 100], [0, 1, 100], 0
    )
    scores = {"error": runs.score, "constant_error": runs.constant_score}
    return {name: score.mask(higher, perfect - score) for name, score in scores.items()}


def _words(column: pd.Series, role: str) -> pd.Series:
    """Converted once for each distinct value, and a data set called NA keeps its name."""
    codes, values = pd.factorize(column)
    absent = {""} if role in ("dataset", "system") else MISSING
    spell = label_text if role in ("dataset", "repeat", "fold") else str
    texts = (unicodedata.normalize("NFC", value) for value in values)
    words = [np.nan if text in absent else spell(unescape_formula(text)) for text in texts]
    return pd.Series(np.array(words, dtype=object)[codes])


def _each(column: pd.Series, holds: Callable[[str], bool]) -> pd.Series:
    return column.isin([value for value in column.dropna().unique() if holds(value)])


def _seconds(constraint: str) -> float:
    """AMLB names its constraints like 1h8c or 10m4c."""
    match = re.search(r"(?<![a-z_\d])(\d+)([hm])(?![a-z])|(?<=c)(\d+)([hm])\b", constraint)
    if match is None:
        return np.nan
    return int(match[1] or match[3]) * {"h": 3600.0, "m": 60.0}[match[2] or match[4]]


def _plain(name: str) -> str:
    """`Wall (s)`, `wallS` and `wall_s` are one name."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
