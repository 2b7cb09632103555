"""The ruling on a comparison that was registered before it ran."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from unpeeked.compare.duel import Duel, make_duel
from unpeeked.compare.fairness import UnfairComparison
from unpeeked.compare.gate import hold_gate
from unpeeked.compare.row_gate import RowDifference
from unpeeked.core.standards import Standards
from unpeeked.store.registrations import Registration

# A registration on one table that lacks this rule asks only for a gap above its bar.
ON_ROWS = "paired over rows"


class RegistrationOutcome(StrEnum):
    ESTABLISHED = "established"
    NOT_ESTABLISHED = "not established"
    DEVIATES = "deviates from the registration"


@dataclass(frozen=True)
class RegistrationRuling:
    outcome: RegistrationOutcome
    reason: str
    registration: Registration

    def __str__(self) -> str:
        own = self.registration
        replaces = f", which replaces {own.supersedes[:12]}" if own.supersedes else ""
        return (
            f"Registration {own.hash[:12]}{replaces} ({own.system} over {own.reference}): "
            f"{self.outcome}. {self.reason}"
        )


def rule_on(
    registration: Registration,
    terms: Mapping[str, Any],
    runs: pd.DataFrame,
    earlier_looks: str = "",
    on_rows: Callable[[Duel], RowDifference] | None = None,
) -> RegistrationRuling:
    """On one data set the bar is in the metric's units; on several it is scale-free.

    `earlier_looks` says which test rows had been scored before the registration, if any.
    `on_rows` compares the two on their test rows, for a registration that asks for that.
    """
    runs = runs[runs.system.isin([registration.system, registration.reference])]
    if deviation := _deviation(registration, terms, runs) or earlier_looks:
        return RegistrationRuling(RegistrationOutcome.DEVIATES, deviation, registration)
    try:
        # The default standards, since no later setting may move a registered ruling.
        duel = make_duel(runs, registration.system, registration.reference, Standards())
        on_one = len(registration.terms["data"]) == 1
        if on_rows and registration.terms.get("rule") == ON_ROWS:
            found = on_rows(duel)
            cleared, reason = found.clears(registration.bar), found.ruling(registration.bar)
        else:
            cleared, reason = (_on_one if on_one else _on_several)(duel, registration.bar)
        reason = " ".join([reason, *duel.notes])
    except UnfairComparison as unfair:
        cleared, reason = False, str(unfair)
    outcome = RegistrationOutcome.ESTABLISHED if cleared else RegistrationOutcome.NOT_ESTABLISHED
    return RegistrationRuling(outcome, reason, registration)


def _deviation(registration: Registration, terms: Mapping[str, Any], runs: pd.DataFrame) -> str:
    if changed := [
        name for name, frozen in registration.terms.items() if terms.get(name) != frozen
    ]:
        named = [name for name in changed if name != "jobs"] or ["splits, seeds or resources"]
        return f"These differ from the plan: {', '.join(named)}."
    if early := int((runs.timestamp < registration.registered_at).sum()):
        return f"{early} of its runs were made before it was registered."
    if again := int(runs.rerun.sum()):
        return f"{again} of its runs were made again after they had a result."
    return ""


def _on_one(duel: Duel, bar: float) -> tuple[bool, str]:
    only = duel.differences().iloc[0]
    if pd.notna(only.difference):
        reason = f"The gap on this one data set is {only.difference:.3g}, and the bar is {bar:g}."
        return bool(only.difference > bar), reason
    failures = (
        f"{duel.system} failed {only.system_failures:.0f} splits and {duel.reference} "
        f"{only.reference_failures:.0f}, and a failure is worse than any score."
    )
    return bool(only.sign > 0), failures


def _on_several(duel: Duel, bar: float) -> tuple[bool, str]:
    gate = hold_gate(duel, margin=bar)
    score = gate.score
    reason = (
        f"The mean scale-free difference on {len(gate.datasets)} data sets is {score.value:.3g} "
        f"({score.low:.3g} to {score.high:.3g}); its lower end had to clear {bar:g}."
    )
    return gate.passed, reason
