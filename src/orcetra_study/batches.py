"""The two batches of the study's 60 s logs. This is an observation, and its cause is unknown."""

import pandas as pd

from orcetra_study import SUBJECT
from orcetra_study.against_logs import ON_A_BOARD, side_by_side
from orcetra_study.shared_cores import PINNED_ONLY
from orcetra_study.what_if import WhatIf
from unpeeked.study import Standards
from unpeeked.study.analysis import make_board


def batch_of(logs: pd.DataFrame) -> pd.Series:
    """The day in the name of each row's file."""
    return logs.file.str.extract(r"_(\d{8})_")[0]


def flaml_against_less_time(
    sixty: pd.DataFrame, thirty: pd.DataFrame, standards: Standards
) -> pd.DataFrame:
    """In each batch, how often FLAML's log at 60 s is better and worse than its log at 30 s."""
    longer, shorter = (logs[logs.system == "flaml"] for logs in (sixty, thirty))
    return pd.DataFrame(
        {"batch": batch} | _better_and_worse(own, shorter, standards)
        for batch, own in longer.groupby(batch_of(longer))
    )


def against_our_pinned_rivals(what_if: WhatIf, logged: pd.DataFrame) -> pd.DataFrame:
    """In each batch, our pinned FLAML against its log, and the logged Orcetra against both."""
    pinned, standards = what_if.cell(PINNED_ONLY), what_if.standards
    rows = []
    for batch, own in logged.groupby(batch_of(logged)):
        rivals = pinned[(pinned.system != SUBJECT) & pinned.dataset.isin(own.dataset)]
        mixed = pd.concat([own[own.system == SUBJECT][ON_A_BOARD], rivals[ON_A_BOARD]])
        ours, theirs = rivals[rivals.system == "flaml"], own[own.system == "flaml"]
        row = {"batch": batch} | _better_and_worse(ours, theirs, standards)
        row["wins_against_logged"] = make_board(own, standards).wins()[SUBJECT].sum()
        row["wins_against_ours"] = make_board(mixed, standards).wins()[SUBJECT].sum()
        rows.append(row)
    return pd.DataFrame(rows)


def _better_and_worse(
    runs: pd.DataFrame, others: pd.DataFrame, standards: Standards
) -> dict[str, int]:
    runs = runs[runs.dataset.isin(others.dataset)]
    others = others[others.dataset.isin(runs.dataset)]
    advantage = side_by_side(runs, others, standards).advantage
    return {
        "compared": len(advantage),
        "better": int((advantage > 0).sum()),
        "worse": int((advantage < 0).sum()),
    }
