"""The claims that a user states about their own race, and a verdict on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from unpeeked.compare import intervals
from unpeeked.compare.audit import Audit
from unpeeked.compare.checks import five_checks
from unpeeked.compare.claims import ClaimRuling, Verdict, against_interval
from unpeeked.compare.duel import Duel, make_duel
from unpeeked.compare.fairness import Fairness, UnfairComparison
from unpeeked.compare.findings import Answer
from unpeeked.compare.paired import paired_tests
from unpeeked.compare.row_gate import RowDifference
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.standards import Standards
from unpeeked.core.text import plural
from unpeeked.core.validation import Schema


class Claim(Schema):
    """`system` and exactly one of the other three."""

    system: str
    beats: str | None = None
    matches: str | None = None
    win_rate: Annotated[float, Field(ge=0, le=100)] | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if [self.beats, self.matches, self.win_rate].count(None) != 2:
            raise UnpeekedError("A claim needs exactly one of beats, matches and win_rate.")
        if self.rival == self.system:
            raise UnpeekedError("A claim compares a system with itself. Name two.")
        return self

    @property
    def rival(self) -> str | None:
        return self.beats if self.matches is None else self.matches

    def __str__(self) -> str:
        if self.rival is None:
            return f"{self.system} wins {self.win_rate:g}% of the data sets"
        return f"{self.system} {'beats' if self.matches is None else 'matches'} {self.rival}"


@dataclass(frozen=True)
class Judge:
    """`on_rows` compares two systems on one table, at the confidence of the duel's standards."""

    audit: Audit
    standards: Standards
    on_rows: Callable[[Duel], RowDifference]

    def rulings(self, claims: Sequence[Claim]) -> list[ClaimRuling]:
        pairs = {frozenset((claim.system, claim.rival)) for claim in claims if claim.rival}
        rulings = [self._ruling(claim, len(pairs)) for claim in claims]
        fairness = self.audit.fairness
        for remark in filter(None, [fairness.positive_class.reason, fairness.guarantees.reason]):
            rulings = [replace(own, reason=f"{own.reason}. {remark[:-1]}") for own in rulings]
        return rulings

    def unit(self, claim: Claim) -> str:
        if claim.rival is None:
            return "%"
        return (
            self.audit.compared_runs.metric.iloc[0]
            if self.audit.n_datasets == 1
            else "share of error"
        )

    def _ruling(self, claim: Claim, pairs: int) -> ClaimRuling:
        try:
            self._require_a_start(claim)
            if claim.rival is None:
                ruling = self._if_enough(self._win_rate(claim), self.audit.n_datasets)
                return _if_fair(ruling, self.audit.fairness)
            # Bonferroni's rule, so that more claims do not make a lucky one likelier.
            strict = replace(self.standards, confidence=1 - self.standards.alpha / pairs)
            duel = make_duel(self.audit.compared_runs, claim.system, claim.rival, strict)
        except UnfairComparison as unfair:
            return ClaimRuling(Verdict.NOT_COMPARABLE, str(unfair).rstrip("."))
        if self.audit.n_datasets == 1:
            return _if_fair(self._on_one_table(claim, duel), duel.fairness)
        ruling = self._if_enough(self._on_several(claim, duel, pairs), len(duel.board))
        return _if_fair(ruling, duel.fairness)

    def _if_enough(self, ruling: ClaimRuling, tables: int) -> ClaimRuling:
        if tables >= (fewest := self.standards.fewest_tables):
            return ruling
        reason = f"it rests on {plural(tables, 'data set')}, and a verdict needs {fewest}"
        return replace(ruling, verdict=Verdict.INCONCLUSIVE, reason=reason)

    def _require_a_start(self, claim: Claim) -> None:
        if not {claim.system, claim.rival or claim.system} <= set(self.audit.systems.system):
            raise UnfairComparison(self.audit.fairness.started.reason)

    def _win_rate(self, claim: Claim) -> ClaimRuling:
        systems, rivals = self.audit.systems.set_index("system"), self.audit.distinct_systems
        self.audit.fairness.require()
        if len(rivals) < 2:
            raise UnfairComparison("there is no rival to win against")
        wins = systems.wins_if_late_loses[claim.system]
        measured = intervals.rate(wins, self.audit.n_datasets, self.standards)
        return against_interval(claim.win_rate or 0, 100 / len(rivals), measured)

    def _on_several(self, claim: Claim, duel: Duel, pairs: int) -> ClaimRuling:
        board = duel.board
        test = paired_tests(board, [(duel.system, duel.reference)], board.standards).iloc[0]
        lead = intervals.Estimate(test.advantage, test.advantage_low, test.advantage_high)
        direction = int(np.sign(test.rank_biserial)) if test.significant else 0
        ruling = _by_direction(claim, direction, lead, self.standards.equivalence_margin)
        if direction and lead.has_interval and direction != _side_of_zero(lead):
            reason = "the paired test finds a difference, but the interval of the lead does not"
            ruling = ClaimRuling(Verdict.INCONCLUSIVE, reason, lead)
        p = test.wilcoxon_p if board.has_size.all() else test.sign_p
        counts = {name: int(test[name]) for name in ("won", "lost", "tied")}
        return replace(ruling, test={**counts, "p": float(f"{min(1, pairs * p):.10g}")})

    def _on_one_table(self, claim: Claim, duel: Duel) -> ClaimRuling:
        found = self.on_rows(duel)
        if found.obstacle:
            return ClaimRuling(Verdict.INCONCLUSIVE, found.obstacle.rstrip("."))
        lead = found.estimate
        direction = _side_of_zero(lead)
        margin = self.standards.equivalence_margin * duel.board.errors.max(axis=None)
        ruling = _by_direction(claim, direction, lead, margin)
        return replace(ruling, reason=f"{ruling.reason}, on this table alone")


def _side_of_zero(lead: intervals.Estimate) -> int:
    return int(lead.low > 0) - int(lead.high < 0)


def _if_fair(ruling: ClaimRuling, fairness: Fairness) -> ClaimRuling:
    failed = [check.name for check in five_checks(fairness) if check.answer is Answer.FAIL]
    if not failed:
        return ruling
    reason = f"the comparison fails the check of {' and of '.join(failed)}"
    return replace(ruling, verdict=Verdict.INCONCLUSIVE, reason=reason)


def _by_direction(
    claim: Claim, direction: int, lead: intervals.Estimate, margin: float
) -> ClaimRuling:
    """`direction` is 1 or -1 where the system is significantly better or worse, and else 0."""
    if direction:
        holds = direction > 0 and claim.matches is None
        reason = f"it is significantly {'better' if direction > 0 else 'worse'}"
        return ClaimRuling(Verdict.CONSISTENT if holds else Verdict.INCONSISTENT, reason, lead)
    if claim.matches is None:
        return ClaimRuling(Verdict.INCONCLUSIVE, "the difference is not significant", lead)
    if -margin < lead.low and lead.high < margin:
        reason = f"the difference is not significant, and lies within the margin of {margin:.3g}"
        return ClaimRuling(Verdict.CONSISTENT, reason, lead)
    reason = f"the difference is not significant, but could exceed the margin of {margin:.3g}"
    return ClaimRuling(Verdict.INCONCLUSIVE, reason, lead)
