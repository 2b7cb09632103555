"""The rows of a run, with their stored predictions and the true values."""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Self

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.table import Source
from unpeeked.results.answer_keys import AnswerKey, AnswerKeys
from unpeeked.results.rows import Row
from unpeeked.store.predictions import Predictions, load_predictions


class Evidence(ABC):
    """Nothing is read until it is asked for."""

    @cached_property
    def rows(self) -> list[Row]:
        return self._read_rows()

    @property
    @abstractmethod
    def records_folder(self) -> Path: ...

    @abstractmethod
    def _read_rows(self) -> list[Row]: ...

    @abstractmethod
    def _source(self, dataset: str) -> Source: ...

    def with_rows(self, rows: list[Row]) -> Self:
        """The same run, after a replay or under another metric."""
        changed = copy(self)
        changed.rows = rows
        return changed

    def answer_key(self, row: Row) -> AnswerKey:
        return self._keys.of(row.label.dataset, row.record)

    def predictions(self, row: Row) -> Predictions:
        if not row.record.predictions:
            raise UnpeekedError(
                f"The predictions of {row.label.system} on {row.label.dataset} are not stored: "
                "they are from an earlier release, or from before a replayed deadline. Run that "
                f"system again with --rerun {row.label.system}."
            )
        return load_predictions(self.records_folder, row.record.predictions)

    @cached_property
    def _keys(self) -> AnswerKeys:
        return AnswerKeys(self._source)
