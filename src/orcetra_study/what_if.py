"""What our jobs would have given under other rules. Nothing is fitted: it is all in the records."""

from dataclasses import dataclass, field, replace

import pandas as pd

from orcetra_study import SUBJECT
from orcetra_study.choices import Analysis, Late, Refit
from orcetra_study.rerun import VALIDATION_ONLY, experiment, of_orcetra, side_or_main
from unpeeked.study import CORRECTED, ORIGINAL, Protocol, Standards
from unpeeked.study.analysis import Board, chosen_both_ways, make_board, rows_of, runs_by_grace

SPLIT = ["dataset", "repeat", "fold"]
AS_PLANNED = Analysis()


class NotRecorded(Exception):
    """This build lacks the jobs from which an analysis is worked out."""


@dataclass(frozen=True)
class WhatIf:
    runs: pd.DataFrame
    candidates: pd.DataFrame
    hand_ins: pd.DataFrame
    standards: Standards
    _boards: dict[object, Board] = field(default_factory=dict)

    def board(self, protocol: Protocol, analysis: Analysis = AS_PLANNED) -> Board:
        key = (protocol, analysis.refit, analysis.grace_s, analysis.late)
        if key not in self._boards:
            self._boards[key] = make_board(self._outcome(protocol, analysis), self.standards)
        return self._boards[key]

    def wins(self, protocol: Protocol, analysis: Analysis = AS_PLANNED) -> pd.Series:
        """1 for each table that Orcetra wins outright, and 0 for the others."""
        return _wins_on(self.board(protocol, analysis))

    def both_picks(self, protocol: Protocol, refit: Refit = Refit.NONE) -> pd.DataFrame:
        """Orcetra's wins when one search is picked from `by_test` and `by_validation`.

        A refit follows the honest pick alone. The other is the best score that the search saw.
        """
        search = self.search(protocol, refit)
        picks = chosen_both_ways(search)
        if refit is not Refit.NONE:
            picks["by_validation"] = self.refitted(search).error
        cell = self.cell(protocol)
        boards = {
            pick: make_board(with_orcetras(cell, picks[pick]), self.standards)
            for pick in ("by_test", "by_validation")
        }
        return pd.DataFrame({pick: _wins_on(board) for pick, board in boards.items()})

    def cell(self, protocol: Protocol) -> pd.DataFrame:
        cell = rows_of(experiment(self.runs, "main"), protocol)
        if SUBJECT not in set(cell.system) or cell.system.nunique() < 2:
            raise NotRecorded
        return cell

    def search(self, protocol: Protocol, refit: Refit = Refit.NONE) -> pd.DataFrame:
        """The candidates that Orcetra finished in time, and that it may choose from."""
        if protocol == VALIDATION_ONLY:
            search = side_or_main(self.candidates, "within_search", protocol)
        else:
            search = rows_of(of_orcetra(self.candidates), protocol)
        if refit is Refit.DEFAULTS:
            search = search[search.searched == 0]
        if search.empty:
            raise NotRecorded
        return search.astype({"repeat": str, "fold": str})

    def refitted(self, search: pd.DataFrame) -> pd.DataFrame:
        """The `error` of each search's choice, after a refit if that `is_refitted` in the records.

        A job that selects on the test rows trains on all the training rows, so its candidate of the
        same name is the refitted model. The time that the refit would take is not counted. The
        names of searched XGBoost and LightGBM regressors leave out minor settings.
        """
        ranked = search.dropna(subset="score").sort_values(["selection_error", "position"])
        chosen = ranked.drop_duplicates(SPLIT)[[*SPLIT, "model"]]
        twins = self._on_all_training_rows().merge(chosen)
        twins = twins.sort_values(["cores", "position"]).drop_duplicates(SPLIT)
        unrefitted = chosen_both_ways(search).by_validation
        errors = chosen_both_ways(twins).by_test.reindex(unrefitted.index)
        return pd.DataFrame({"error": errors.fillna(unrefitted), "is_refitted": errors.notna()})

    def _on_all_training_rows(self) -> pd.DataFrame:
        own = of_orcetra(self.candidates)
        own = own[own.selection == ORIGINAL.selection]
        if own.empty:
            raise NotRecorded
        return own.astype({"repeat": str, "fold": str})

    def _outcome(self, protocol: Protocol, analysis: Analysis) -> pd.DataFrame:
        runs = self.cell(protocol)
        if protocol.deadline == CORRECTED.deadline:
            unstopped = replace(protocol, deadline=ORIGINAL.deadline)
            if analysis.late is Late.ALL_COUNT:
                return self._outcome(unstopped, analysis)
            if analysis.grace_s is not None:
                runs = self._with_grace(unstopped, analysis.grace_s)
            if analysis.late is Late.RIVALS_COUNT:
                late = self.cell(unstopped)
                runs = pd.concat([runs[runs.system == SUBJECT], late[late.system != SUBJECT]])
        if analysis.refit is Refit.NONE:
            return runs
        search = self.search(protocol, analysis.refit)
        if protocol.selection == ORIGINAL.selection:
            # This search has had all the training rows.
            return with_orcetras(runs, chosen_both_ways(search).by_validation)
        return with_orcetras(runs, self.refitted(search).error)

    def _with_grace(self, unstopped: Protocol, grace_s: float) -> pd.DataFrame:
        known = dict(runs_by_grace(self.cell(unstopped), self.hand_ins, [grace_s]))
        if grace_s not in known:
            raise NotRecorded
        return known[grace_s]


def with_orcetras(runs: pd.DataFrame, errors: pd.Series) -> pd.DataFrame:
    """`errors` has one for each split. Orcetra has failed on a split that it lacks."""
    replacements = runs[SPLIT].join(errors.rename("error"), on=SPLIT).error
    return runs.assign(error=runs.error.mask(runs.system == SUBJECT, replacements))


def _wins_on(board: Board) -> pd.Series:
    return board.wins()[SUBJECT].astype(float)
