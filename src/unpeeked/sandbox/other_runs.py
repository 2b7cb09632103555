"""Finds what earlier runs and searches left inside the folders that a job is shown."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

# These hold scores, predictions or a copy of a table.
_OUTPUTS = (
    "results.csv",
    "side_results.csv",
    "candidates.csv",
    "hand_ins.csv",
    "run.json",
    "locks",
    "report.html",
    "verdict.json",
    "data.parquet",
    "graded",
    "nodes",
)


def outputs_of_runs(folders: Iterable[str]) -> list[str]:
    return sorted({path for folder in folders for path in _outputs_below(folder)})


def _outputs_below(top: str) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name not in (".git", "__pycache__")]
        journals = [name for name in names if _is_journal(Path(folder, name))]
        # The folder of journals itself may be what was exposed, or hold other things.
        only_journals = all(name in journals or name.startswith(".") for name in names)
        predictions = [name for name in inner if journals and name == "predictions"]
        if journals and only_journals and inner == predictions and folder != top:
            yield folder
        else:
            yield from (os.path.join(folder, name) for name in (*journals, *predictions))
        if "report.html" in names or _has_journals_below(folder):
            yield from (os.path.join(folder, name) for name in (*names, *inner) if name in _OUTPUTS)


def _has_journals_below(folder: str) -> bool:
    places = (Path(folder, name) for name in ("records", "ledger"))
    return any(_is_journal(file) for place in places for file in place.glob("*.jsonl"))


def _is_journal(file: Path) -> bool:
    if file.suffix != ".jsonl" or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as content:
        return content.read(10) == b'{"format":'
