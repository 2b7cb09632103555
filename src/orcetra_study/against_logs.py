"""Our runs beside the study's logged ones, table by table. None of this decides a verdict."""

from dataclasses import replace

import pandas as pd

from orcetra_study import SUBJECT
from unpeeked.study import CORRECTED, ORIGINAL, Standards
from unpeeked.study.analysis import Board, change_in_wins, make_board, rate, rows_of

DEFAULTS = "orcetra_defaults"
# The logs round each score to six decimals.
_SAME_SCORE = 1e-6
ON_A_BOARD = ["dataset", "repeat", "fold", "system", "error", "constant_error", "has_size"]


def compare_with_logs(
    runs: pd.DataFrame,
    defaults: pd.DataFrame,
    tables: pd.DataFrame,
    logs: pd.DataFrame,
    standards: Standards,
) -> dict[str, pd.DataFrame]:
    """`defaults` has Orcetra's runs without its search, if they are known."""
    ours, logged = rows_of(runs, ORIGINAL), logged_runs(logs, tables)
    if not can_stand_beside(ours, logged):
        return {}
    defaults = rows_of(defaults, ORIGINAL)
    pairs = {name: (own, logged[logged.system == name]) for name, own in ours.groupby("system")}
    ours_by_variant = {SUBJECT: make_board(ours, standards)}
    if len(defaults):
        pairs[DEFAULTS] = (defaults, logged[logged.system == SUBJECT])
        stand_in = defaults.assign(system=SUBJECT)[ON_A_BOARD]
        rivals = ours[ours.system != SUBJECT][ON_A_BOARD]
        ours_by_variant[DEFAULTS] = make_board(pd.concat([stand_in, rivals]), standards)
    by_table = pd.concat(
        side_by_side(*pair, standards).assign(system=name) for name, pair in pairs.items()
    )
    logged_board = make_board(logged, standards)
    winners = pd.DataFrame(
        {"variant": name} | _winners(board, logged_board, standards)
        for name, board in ours_by_variant.items()
    )
    starts = {"ours": ours_by_variant[SUBJECT], "logged": logged_board}
    return {
        "against_logs": by_table.assign(
            winner=by_table.dataset.map(starts["ours"].winners()),
            logged_winner=by_table.dataset.map(logged_board.winners()),
        ),
        "log_agreement": _agreement(by_table, standards),
        "log_winners": winners,
        "log_change": _drops(starts, rows_of(runs, CORRECTED), logged, standards),
    }


def logged_runs(logs: pd.DataFrame, tables: pd.DataFrame) -> pd.DataFrame:
    """The runs behind the study's headline, under our names for their tables."""
    scored = logs[(logs.status == "success") & (logs.series == "60s")]
    first = scored.sort_values("timestamp", kind="stable").drop_duplicates(["dataset", "system"])
    names = tables.set_index("logged_id").dataset
    own = first[first.dataset.isin(names.index)]
    return own.assign(dataset=own.dataset.map(names), repeat="0", fold="0")


def can_stand_beside(ours: pd.DataFrame, logged: pd.DataFrame) -> bool:
    """Other systems, splits or metrics have nothing in the logs to stand beside."""
    return _contents(ours) == _contents(logged)


def _contents(runs: pd.DataFrame) -> list[list[str]]:
    return sorted(runs[["dataset", "system", "metric"]].to_numpy().tolist())


def side_by_side(ours: pd.DataFrame, logged: pd.DataFrame, standards: Standards) -> pd.DataFrame:
    """One system's runs. `advantage` is scale-free, and above 0 where our error is lower."""
    both = [ours.assign(system="ours")[ON_A_BOARD], logged.assign(system="logged")[ON_A_BOARD]]
    rounding = replace(standards, tie_tolerance=_SAME_SCORE, relative_tie_tolerance=_SAME_SCORE)
    board = make_board(pd.concat(both), rounding)
    ours, logged = ours.set_index("dataset"), logged.set_index("dataset")
    columns = {
        "error": ours.error,
        "logged_error": logged.error,
        "advantage": board.advantage("ours", "logged"),
        "budgets": ours.wall_s / ours.budget_s,
        "logged_budgets": logged.wall_s / logged.budget_s,
    }
    return pd.DataFrame(columns).reset_index()


def _agreement(by_table: pd.DataFrame, standards: Standards) -> pd.DataFrame:
    overruns = by_table.budgets >= standards.overrun_ratio
    logged_overruns = by_table.logged_budgets >= standards.overrun_ratio
    counts = by_table[["system"]].assign(
        datasets=1,
        same=by_table.advantage == 0,
        better=by_table.advantage > 0,
        worse=by_table.advantage < 0,
        overruns=overruns,
        logged_overruns=logged_overruns,
        shared_overruns=overruns & logged_overruns,
    )
    medians = by_table.groupby("system")[["advantage", "budgets", "logged_budgets"]].median()
    return counts.groupby("system").sum().join(medians.add_prefix("median_")).reset_index()


def _winners(ours: Board, logged: Board, standards: Standards) -> dict[str, float]:
    same = int((ours.winners() == logged.winners()).sum())
    return {
        "datasets": len(ours),
        "wins": int(ours.wins()[SUBJECT].sum()),
        "logged_wins": int(logged.wins()[SUBJECT].sum()),
        "same_winner": same,
        **rate(same, len(ours), standards).named("same_share"),
    }


def _drops(
    starts: dict[str, Board], corrected: pd.DataFrame, logged: pd.DataFrame, standards: Standards
) -> pd.DataFrame:
    """To our corrected protocol from each start: on all tables, and where the logs overran."""
    if corrected.empty:
        return pd.DataFrame()
    after = make_board(corrected, standards).wins()[SUBJECT]
    orcetra = logged[logged.system == SUBJECT]
    overran = orcetra.dataset[orcetra.wall_s >= standards.overrun_ratio * orcetra.budget_s]
    rows = []
    for scope, datasets in {"all": after.index, "logged overrun": sorted(overran)}.items():
        if not len(datasets):
            continue
        for start, board in starts.items():
            won, still_won = board.wins()[SUBJECT][datasets], after[datasets]
            row = {"start": start, "scope": scope, "before": won.sum(), "after": still_won.sum()}
            rows.append(row | change_in_wins(won, still_won, standards))
    return pd.DataFrame(rows)
