"""One system against one reference, under the conditions of the gate and of a registration."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from unpeeked.compare.board import Board, make_board
from unpeeked.compare.checks import is_starved, is_waived
from unpeeked.compare.counting import (
    by_budget,
    counted_runs,
    crash_notes,
    imputed_note,
    undecided_duplicates,
    unlike_splits,
    with_lateness,
)
from unpeeked.compare.runs import SPLIT
from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.guarantees import Guarantee
from unpeeked.core.protocol import Cores, Deadline, Selection
from unpeeked.core.standards import Standards, Supersede
from unpeeked.core.text import listed, plural


class UnfairComparison(UnpeekedError):
    """The runs cannot show that either system is the better one."""


@dataclass(frozen=True)
class Duel:
    """`board` has the data sets on which either has a score. `notes` say what is in doubt."""

    board: Board
    system: str
    reference: str
    notes: list[str]
    # Each of the two systems' runs once. One that was late has no error.
    runs: pd.DataFrame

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
    runs, notes = _at_one_budget(runs[runs.system.isin([system, reference])])
    if keep is None:
        _refuse_undecided_duplicates(runs)
    runs, duplicates = counted_runs(runs, keep or Supersede.FIRST)
    if len(duplicates):
        notes.append(f"{duplicates.sum()} rows repeat a run, and the {keep or 'first'} counts.")
    _check_conditions(runs)
    notes += _about_absent_runs(runs)

    # An external deadline has capped the time already, even where the file omits its grace.
    capped = (runs.deadline == Deadline.EXTERNAL) & (grace_s is None)
    late = with_lateness(runs, grace_s).late & ~capped & runs.error.notna()
    if late.any():
        notes.append(f"{plural(late.sum(), 'run')} passed the budget and grace, and so failed.")
    in_time = runs.assign(error=runs.error.mask(late))
    board = make_board(in_time, standards)
    datasets, scored = board.errors.index, board.has_score(system, reference)
    if not scored.any():
        raise UnfairComparison(
            f"No run of {system} or {reference} has a score within its budget and grace, so there "
            "is nothing to compare. Mend the failures, and run both again."
        )
    if not scored.all():
        notes.append(f"Neither has a score on {listed(datasets[~scored])}, which is left out.")
    return Duel(board.only(datasets[scored]), system, reference, [*notes, *_doubts(runs)], in_time)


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


def _check_conditions(runs: pd.DataFrame) -> None:
    if len(peeking := runs.system[runs.selection_rows == Selection.TEST]):
        raise UnfairComparison(
            f"{peeking.iloc[0]} was shown the test labels. Run again with protocol=corrected."
        )
    if runs.budget_s.isna().any():
        raise UnfairComparison(
            "The results state no budget. If both had the same, give it with --budget."
        )
    budgets = runs.groupby("dataset").budget_s.agg(["min", "max"])
    if len(unequal := budgets[budgets["min"] != budgets["max"]]):
        least, most = unequal.iloc[0]
        raise UnfairComparison(
            f"The budgets are unequal: {least:g} s and {most:g} s on {unequal.index[0]}. "
            "Run both systems with the same budget_s."
        )
    if len(unlike := unlike_splits(runs)):
        raise UnfairComparison(
            f"The systems were tested on different rows of {listed(unlike)}. Run both with the "
            "same data and split_seed."
        )


def _about_absent_runs(runs: pd.DataFrame) -> list[str]:
    """An absent run has failed, as in files that give a failure no row, unless that is absurd."""
    is_alone = ~runs.duplicated(SPLIT, keep=False)
    has_both = runs.groupby("dataset").system.nunique() == 2
    is_uneven = is_alone.groupby(runs.dataset).any()
    if has_both.sum() > 1 and is_uneven[has_both].all():
        raise UnfairComparison(
            "The two systems have different folds, repeats or seeds on every data set. Give both "
            "the same ones, with an empty score for a run that failed."
        )
    return [
        f"For {plural(count, 'run')} of {system} the other system has no row, and so has failed."
        for system, count in runs.system[is_alone].value_counts().sort_index().items()
    ]


def _doubts(runs: pd.DataFrame) -> Iterator[str]:
    """What the ruling has to take on trust."""
    scored = runs[runs.error.notna()]
    for system, count in scored.system[scored.wall_s.isna()].value_counts().sort_index().items():
        yield f"The clock of {system} is unknown: there is no time for {plural(count, 'run')}."
    if not runs.selection_rows.isin([Selection.VALIDATION, "none"]).all():
        yield "The results do not show on which rows the models were chosen."
    if is_waived(runs, Guarantee.SEALED_LABELS):
        yield "The test labels were not sealed, so a system could have read them."
    if (runs.cores == Cores.SHARED).any():
        yield "Runs shared their cores, so they may not have had equal compute."
    for column in runs.filter(["constraint", "cores", "machine"]):
        if (differs := runs.groupby("dataset")[column].nunique() > 1).any():
            values = runs[column][runs.dataset == differs.idxmax()].dropna().unique()
            yield f"The runs differ in their {column} ({listed(values)}), which may favour one."
    if (runs.cores == Cores.PINNED).all() and (starved := is_starved(runs)).any():
        yield f"Other programs took the cores of {plural(starved.sum(), 'run')}."
    yield from crash_notes(runs)
    yield from imputed_note(runs)
