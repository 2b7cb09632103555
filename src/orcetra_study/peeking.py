"""What selecting on the test rows is made of, and on which tables it matters. It is post hoc."""

from dataclasses import replace

import pandas as pd

from orcetra_study.rerun import VALIDATION_ONLY
from orcetra_study.what_if import WhatIf
from unpeeked.study import CORRECTED, EVERY_PROTOCOL, ORIGINAL
from unpeeked.study.analysis import Estimate, Strata, paired_bootstrap, rate, shapley

SMALL_BELOW_ROWS = 10_000
# The two protocols with validation rows, by the setting that the other two switches make.
SETTINGS = {"original": VALIDATION_ONLY, "corrected": CORRECTED}


def steps(what_if: WhatIf, sizes: Strata | None) -> pd.DataFrame:
    """Orcetra's wins with peeking, with peeking and fewer training rows, and without peeking."""
    rows = []
    for setting, protocol in SETTINGS.items():
        picks = what_if.both_picks(protocol)
        gains = picks.by_test - picks.by_validation
        row = {
            "setting": setting,
            "peeking": what_if.wins(replace(protocol, selection=ORIGINAL.selection)).sum(),
            "fewer_rows": picks.by_test.sum(),
            "honest": picks.by_validation.sum(),
            **_points(gains, what_if).named("gain"),
        }
        weighted = sizes.mean(gains, what_if.standards) if sizes else None
        rows.append(row | (weighted.times(100).named("weighted") if weighted else {}))
    return pd.DataFrame(rows)


def shares(what_if: WhatIf) -> pd.DataFrame:
    """Divides the Shapley value of selection into peeking and the rows lost to validation."""
    wins = {protocol: what_if.wins(protocol) for protocol in EVERY_PROTOCOL}
    # If Orcetra went on peeking after the repair, the lost rows would be all that it costs.
    still_peeking = wins | {
        protocol: what_if.both_picks(protocol).by_test
        for protocol in EVERY_PROTOCOL
        if protocol.selection == CORRECTED.selection
    }
    whole, lost_rows = shapley(wins).selection, shapley(still_peeking).selection
    parts = {"selection": whole, "peeking": whole - lost_rows, "lost rows": lost_rows}
    return pd.DataFrame(
        {"part": part} | _points(values, what_if).named("drop") for part, values in parts.items()
    )


def by_size(what_if: WhatIf, tables: pd.DataFrame, sizes: Strata) -> pd.DataFrame:
    """The share of tables that only the pick on the test rows wins, in each class and in halves."""
    is_small = tables.set_index("dataset").rows < SMALL_BELOW_ROWS
    groups = {("class", name): sizes.classes == name for name in sizes.weights}
    groups |= {("half", "small"): is_small, ("half", "large"): ~is_small}
    rows = []
    for setting, protocol in SETTINGS.items():
        picks = what_if.both_picks(protocol)
        is_decided = picks.by_test > picks.by_validation
        for (grouping, size), is_member in groups.items():
            if not (count := int(is_member.sum())):
                continue
            decided = int((is_decided & is_member).sum())
            row = {"setting": setting, "grouping": grouping, "size": size, "datasets": count}
            row |= {"decided": decided, "small_below": SMALL_BELOW_ROWS}
            rows.append(row | rate(decided, count, what_if.standards).named("share"))
    return pd.DataFrame(rows)


def _points(changes: pd.Series, what_if: WhatIf) -> Estimate:
    return paired_bootstrap(changes.round(12), what_if.standards).times(100)
