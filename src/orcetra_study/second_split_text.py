"""The planned outcomes of the second split, as `make` prints them below the verdicts."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from orcetra_study.rounding import fixed
from orcetra_study.rules import estimate_in

_QUESTIONS = {
    "win_rate_corrected": "corrected win rate with the refit, against the study (%)",
    "win_rate_drop": "drop with the refit, against the study (points)",
    "refit_wins": "the refit adds wins (points)",
    "refit_error": "the refit lowers the error (%)",
    "peeking_by_size": "peeking decides more small tables (points)",
    "original": "original win rate less the first run's (points)",
    "corrected": "corrected win rate less the first run's, no refit (points)",
    "pinned": "OpenMP fits, shared over pinned cores (times)",
    "passive": "OpenMP fits, spinning over sleeping threads (times)",
}


def outcomes_text(analysis: Path) -> str:
    """`analysis` is the folder of the findings."""
    heading = "The planned test on a second split, which changes no verdict above:"
    return "\n".join(["", heading, *_lines(analysis)])


def _lines(analysis: Path) -> Iterator[str]:
    for _, row in pd.read_csv(analysis / "second_claims.csv").iterrows():
        yield _line(row.claim, row, "measured", row.verdict)
    for _, row in pd.read_csv(analysis / "second_effects.csv").iterrows():
        yield _line(row.effect, row, "size", row.outcome)
    for _, row in pd.read_csv(analysis / "second_moves.csv").iterrows():
        yield _line(row.setting, row, "move", row.outcome)
    for _, row in pd.read_csv(analysis / "mechanism.csv").dropna(subset="outcome").iterrows():
        yield _line(row.against, row, "ratio", row.outcome)


def _line(question: str, row: pd.Series, column: str, outcome: str) -> str:
    value, low, high = map(fixed, estimate_in(row, column))
    interval = f"{low} to {high}"
    return f"{_QUESTIONS[question]:<60}{value:>5}  {interval:<15}{outcome}"
