"""An audit's findings, in a few sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from unpeeked.compare.checks import Check
from unpeeked.compare.fairness import Fairness
from unpeeked.compare.findings import Answer
from unpeeked.core.text import listed

_MOST_NAMED, _NAMED_OF_MANY = 8, 3


def verdict(
    systems: pd.DataFrame,
    tests: pd.DataFrame,
    fairness: Fairness,
    checks: list[Check],
    ranking_survives: bool | None,
    splits: int,
) -> str:
    """`systems` is in order of mean rank."""
    scoreless = systems.system[(systems.datasets_failed == systems.datasets) & (systems.wins == 0)]
    if (systems.failures == systems.runs).all():
        sentences = ["No run has a score."]
    elif fairness.mismatch:
        sentences = [
            f"These scores cannot be compared, so the ranking means nothing. {fairness.mismatch}"
        ]
    elif len(systems) == 1:
        sentences = [f"Only {systems.system[0]} ran, so there is nothing to compare."]
    elif systems.datasets[0] == 1:
        sentences = list(_on_one_data_set(systems, splits))
    else:
        sentences = list(_on_several_data_sets(systems, tests))
    if fairness.positive_class.reason and not fairness.mismatch:
        sentences.append(fairness.positive_class.reason)
    if len(scoreless) and (systems.failures < systems.runs).any():
        sentences.append(
            f"Every data set is lost to failed or missing runs for {listed(scoreless)}."
        )
    if failed := [check.name for check in checks if check.answer is Answer.FAIL]:
        sentences.append(f"The comparison fails {len(failed)} of five checks: {listed(failed)}.")
    if fairness.guarantees.reason:
        sentences.append(fairness.guarantees.reason)
    if ranking_survives is False:
        sentences.append("The ranking changes when overruns count as losses.")
    if fairness.started.reason:
        sentences.insert(0, fairness.started.reason)
    return " ".join(sentences)


def _leaders(systems: pd.DataFrame) -> list[str]:
    return list(systems.system[np.isclose(systems.mean_rank, systems.mean_rank[0])])


def _on_one_data_set(systems: pd.DataFrame, splits: int) -> Iterator[str]:
    leaders = _leaders(systems)
    who = f"{leaders[0]} has" if len(leaders) == 1 else f"{' and '.join(leaders[:5])} share"
    if splits > 1 and systems.datasets_failed.any():
        yield f"{who} the first place on this one data set, where a failed split loses."
    else:
        yield f"{who} the best {'mean ' if splits > 1 else ''}score on this one data set."
    if splits > 1:
        yield f"Its {splits} splits share rows, so they are no independent evidence."
    yield "The scores alone do not show whether that is more than chance,"
    yield "and nothing follows for other data sets."


def _on_several_data_sets(systems: pd.DataFrame, tests: pd.DataFrame) -> Iterator[str]:
    lead = systems.iloc[0]
    shared = " (shared)" if len(_leaders(systems)) > 1 else ""
    yield (
        f"{lead.system} has the best mean rank{shared} and wins "
        f"{lead.wins} of {lead.datasets} data sets."
    )
    own = tests[tests.system == lead.system]
    beaten = own.significant & (own.rank_biserial > 0)
    named = _MOST_NAMED if len(own) <= _MOST_NAMED else _NAMED_OF_MANY
    if beaten.any():
        yield f"It is significantly better than {listed(own.rival[beaten], named)}."
    if not beaten.all():
        yield f"It is not shown to be better than {listed(own.rival[~beaten], named)};"
        detectable = own.detectable_advantage[~beaten].max()
        if own.wilcoxon_p.isna().any():
            yield "the sign test, which only counts wins and losses, finds no difference."
        elif np.isnan(detectable):
            yield "these data sets are too few, or too alike, for the test to find a difference."
        else:
            yield f"this sample could have shown a difference in error of {detectable:.0%}."
