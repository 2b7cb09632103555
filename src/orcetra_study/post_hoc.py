"""The analyses that were chosen after we had seen the results. None changes a planned verdict."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import pandas as pd

from orcetra_study import batches, bias, lateness, peeking, second_split, shared_cores
from orcetra_study.against_logs import can_stand_beside, logged_runs
from orcetra_study.alternatives import Judge, unstratified_error
from orcetra_study.published_error import against_published_rate
from orcetra_study.rerun import UNSTOPPED, VALIDATION_ONLY
from orcetra_study.sizes import size_strata
from orcetra_study.what_if import SPLIT, NotRecorded, WhatIf
from unpeeked.study import CORRECTED, ORIGINAL, Protocol, Standards
from unpeeked.study.analysis import make_board, rows_of, selection_bias


def analyse(
    *,
    runs: pd.DataFrame,
    candidates: pd.DataFrame,
    hand_ins: pd.DataFrame,
    last_hand_ins: pd.DataFrame,
    bias_by_table: pd.DataFrame | None,
    tables: pd.DataFrame,
    logs: pd.DataFrame | None,
    published: Mapping[str, float],
    standards: Standards,
) -> dict[str, pd.DataFrame]:
    """A table whose jobs this build did not run is left out."""
    own = tables[tables.logged_id.notna()]
    if len(own):
        runs = runs[runs.dataset.isin(own.dataset)]
        candidates = candidates[candidates.dataset.isin(own.dataset)]
    what_if = WhatIf(runs, candidates, hand_ins, standards)
    sizes = size_strata(own) if len(own) else None
    logged = _logged(runs, own, logs)
    logged_board = None if logged is None else make_board(logged, standards)
    ends = _bias_ends(what_if, bias_by_table) if len(own) else {}

    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "alternatives": Judge(what_if, published, own, logged_board, ends).table,
        "refits": lambda: lateness.refits(what_if),
        "late_rivals": lambda: lateness.late_rivals(what_if),
        "pairs": lambda: lateness.pairs(what_if),
        "peeking_steps": lambda: peeking.steps(what_if, sizes),
        "peeking_shares": lambda: peeking.shares(what_if),
        "slowdowns": lambda: shared_cores.slowdowns(what_if),
        "models_fitted": lambda: shared_cores.models_fitted(what_if, last_hand_ins),
        "cores_steps": lambda: shared_cores.steps(what_if),
    }
    if sizes is not None:
        makers["peeking_by_size"] = lambda: peeking.by_size(what_if, own, sizes)
    if logged is not None:
        makers["batches_rerun"] = lambda: batches.against_our_pinned_rivals(what_if, logged)
    if UNSTOPPED in ends:
        makers["published_bias"] = lambda: _error_of_the_published_bias(ends[UNSTOPPED], own)
    findings = {}
    for name, make in makers.items():
        with suppress(NotRecorded):
            findings[name] = make()
    return {name: table for name, table in findings.items() if not table.empty}


def unrefitted_against_the_study(
    wins: pd.DataFrame, published: Mapping[str, float], standards: Standards
) -> pd.DataFrame:
    """The same rules, applied to the second split's results that its plan does not judge."""
    rates = (published["win_rate_original"], published["win_rate_corrected"])
    original = against_published_rate(wins.original.sum(), len(wins), *rates, standards)
    others = second_split.against_the_study(wins.original, wins.corrected, published, standards)
    return second_split.rulings_table({"win_rate_original": original} | others, published)


def _logged(
    runs: pd.DataFrame, own: pd.DataFrame, logs: pd.DataFrame | None
) -> pd.DataFrame | None:
    if logs is None or own.empty:
        return None
    logged = logged_runs(logs, own)
    ours = rows_of(runs[runs.experiment == "main"], ORIGINAL)
    return logged if can_stand_beside(ours, logged) else None


def _bias_ends(what_if: WhatIf, planned: pd.DataFrame | None) -> dict[Protocol, pd.DataFrame]:
    """`planned` has the bias for each table and K in the searches that no deadline stopped."""
    if planned is None:
        return {}
    ends = {UNSTOPPED: bias.at_the_ends(planned)}
    with suppress(NotRecorded):
        in_time = what_if.search(CORRECTED).groupby(SPLIT).size().groupby("dataset").min()
        ends[CORRECTED] = bias.at_the_ends(planned[planned.k <= planned.dataset.map(in_time)])
    with suppress(NotRecorded):
        if found := selection_bias(what_if.search(VALIDATION_ONLY), what_if.standards):
            ends[VALIDATION_ONLY] = bias.at_the_ends(found["bias_by_table"])
    return ends


def _error_of_the_published_bias(ends: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    sizes = size_strata(own, "classification")
    if not sizes.covers(ends.index):
        raise NotRecorded
    return pd.DataFrame([{"standard_error": unstratified_error(bias.on_all_rows(ends), sizes)}])
