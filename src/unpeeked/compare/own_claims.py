"""The claims that a user states about their own race, and a verdict on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from unpeeked.compare import intervals
from unpeeked.compare.audit import Audit
from unpeeked.compare.claims import ClaimRuling, Verdict, against_interval
from unpeeked.compare.duel import Duel, make_duel
from unpeeked.compare.fairness import UnfairComparison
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
        if waiver := self.audit.fairness.guarantees.reason.rstrip("."):
            return [replace(own, reason=f"{own.reason}. {waiver}") for own in rulings]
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
        tables, fewest = self.audit.n_datasets, self.standards.fewest_tables
        try:
            self._require_a_start(claim)
            if claim.rival is None:
                ruling = self._win_rate(claim)
            else:
                # Bonferroni's rule, so that more claims do not make a lucky one likelier.
                strict = replace(self.standards, confidence=1 - self.standards.alpha / pairs)
                duel = make_duel(self.audit.compared_runs, claim.system, claim.rival, strict)
                if self.audit.n_datasets == 1:
                    return self._on_one_table(claim, duel)
                ruling, tables = self._on_several(claim, duel), len(duel.board)
        except UnfairComparison as unfair:
            return ClaimRuling(Verdict.NOT_COMPARABLE, str(unfair).rstrip("."))
        if tables < fewest:
            reason = (
                f"it rests on {plural(tables, 'data set')}, and analysis.fewest_tables is {fewest}"
            )
            return ClaimRuling(Verdict.INCONCLUSIVE, reason, ruling.estimate)
        return ruling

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

    def _on_several(self, claim: Claim, duel: Duel) -> ClaimRuling:
        test = paired_tests(duel.board, [(duel.system, duel.reference)], duel.board.standards).iloc[
            0
        ]
        lead = intervals.Estimate(test.advantage, test.advantage_low, test.advantage_high)
        direction = int(np.sign(test.rank_biserial)) if test.significant else 0
        return _by_direction(claim, direction, lead, self.standards.equivalence_margin)

    def _on_one_table(self, claim: Claim, duel: Duel) -> ClaimRuling:
        found = self.on_rows(duel)
        if found.obstacle:
            return ClaimRuling(Verdict.INCONCLUSIVE, found.obstacle.rstrip("."))
        lead = found.estimate
        direction = int(lead.low > 0) - int(lead.high < 0)
        margin = self.standards.equivalence_margin * duel.board.errors.max(axis=None)
        ruling = _by_direction(claim, direction, lead, margin)
        return replace(ruling, reason=f"{ruling.reason}, on this table alone")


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
