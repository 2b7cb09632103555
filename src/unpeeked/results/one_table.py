"""Compares the systems of a race on one table, from their stored predictions."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from unpeeked.compare.audit import Audit
from unpeeked.compare.duel import Duel
from unpeeked.compare.intervals import Estimate
from unpeeked.compare.row_gate import RowDifference
from unpeeked.compare.rows import OnRows, RowSample, method_of, paired_difference
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.metrics import Array
from unpeeked.core.standards import Standards
from unpeeked.core.text import plural
from unpeeked.data.table import as_numbers
from unpeeked.results.answer_keys import AnswerKey
from unpeeked.results.evidence import Evidence
from unpeeked.results.rows import Row
from unpeeked.store.predictions import LostPredictions

# The spread over rows is much the same on every split, so it is measured on only this many.
SAMPLED_SPLITS = 5
_MOST_FOR_ALL_PAIRS = 12
_NAMING_A_ROW = ["key", "run_id", "metric", "deadline"]
ROWS_NOT_STORED = (
    "There are too few data sets: on a single one the test rows are compared, and these results do "
    "not come with their predictions. Name the folder of an `unpeeked run`. If that is from an "
    "earlier release, or from a replay, run it again with --rerun for each system."
)


class OneTable:
    """`runs` are of one data set, and hold each run once. They come from the `stored` runs."""

    def __init__(
        self, runs: pd.DataFrame, stored: Sequence[Evidence], standards: Standards
    ) -> None:
        self._runs, self._stored, self._standards = runs, stored, standards
        self._errors = runs.pivot(index=["repeat", "fold"], columns="system", values="error")
        self._metric = next(iter(runs.metric.dropna()), "")
        self._on_rows = cache(self._measure)

    def difference(self, system: str, reference: str) -> RowDifference:
        metric = self._metric
        found = RowDifference(system, reference, self._runs.dataset.iloc[0], metric)
        if obstacle := self._obstacle(system) or self._obstacle(reference):
            return replace(found, obstacle=obstacle)
        keys = [stored.answer_key(row) for stored, row in self._rows(system)[:SAMPLED_SPLITS]]
        samples = [row_sample(key, metric) for key in keys]
        method = method_of(samples, len(self._errors))
        try:
            estimate = self._estimate(system, reference, keys, each_once=False)
            if any(len(key.first_of_each_case) < len(key.test) for key in keys):
                fewer = [key.without_repeats() for key in keys]
                estimate = estimate.covering(
                    self._estimate(system, reference, fewer, each_once=True)
                )
                method += ", and covers the interval for which equal rows count once"
        except LostPredictions as lost:
            return replace(found, obstacle=str(lost), is_lost=True)
        found = replace(found, estimate=estimate, method=method)
        if math.isnan(estimate.low):
            obstacle = (
                f"The test {samples[0].unit_name}, or those of the rarer class, are too few for an "
                "interval. Use more data, or a larger test_share."
            )
            return replace(found, obstacle=obstacle)
        return found

    def _estimate(
        self, system: str, reference: str, keys: list[AnswerKey], each_once: bool
    ) -> Estimate:
        mine, theirs = self._on_rows(system, each_once), self._on_rows(reference, each_once)
        samples = [row_sample(key, self._metric) for key in keys]
        test_to_train = float(np.mean([shared_evidence(key) for key in keys]))
        return paired_difference(mine, theirs, samples, test_to_train, self._standards)

    def _obstacle(self, system: str) -> str:
        """A reference that crashed must not wave a worse model through."""
        if failed := int(self._errors[system].isna().sum()):
            return (
                f"{system} has no score in time on {failed} of {plural(len(self._errors), 'split')}"
                ", so the rows cannot be compared. Mend that, and run it again."
            )
        rows = self._rows(system)
        return "" if rows and all(row.record.predictions for _, row in rows) else ROWS_NOT_STORED

    def _rows(self, system: str) -> list[tuple[Evidence, Row]]:
        """In the order of the splits. There are none unless every one is found."""
        runs = self._runs[self._runs.system == system].set_index(["repeat", "fold"])
        runs = runs.reindex(index=self._errors.index, columns=_NAMING_A_ROW)
        names = list(runs.itertuples(index=False, name=None))
        return [self._index[name] for name in names] if set(names) <= set(self._index) else []

    @cached_property
    def _index(self) -> dict[tuple[str, ...], tuple[Evidence, Row]]:
        return {_name_of(row): (stored, row) for stored in self._stored for row in stored.rows}

    def _measure(self, system: str, each_once: bool) -> OnRows:
        errors: list[float] = []
        leaving_out: list[Array] = []
        for (stored, row), stated in zip(self._rows(system), self._errors[system], strict=True):
            key = stored.answer_key(row)
            guess = stored.predictions(row).for_metric(key.metric(self._metric))
            # The runs may have come from a file.
            if guess is None or not math.isclose(self._error(key, guess), stated, abs_tol=1e-12):
                raise UnpeekedError(
                    f"The score of {system} is not that of its predictions in "
                    f"{stored.records_folder}. Check the run with `unpeeked verify`."
                )
            if each_once:
                key, guess = key.without_repeats(), guess[key.first_of_each_case]
            errors.append(self._error(key, guess) if each_once else stated)
            if len(leaving_out) < SAMPLED_SPLITS:
                leaving_out.append(row_sample(key, self._metric).errors_leaving_out(guess))
        return OnRows(np.array(errors), leaving_out)

    def _error(self, key: AnswerKey, guess: Array) -> float:
        metric = key.metric(self._metric)
        return metric.error(metric.compute(key.truth, guess))


def _name_of(row: Row) -> tuple[str, ...]:
    return row.label.key, row.record.provenance.run_id, row.metric, row.label.protocol.deadline


def row_sample(key: AnswerKey, metric: str) -> RowSample:
    table = key.table
    groups, times = (
        None if column is None else as_numbers(column)[key.test]
        for column in (table.groups, table.times)
    )
    return RowSample.of(key.truth, key.metric(metric), groups, times)


def shared_evidence(key: AnswerKey) -> float:
    """Where rows are repeated, a split tests a larger share of the cases than of the rows."""
    share_of_cases = len(np.unique(key.cases[key.test])) / (key.cases.max() + 1)
    return float(max(len(key.test) / len(key.train), share_of_cases))


def duel_on_rows(duel: Duel, stored: Sequence[Evidence]) -> RowDifference:
    table = OneTable(duel.runs, stored, duel.board.standards)
    return table.difference(duel.system, duel.reference)


def with_row_pairs(audit: Audit, stored: Sequence[Evidence], standards: Standards) -> Audit:
    """On one table, adds an interval for every pair of a few systems, or for the leader's pairs."""
    ranking = list(audit.systems.system)
    if audit.n_datasets > 1 or len(ranking) < 2:
        return audit
    table = OneTable(audit.compared_runs, stored, standards)
    pairs = list(combinations(ranking, 2))
    if len(ranking) > _MOST_FOR_ALL_PAIRS:
        pairs = pairs[: len(ranking) - 1]
    differences = [table.difference(*pair) for pair in pairs]
    if all(own.obstacle == ROWS_NOT_STORED for own in differences):
        return audit
    lost = dict.fromkeys(own.obstacle for own in differences if own.is_lost)
    return replace(audit, row_pairs=differences, notes=[*audit.notes, *lost])
