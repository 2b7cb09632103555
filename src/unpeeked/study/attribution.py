"""Divides the change from the original to the corrected protocol among the three switches."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import combinations, permutations

import pandas as pd

from unpeeked.compare import intervals
from unpeeked.core.protocol import CORRECTED, ORIGINAL, SWITCHES, Protocol
from unpeeked.core.standards import Standards
from unpeeked.study.strata import Strata

Outcomes = Mapping[Protocol, pd.Series]
"""For each of the eight cells, one number between 0 and 1 for each data set."""


def repaired(switches: Iterable[str]) -> Protocol:
    return replace(ORIGINAL, **{switch: getattr(CORRECTED, switch) for switch in switches})


def steps(outcomes: Outcomes, order: tuple[str, ...]) -> pd.DataFrame:
    """What each data set loses at each repair, when the repairs are made in this order."""
    return pd.DataFrame(
        {
            switch: outcomes[repaired(order[:i])] - outcomes[repaired(order[: i + 1])]
            for i, switch in enumerate(order)
        }
    )[list(SWITCHES)]


def shapley(outcomes: Outcomes) -> pd.DataFrame:
    """Each switch's step, averaged over the six orders. A row sums to that data set's drop."""
    orders = list(permutations(SWITCHES))
    return sum(steps(outcomes, order) for order in orders) / len(orders)


def interaction(outcomes: Outcomes, switches: tuple[str, ...]) -> pd.Series:
    """How much more these repairs cost together than apart, averaged over any other switch."""
    others = [switch for switch in SWITCHES if switch not in switches]
    contrasts = [
        sum(
            (-1) ** (len(switches) - len(part) + 1) * outcomes[repaired([*part, *context])]
            for part in _subsets(switches)
        )
        for context in _subsets(others)
    ]
    return sum(contrasts) / len(contrasts)


def attribute(
    outcomes: Outcomes, standards: Standards, strata: Strata | None = None
) -> pd.DataFrame:
    """In points of the outcome. Data sets are resampled whole, so every interval is paired."""
    mean = strata.mean if strata else intervals.paired_bootstrap
    values = shapley(outcomes)
    parts: list[tuple[str, str, pd.Series]] = [
        ("total", "total", outcomes[ORIGINAL] - outcomes[CORRECTED]),
        *(("shapley", switch, values[switch]) for switch in SWITCHES),
        ("compute", "deadline + cores", values.deadline + values.cores),
        *(
            ("interaction", " x ".join(group), interaction(outcomes, group))
            for group in _subsets(SWITCHES, lambda size: size > 1)
        ),
    ]
    return pd.DataFrame(
        {"kind": kind, "part": part, "datasets": len(sample)}
        | mean(sample.round(12), standards).times(100).named("drop")
        for kind, part, sample in parts
    )


def orders_of_repair(outcomes: Outcomes) -> pd.DataFrame:
    return pd.DataFrame(
        {"order": ", ".join(order), **(100 * steps(outcomes, order).mean())}
        for order in permutations(SWITCHES)
    )


def _subsets(
    items: Iterable[str], keep: Callable[[int], bool] = lambda _: True
) -> list[tuple[str, ...]]:
    pool = list(items)
    return [
        part for size in range(len(pool) + 1) if keep(size) for part in combinations(pool, size)
    ]
