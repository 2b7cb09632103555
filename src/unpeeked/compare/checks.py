"""The five checks for any benchmark. A file that does not show something gets `cannot tell`."""

from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from unpeeked.compare.counting import unlike_splits
from unpeeked.core.guarantees import Guarantee
from unpeeked.core.protocol import Cores, Selection
from unpeeked.core.text import listed, plural

# A run is starved if it waited for its cores for this share of its time, and at least this long.
_STARVED_SHARE, _STARVED_S = 0.1, 0.3


class Answer(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CANNOT_TELL = "cannot tell"


@dataclass(frozen=True)
class Check:
    name: str
    answer: Answer
    evidence: str


def five_checks(runs: pd.DataFrame, systems: pd.DataFrame) -> list[Check]:
    """`runs` has a column `late`; `systems` counts each system's missing and duplicate runs."""
    return [
        Check("selection split", *_selection(runs)),
        Check("real clock", *_clock(runs)),
        Check("resource isolation", *_isolation(runs)),
        Check("provenance", *_provenance(runs, systems)),
        Check("paired results", *_paired(runs, systems)),
    ]


def _selection(runs: pd.DataFrame) -> tuple[Answer, str]:
    if (peeked := runs.selection_rows == Selection.TEST).any():
        return Answer.FAIL, f"Test rows were used for selection by {_tally(runs, peeked)}."
    if not runs.selection_rows.isin([Selection.VALIDATION, "none"]).all():
        return Answer.CANNOT_TELL, "The file does not show on which rows models were chosen."
    if is_waived(runs, Guarantee.SEALED_LABELS):
        return Answer.CANNOT_TELL, "No test labels were granted, but they were not sealed."
    return Answer.PASS, "No run had the test rows to select on."


def _clock(runs: pd.DataFrame) -> tuple[Answer, str]:
    if runs.wall_s.isna().all():
        return (
            Answer.CANNOT_TELL,
            "The file has no times. If it does, name them with --columns wall_s=NAME.",
        )
    if runs.budget_s.isna().all():
        return Answer.CANNOT_TELL, "The file states no budget. Give it with --budget SECONDS."
    grace = f"{runs.grace_s.max():g} s of grace"
    if runs.late.any():
        worst = (runs.wall_s / runs.budget_s).max()
        return Answer.FAIL, (
            f"Past the budget plus {grace}: {_tally(runs, runs.late)}. "
            f"The longest took {worst:.3g} budgets."
        )
    if unequal := int((runs.groupby("dataset").budget_s.nunique() > 1).sum()):
        return Answer.FAIL, f"On {plural(unequal, 'data set')} the systems had different budgets."
    if untimed := int(((runs.wall_s.isna() | runs.budget_s.isna()) & runs.error.notna()).sum()):
        return (
            Answer.CANNOT_TELL,
            f"The time or the budget is absent for {plural(untimed, 'scored run')}.",
        )
    over = int((runs.wall_s > runs.budget_s).sum())
    within = f"; {over} used some of that grace" if over else ""
    return Answer.PASS, f"No run went on past the budget plus {grace}{within}."


def _isolation(runs: pd.DataFrame) -> tuple[Answer, str]:
    if (shared := runs.cores == Cores.SHARED).any():
        return Answer.FAIL, f"{shared.sum()} of {len(runs)} runs shared their cores."
    if (starved := is_starved(runs)).any():
        return Answer.FAIL, (
            f"Other programs took the cores of {_tally(runs, starved)}. The longest wait was "
            f"{runs.core_wait_s.max():.3g} s. Run those again on an idle machine, with --rerun."
        )
    if not (runs.cores == Cores.PINNED).all():
        return Answer.CANNOT_TELL, "The file does not show whether runs had cores of their own."
    if is_waived(runs, Guarantee.FIXED_CORES):
        return Answer.CANNOT_TELL, "Runs were given their own cores, but could have taken others."
    return Answer.PASS, "Every run was pinned to its own cores."


def _provenance(runs: pd.DataFrame, systems: pd.DataFrame) -> tuple[Answer, str]:
    if duplicates := int(systems.duplicates.sum()):
        return Answer.FAIL, (
            f"{duplicates} rows repeat another's data set, fold and system, and the file has no "
            "rule for which counts."
        )
    fields = {"run_id": "run ids", "version": "code versions", "machine": "machines"}
    if absent := [words for name, words in fields.items() if runs[name].isna().any()]:
        return Answer.CANNOT_TELL, f"The file does not record {' or '.join(absent)} for every run."
    superseded = int(runs.superseded.fillna(0).sum())
    return Answer.PASS, (
        f"Every run names its id, code version and machine; {superseded} were superseded."
    )


def _paired(runs: pd.DataFrame, systems: pd.DataFrame) -> tuple[Answer, str]:
    if len(systems) < 2:
        return Answer.CANNOT_TELL, "There is only one system."
    if len(gaps := systems[systems.missing > 0]):
        counts = ", ".join(f"{row.system} ({row.missing})" for row in gaps.head(8).itertuples())
        return Answer.FAIL, f"Runs that others have are missing for {counts}. They count as lost."
    if len(unlike := unlike_splits(runs)):
        return Answer.FAIL, f"The systems were tested on different rows of {listed(unlike)}."
    return (
        Answer.PASS,
        f"Every system has a row for every split of {plural(runs.dataset.nunique(), 'data set')}.",
    )


def is_starved(runs: pd.DataFrame) -> pd.Series:
    waited = runs.core_wait_s
    return (waited > _STARVED_SHARE * runs.wall_s) & (waited > _STARVED_S)


def is_waived(runs: pd.DataFrame, guarantee: Guarantee) -> bool:
    return any(guarantee not in names.split() for names in runs.guarantees.dropna().unique())


def _tally(runs: pd.DataFrame, which: pd.Series) -> str:
    counts = which.groupby(runs.system).agg(["sum", "size"]).sort_values("sum", ascending=False)
    shown = counts[counts["sum"] > 0].head(8)
    return ", ".join(f"{name} in {hit} of {size} runs" for name, (hit, size) in shown.iterrows())
