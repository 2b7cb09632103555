"""The analyses that a study may import. They are the ones that `unpeeked audit` uses."""

from unpeeked.compare.board import Board, make_board
from unpeeked.compare.claims import (
    ClaimRuling,
    Verdict,
    against_interval,
    at_claimed_precision,
    claim_entry,
    outcome_metrics,
)
from unpeeked.compare.clock import clock
from unpeeked.compare.factorial import Factorial, rows_of
from unpeeked.compare.intervals import Estimate, rate
from unpeeked.compare.paired import paired_tests
from unpeeked.compare.selection_bias import selection_bias
from unpeeked.compare.standings import standings

__all__ = [
    "Board",
    "ClaimRuling",
    "Estimate",
    "Factorial",
    "Verdict",
    "against_interval",
    "at_claimed_precision",
    "claim_entry",
    "clock",
    "make_board",
    "outcome_metrics",
    "paired_tests",
    "rate",
    "rows_of",
    "selection_bias",
    "standings",
]
