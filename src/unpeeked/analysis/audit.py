"""The audit of one comparison: the five checks, and the paper's own analysis."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.analysis.board import Board, make_board
from unpeeked.analysis.checks import Answer, Check, five_checks
from unpeeked.analysis.clock import clock
from unpeeked.analysis.paired import paired_tests
from unpeeked.analysis.standings import standings
from unpeeked.errors import UnpeekedError
from unpeeked.labels import look_alikes
from unpeeked.protocol import Deadline
from unpeeked.standards import Standards
from unpeeked.wording import several

RUN = ["dataset", "repeat", "fold", "system"]
_MOST_FOR_ALL_PAIRS, _MOST_CELLS = 8, 50_000_000


@dataclass(frozen=True)
class Audit:
    """`systems` is in order of mean rank, and `datasets` has the mean scores and the winner."""

    n_datasets: int
    verdict: str
    checks: list[Check]
    systems: pd.DataFrame
    pairs: pd.DataFrame
    datasets: pd.DataFrame
    runs: pd.DataFrame
    ranking_survives: bool | None
    notes: list[str]

    @property
    def failed(self) -> bool:
        return any(check.answer is Answer.FAIL for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        systems = self.systems.set_index("system")
        return {
            "n_datasets": self.n_datasets,
            "verdict": self.verdict,
            "checks": {
                c.name: {"answer": str(c.answer), "evidence": c.evidence} for c in self.checks
            },
            "systems": dict(zip(systems.index, _records(systems), strict=True)),
            "pairs": _records(self.pairs),
            "ranking": list(self.systems.system),
            "ranking_survives": self.ranking_survives,
            "notes": self.notes,
        }


def counted_runs(runs: pd.DataFrame, keep: str) -> tuple[pd.DataFrame, pd.Series]:
    """One row for each run, the `first` or the `last` in time, and each system's duplicates."""
    own_budgets = runs.groupby(RUN, sort=False).budget_s.transform("nunique") > 1
    if own_budgets.any():
        # The same table at another budget is another comparison, and no duplicate.
        again = runs.dataset.isin(runs.dataset[own_budgets])
        runs = runs.assign(
            dataset=runs.dataset.mask(again, runs.dataset + runs.budget_s.map(" at {:g} s".format))
        )
    runs = runs.assign(repeat=runs.repeat.astype(str), fold=runs.fold.astype(str))
    repeated = runs.duplicated(RUN, keep=False)
    stamps = runs.timestamp[repeated].astype(object).fillna("")
    in_order = runs[repeated].loc[stamps.sort_values(kind="stable").index]
    extra = in_order[in_order.duplicated(RUN, keep=keep)]
    return runs.drop(index=extra.index), extra.system.value_counts()


def with_lateness(runs: pd.DataFrame, grace_s: float | None) -> pd.DataFrame:
    """A referee's kill takes a moment, which is not the contestant's overrun."""
    own = runs.grace_s.fillna(0)
    enforced = (runs.deadline == Deadline.EXTERNAL) & runs.grace_s.notna()
    counted = runs.wall_s.mask(enforced, np.minimum(runs.wall_s, runs.budget_s + own))
    grace = own if grace_s is None else grace_s
    return runs.assign(grace_s=grace, late=counted > runs.budget_s + grace)


def audit_runs(
    runs: pd.DataFrame, standards: Standards, grace_s: float | None = None, keep: str = "first"
) -> Audit:
    runs, duplicates = counted_runs(runs, keep)
    runs = with_lateness(runs, grace_s)
    splits = len(runs.drop_duplicates(RUN[:-1]))
    if splits * runs.system.nunique() > _MOST_CELLS:
        raise UnpeekedError(
            f"{runs.system.nunique()} systems hardly share any of {splits} splits. Check which "
            "columns name the data set, the fold and the system (--columns)."
        )
    board = make_board(runs, standards.tie_tolerance)
    strict = make_board(runs.assign(error=runs.error.mask(runs.late)), standards.tie_tolerance)
    by_system = runs.groupby("system")
    systems = (
        standings(board, standards)
        .rename(columns={"failures": "datasets_failed"})
        .merge(clock(runs, ["system"]))
        .set_index("system")
        .assign(
            failures=by_system.size() - by_system.error.count(),
            missing=splits - by_system.size(),
            duplicates=duplicates.reindex(board.systems, fill_value=0),
            late=by_system.late.sum(),
            wins_if_late_loses=strict.wins().sum(),
            mean_rank_if_late_loses=strict.ranks().mean(),
        )
        .sort_values(["mean_rank", "wins"], ascending=[True, False], kind="stable")
        .reset_index()
    )
    known = (runs.wall_s.notna() & runs.budget_s.notna()).groupby(runs.system).any()
    for count in ("over_budget", "over_budget_share", "doubled", "doubled_share", "late"):
        systems[count] = systems[count].astype(object).where(systems.system.map(known), None)
    timed = known.any()
    names = list(systems.system)
    few = len(names) <= _MOST_FOR_ALL_PAIRS
    pairs = list(combinations(names, 2)) if few else [(names[0], rival) for rival in names[1:]]
    tests = paired_tests(board, pairs, standards) if pairs else pd.DataFrame()
    ranks = systems[["mean_rank", "mean_rank_if_late_loses"]].round(9).rank()
    survives = bool((ranks.iloc[:, 0] == ranks.iloc[:, 1]).all()) if timed else None
    checks = five_checks(runs, systems)
    verdict = " ".join(_verdict(systems, tests, checks, survives, splits))
    notes = list(_notes(runs, systems, keep, few))
    return Audit(
        len(board), verdict, checks, systems, tests, _by_dataset(runs, board), runs, survives, notes
    )


