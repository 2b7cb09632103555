"""Reads logs in the two forms that the Orcetra study wrote."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.textfile import read_text

_FLAT_SYSTEMS = ("orcetra", "flaml")
_COLUMNS = (
    *("dataset", "name", "kind", "budget_s", "timestamp", "status"),
    *("system", "score", "wall_s", "model", "iterations"),
)


def read_log(file: Path) -> pd.DataFrame:
    """A row for each system on each line. The logged winner is ignored: scores decide."""
    rows: list[tuple[Any, ...]] = []
    for number, line in enumerate(read_text(file).split("\n"), start=1):
        try:
            rows += _rows(json.loads(line)) if line.strip() else []
        except (ValueError, KeyError, TypeError, AttributeError) as problem:
            cause = f"it lacks {problem}" if isinstance(problem, KeyError) else str(problem)
            raise UnpeekedError(
                f"{file}, line {number}, is not a line of an Orcetra log ({cause}). "
                "Repair or remove it."
            ) from None
    table = pd.DataFrame(rows, columns=list(_COLUMNS))
    # A line that failed as a whole names no systems; it is a failure for all that the file has.
    systems = list(table.system.dropna().unique()) or list(_FLAT_SYSTEMS)
    table["system"] = [systems if name is None else [name] for name in table.system]
    table = table.explode("system", ignore_index=True)
    error = table.score.mask(table.kind == "classification", 1 - table.score)
    return table.assign(error=error, constant_error=np.nan, repeat=0, fold=0, file=file.name)


def _rows(line: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    if line["task_type"] not in ("classification", "regression"):
        raise ValueError(f"its task_type is {line['task_type']!r}")
    common = (
        *(str(line["dataset_id"]), line.get("name", ""), line["task_type"]),
        *(
            _number(line.get("budget_sec")),
            line.get("timestamp", ""),
            line.get("status", "success"),
        ),
    )
    nested = line.get("scores") or {}
    for system, score in nested.items():
        wall_s, model = (line.get(part, {}).get(system) for part in ("times", "models"))
        yield *common, system, _number(score), _number(wall_s), model, np.nan
    flat = [key.removesuffix("_score") for key in line if key.endswith("_score")]
    for system in flat:
        score, wall_s, count = (
            _number(line.get(f"{system}_{p}")) for p in ("score", "time", "iters")
        )
        yield *common, system, score, wall_s, line.get(f"{system}_model"), count
    if not nested and not flat:
        yield *common, None, np.nan, np.nan, None, np.nan


def _number(value: Any) -> float:
    return np.nan if value is None or not np.isfinite(float(value)) else float(value)
