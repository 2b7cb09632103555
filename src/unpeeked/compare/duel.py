"""One system against one reference, under the conditions of the gate and of a registration."""

from dataclasses import dataclass

import pandas as pd

from unpeeked.compare.board import Board, make_board
from unpeeked.compare.copies import count_tables_once
from unpeeked.compare.counting import (
    by_budget,
    counted_runs,
    crash_notes,
    imputed_note,
    undecided_duplicates,
    with_lateness,
)
from unpeeked.compare.fairness import Fairness, UnfairComparison, judge
from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.protocol import Deadline
from unpeeked.core.standards import Standards, Supersede
from unpeeked.core.text import listed, plural


@dataclass(frozen=True)
class Duel:
    """`board` has the data sets on which either has a score. `notes` say what is in doubt."""

    board: Board
    system: str
    reference: str
    notes: list[str]
    # Each of the two systems' runs once. One that was late has no error.
    runs: pd.DataFrame
    fairness: Fairness

    def differences(self) -> pd.DataFrame:
        """A row for each data set. Each difference is above 0 where the system is better."""
        board, system, reference = self.board, self.system, self.reference
        gap = board.errors[reference] - board.errors[system]
        signs = board.signs(system, reference)
        either_failed = board.failed[system] | board.failed[reference]
        return pd.DataFrame(
            {
                "system_error": board.errors[system],
                "reference_error": board.errors[reference],
                # A failure has no size in the metric's units unless the constant predictor's
                # error is known and makes it a loss.
                "difference": gap.mask(either_failed & ~(gap * signs > 0)),
                "scale_free": board.advantage(system, reference),
                "sign": signs,
                "system_failures": board.failures[system],
                "reference_failures": board.failures[reference],
            }
        )


def make_duel(
    runs: pd.DataFrame,
    system: str,
    reference: str,
    standards: Standards,
    grace_s: float | None = None,
    keep: Supersede | None = None,
) -> Duel:
    """A run that went on past its budget and grace has failed: the time to a model is capped."""
    _check_names(runs, system, reference)
    runs, about_copies = count_tables_once(runs[runs.system.isin([system, reference])])
    runs, about_budgets = _at_one_budget(runs)
    notes = [*about_copies, *about_budgets]
    if keep is None:
        _refuse_undecided_duplicates(runs)
    runs, duplicates = counted_runs(runs, keep or Supersede.FIRST)
    if len(duplicates):
        rows = plural(duplicates.sum(), "row")
        notes.append(f"A run is repeated in {rows}, and the {keep or 'first'} counts.")

    # An external deadline has capped the time already, even where the file omits its grace.
    capped = (runs.deadline == Deadline.EXTERNAL) & (grace_s is None)
    runs = with_lateness(runs, grace_s)
    runs = runs.assign(late=runs.late & ~capped & runs.error.notna())
    fairness = judge(runs)
    fairness.require()
    if runs.late.any():
        notes.append(
            f"{plural(runs.late.sum(), 'run')} passed the budget and grace, and so failed."
        )
    in_time = runs.assign(error=runs.error.mask(runs.late))
    board = make_board(in_time, standards)
    datasets, scored = board.errors.index, board.has_score(system, reference)
    if not scored.any():
        raise UnfairComparison(
            f"No run of {system} or {reference} has a score within its budget and grace, so there "
            "is nothing to compare. Mend the failures, and run both again."
        )
    if not scored.all():
        notes.append(f"Neither has a score on {listed(datasets[~scored])}, which is left out.")
    notes += [*fairness.doubts(), *crash_notes(runs), *imputed_note(runs)]
    return Duel(board.only(datasets[scored]), system, reference, notes, in_time, fairness)


def _check_names(runs: pd.DataFrame, system: str, reference: str) -> None:
    known = list(runs.system.unique())
    for name in (system, reference):
        if name not in known:
            raise UnpeekedError(f'The results have no system "{name}". {hint(name, known)}')
    if system == reference:
        raise UnpeekedError("The system and the reference are the same. Name two systems.")


def _at_one_budget(runs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The runs at the largest budget that both systems had, and a note if there were others."""
    if not (budgets := by_budget(runs)):
        return runs, []
    shared = [seconds for seconds, own in budgets.items() if own.system.nunique() == 2]
    if not shared:
        raise UnfairComparison("The budgets are unequal. Run both systems with the same budget_s.")
    note = (
        f"The results hold {len(budgets)} budgets. This ruling is for {max(shared):g} s; "
        "--budget picks another."
    )
    return budgets[max(shared)], [note]


def _refuse_undecided_duplicates(runs: pd.DataFrame) -> None:
    if len(undecided := undecided_duplicates(runs)):
        run = undecided.iloc[0]
        raise UnpeekedError(
            f"{run.system} has several different results for one split of {run.dataset}. Name the "
            "column that tells them apart with --columns repeat=NAME, or say which counts with "
            "--supersede first or last."
        )