def _by_dataset(runs: pd.DataFrame, board: Board) -> pd.DataFrame:
    scores = runs.groupby(["dataset", "system"]).score.agg(["mean", "std", "count"]).unstack()
    about = {"metric": runs.groupby("dataset").metric.first(), "winner": board.winners()}
    return pd.concat([pd.concat({"about": pd.DataFrame(about)}, axis=1), scores], axis=1)


def _verdict(
    systems: pd.DataFrame,
    tests: pd.DataFrame,
    checks: list[Check],
    survives: bool | None,
    splits: int,
) -> Iterator[str]:
    lead, count = systems.iloc[0], int(systems.datasets.iloc[0])
    level = list(systems[np.isclose(systems.mean_rank, lead.mean_rank)].system)
    if (systems.datasets_failed == count).all():
        yield "No run has a score."
    elif len(systems) == 1:
        yield f"Only {lead.system} ran, so there is nothing to compare."
    elif count == 1:
        who = f"{lead.system} has" if len(level) == 1 else f"{' and '.join(level[:5])} share"
        yield f"{who} the best {'mean ' if splits > 1 else ''}score on this one data set."
        if splits > 1:
            yield (
                f"Its {splits} splits share rows, so they show spread and are "
                "no independent evidence."
            )
        else:
            yield (
                "One split gives no measure of chance; more repeats or folds would show the spread."
            )
        yield "No test is possible, and nothing follows for other data sets."
    else:
        shared = " (shared)" if len(level) > 1 else ""
        yield (
            f"{lead.system} has the best mean rank{shared} and wins "
            f"{lead.wins} of {count} data sets."
        )
        own = tests[tests.system == lead.system]
        beaten = own.significant & (own.rank_biserial > 0)
        if beaten.any():
            yield f"It is significantly better than {_listed(own.rival[beaten])}."
        if not beaten.all():
            least = own.detectable_advantage[~beaten].max()
            yield f"It is not shown to be better than {_listed(own.rival[~beaten])};"
            yield (
                "these data sets are too few, or too alike, for the test to find a difference."
                if np.isnan(least)
                else f"this sample could have shown a difference in error of {least:.0%}."
            )
    if 0 < len(scoreless := systems.system[systems.datasets_failed == count]) < len(systems):
        yield f"Every data set is lost to failed or missing runs for {_listed(scoreless)}."
    if failed := [check.name for check in checks if check.answer is Answer.FAIL]:
        yield f"The comparison fails {len(failed)} of five checks: {', '.join(failed)}."
    if survives is False:
        yield "The ranking changes when overruns count as losses."


def _notes(runs: pd.DataFrame, systems: pd.DataFrame, keep: str, all_pairs: bool) -> Iterator[str]:
    if mixed := int((runs.groupby("dataset").machine.nunique() > 1).sum()):
        yield f"On {several(mixed, 'data set')} the compared runs were made on different hardware."
    if systems.duplicates.sum():
        yield f"Of duplicate runs the {keep} counts; --supersede changes that."
    if not all_pairs:
        yield "With this many systems, only the leader is tested against each of the others."
    for role in ("system", "dataset"):
        if alike := look_alikes(runs[role].unique()):
            yield (
                f'"{alike[0]}" and "{alike[1]}" differ only by case or spelling and are kept apart.'
            )


def _listed(names: pd.Series) -> str:
    return ", ".join(names.head(8)) + (f" and {len(names) - 8} more" if len(names) > 8 else "")


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    plain = table.astype(object).where(table.notna() & ~table.isin([np.inf, -np.inf]), None)
    return json.loads(json.dumps(plain.to_dict("records")))
