"""The refit and the late rivals: two things that a deadline's rules leave open. It is post hoc."""

from contextlib import suppress

import pandas as pd

from orcetra_study import SUBJECT
from orcetra_study.alternatives import tests_against_rivals
from orcetra_study.choices import Analysis, Late, Refit
from orcetra_study.rerun import UNSTOPPED
from orcetra_study.what_if import SPLIT, NotRecorded, WhatIf
from unpeeked.study import CORRECTED


def refits(what_if: WhatIf) -> pd.DataFrame:
    """Orcetra's wins under the corrected protocol, and on how many splits its refit is known."""
    rows = []
    for name, refit in {"refit": Refit.WHERE_RECORDED, "defaults": Refit.DEFAULTS}.items():
        refitted = what_if.refitted(what_if.search(CORRECTED, refit))
        wins = what_if.wins(CORRECTED, Analysis(refit=refit)).sum()
        known = refitted.is_refitted.sum()
        rows.append({"name": name, "wins": wins, "splits": len(refitted), "refitted": known})
    return pd.DataFrame(rows)


def late_rivals(what_if: WhatIf) -> pd.DataFrame:
    """How each rival keeps time on pinned cores, and what the deadline costs it."""
    stopped, unstopped = what_if.board(CORRECTED), what_if.board(UNSTOPPED)
    runs = what_if.cell(UNSTOPPED)
    in_time = what_if.cell(CORRECTED).set_index([*SPLIT, "system"]).error.notna()
    runs = runs.join(in_time.rename("is_in_time"), on=[*SPLIT, "system"])
    rows = []
    for system, own in runs[runs.system != SUBJECT].groupby("system", sort=False):
        overruns_s = own.wall_s - own.budget_s
        failures = own[~own.is_in_time]
        rows.append(
            {
                "system": system,
                "runs": len(own),
                "over_budget": (overruns_s > 0).sum(),
                "median_overrun_s": overruns_s.median(),
                "failures": len(failures),
                "with_catboost": (failures.model == "catboost").sum(),
                "wins": stopped.wins()[system].sum(),
                "wins_unstopped": unstopped.wins()[system].sum(),
                "catboost_wins_unstopped": _catboost_wins(failures, unstopped.wins()[system]),
            }
        )
    return pd.DataFrame(rows)


def pairs(what_if: WhatIf) -> pd.DataFrame:
    """Orcetra against each rival on pinned cores, with and without the deadline and the refit."""
    tables = []
    for refit in (Refit.NONE, Refit.WHERE_RECORDED):
        for late in (Late.FAILS, Late.ALL_COUNT):
            with suppress(NotRecorded):
                board = what_if.board(CORRECTED, Analysis(refit=refit, late=late))
                about = {"has_refit": refit is not Refit.NONE, "has_deadline": late is Late.FAILS}
                wins = board.wins()[SUBJECT].sum()
                tables.append(tests_against_rivals(board).assign(**about, wins=wins))
    if not tables:
        raise NotRecorded
    return pd.concat(tables)


def _catboost_wins(failures: pd.DataFrame, wins: pd.Series) -> int:
    """The tables that a late CatBoost model would have won."""
    return int(wins[failures.dataset[failures.model == "catboost"].unique()].sum())
