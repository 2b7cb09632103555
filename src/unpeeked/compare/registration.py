"""The ruling on a comparison that was registered before it ran."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import pandas as pd

from unpeeked.compare import intervals
from unpeeked.compare.gate import differences
from unpeeked.core.standards import Standards
from unpeeked.store.registrations import Registration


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
    registration: Registration, terms: Mapping[str, Any], runs: pd.DataFrame
) -> RegistrationRuling:
    """On one data set the bar is in the metric's units; on several it is scale-free."""
    own, bar = registration, registration.bar
    if changed := [name for name in own.terms if terms.get(name) != own.terms[name]]:
        named = [name for name in changed if name != "jobs"] or ["splits, seeds or resources"]
        return RegistrationRuling(
            RegistrationOutcome.DEVIATES, f"These differ from the plan: {', '.join(named)}.", own
        )
    runs = runs[runs.system.isin([own.system, own.reference])]
    if early := int((runs.timestamp < own.registered_at).sum()):
        return RegistrationRuling(
            RegistrationOutcome.DEVIATES,
            f"{early} of its runs were made before it was registered.",
            own,
        )
    table = differences(runs, own.system, own.reference)
    if len(table) == 1:
        evidence = float(table.difference.iloc[0])
        reason = f"The gap on this one data set is {evidence:.3g}, and the bar is {bar:g}."
    else:
        score = intervals.mean(table.scale_free, Standards())
        evidence = score.low
        reason = (
            f"The mean scale-free difference on {len(table)} data sets is {score.value:.3g} "
            f"({score.low:.3g} to {score.high:.3g}); its lower end had to clear {bar:g}."
        )
    return RegistrationRuling(
        RegistrationOutcome.ESTABLISHED if evidence > bar else RegistrationOutcome.NOT_ESTABLISHED,
        reason,
        own,
    )
