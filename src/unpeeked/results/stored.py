"""A finished run, opened from its folder. It needs none of the systems, and fits nothing."""

import csv
import json
import os
from contextlib import chdir
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from unpeeked.core.csv_output import unescape_formula
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice, write_json
from unpeeked.core.standards import Standards
from unpeeked.core.validation import validated
from unpeeked.data.table import InMemory, Source
from unpeeked.results.answer_keys import AnswerKey, AnswerKeys
from unpeeked.results.replay import stopped_at
from unpeeked.results.rows import Planned
from unpeeked.run.config import Config
from unpeeked.run.datasets import find_sources
from unpeeked.store.looking_up import records_folder
from unpeeked.store.predictions import Predictions, load_predictions
from unpeeked.store.record import Record
from unpeeked.store.records import read_records

FORMAT = 1
ABOUT, RESULTS = "run.json", "results.csv"


def describe_run(out: Path, config: Config, base: Path, rescored: bool = False) -> None:
    """Writes what is needed to find the tables again. The paths in `config` start from `base`."""
    about = {
        "format": FORMAT,
        # As a relative path, so that a project can be moved whole.
        "base": os.path.relpath(base.resolve(), out.resolve()),
        "rescored": rescored,
        "config": config.model_dump(mode="json"),
    }
    write_json(out / ABOUT, about)


@dataclass(frozen=True)
class Row:
    """A row of results.csv with its record. `predictions` is a hash, or empty."""

    planned: Planned
    record: Record
    superseded: int
    predictions: str
    # After a replay or under another metric, this is not the record's.
    score: float | None


class StoredRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().absolute()
        if not (self.folder / RESULTS).is_file():
            raise UnpeekedError(f"{folder} has no {RESULTS}. Name the out= folder of a run.")
        self._keys = AnswerKeys(self._source)

    @property
    def is_described(self) -> bool:
        """A run of the first release left no run.json, and no predictions."""
        return (self.folder / ABOUT).is_file()

    @property
    def is_rescored(self) -> bool:
        return self.is_described and bool(self._about["rescored"])

    @property
    def base(self) -> Path:
        return (self.folder.resolve() / self._about["base"]).resolve()

    @cached_property
    def config(self) -> Config:
        return validated(Config, self._about["config"])

    @property
    def standards(self) -> Standards:
        return self.config.analysis if self.is_described else Standards()

    @cached_property
    def records_folder(self) -> Path:
        if self.is_described:
            named = self.base / self.config.records_folder()
            # A folder that was copied with its records must use those, and not the original's.
            if self.is_rescored or self.config.records:
                return named
        return records_folder(self.folder)

    @cached_property
    def rows(self) -> list[Row]:
        records = read_records(self.records_folder, notice)
        stored = {(record.key, record.provenance.run_id): record for record in records}
        file = self.folder / RESULTS
        with file.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
            try:
                first, *rest = (_row(cells, stored) for cells in csv.DictReader(lines))
                return [first, *rest]
            except (KeyError, ValueError, TypeError, AttributeError, csv.Error):
                raise UnpeekedError(
                    f"{file} does not match the records in {self.records_folder}. Restore both, or "
                    "repeat the run's command, which writes it again."
                ) from None

    def answer_key(self, row: Row) -> AnswerKey:
        return self._keys.of(row.planned.dataset, row.record)

    def predictions(self, row: Row) -> Predictions:
        if not row.predictions or row.predictions != row.record.predictions:
            raise UnpeekedError(
                f"The predictions of {row.planned.system} on {row.planned.dataset} are not stored: "
                "they are from an earlier release, or from before a replayed deadline. Run that "
                f"system again with --rerun {row.planned.system}."
            )
        return load_predictions(self.records_folder, row.predictions)

    @cached_property
    def _about(self) -> dict[str, Any]:
        file = self.folder / ABOUT
        try:
            about = json.loads(file.read_bytes())
            if about["format"] > FORMAT:
                raise UnpeekedError(f"{file} has format {about['format']}. Upgrade unpeeked.")
            return {name: about[name] for name in ("base", "rescored", "config")}
        except (OSError, ValueError, KeyError, TypeError):
            raise UnpeekedError(
                f"{file} is missing or damaged, so the run's tables cannot be found. Repeat the "
                "run's command, which writes it again and refits nothing."
            ) from None

    def _source(self, dataset: str) -> Source:
        advice = f"{self.folder / ABOUT} says where the run's tables are."
        try:
            with chdir(self.base):
                sources = {source.name: source for source in find_sources(self.config)}
                if dataset not in sources:
                    raise UnpeekedError(f"The table {dataset} is no longer there.")
                return InMemory(dataset, sources[dataset].load())
        except (UnpeekedError, OSError) as problem:
            raise UnpeekedError(f"{problem} {advice}") from None


def _row(cells: dict[str, str], stored: dict[tuple[str, str], Record]) -> Row:
    at_s = float(cells["replayed_at_s"]) if cells.get("replayed_at_s") else None
    values: dict[str, Any] = {"replayed_at_s": at_s}
    for field in fields(Planned):
        if field.name not in values:
            convert: Any = unescape_formula if field.type is str else field.type
            values[field.name] = convert(cells[field.name])
    record = stopped_at(stored[cells["key"], cells["run_id"]], at_s)
    superseded, predictions = int(cells["superseded"]), cells.get("predictions", "")
    score = float(cells["score"]) if cells["score"] else None
    return Row(Planned(**values), record, superseded, predictions, score)
