"""The analysis of our own factorial experiment. A table that lacks its cells is left out."""

from dataclasses import replace

import pandas as pd

from orcetra_study import SUBJECT
from unpeeked.study import CORRECTED, ORIGINAL, Guarantee, Protocol, Standards
from unpeeked.study.analysis import (
    Factorial,
    Strata,
    chosen_both_ways,
    clock,
    rows_of,
    selection_bias,
)

_CELL_AND_SYSTEM = ["protocol", "selection", "deadline", "cores", "system"]
VALIDATION_ONLY = replace(ORIGINAL, selection=CORRECTED.selection)
# The corrected protocol's jobs, each run to its own end.
UNSTOPPED = replace(CORRECTED, deadline=ORIGINAL.deadline)


def analyse(
    runs: pd.DataFrame, candidates: pd.DataFrame, standards: Standards, sizes: Strata | None = None
) -> dict[str, pd.DataFrame]:
    """Both tables have a column `experiment`. conf/side.yaml names the side experiments."""
    main = experiment(runs, "main")
    factorial = Factorial(main, standards)
    tables = {
        "standings": factorial.standings(),
        "provenance": pd.DataFrame([_provenance(runs, candidates)]),
        "clock": clock(main, _CELL_AND_SYSTEM).merge(_usage(main)),
        "times": main[[*_CELL_AND_SYSTEM, "dataset", "wall_s", "budget_s", "key"]],
        "tests": factorial.tests(SUBJECT),
        "friedman": factorial.friedman(),
        "reseeded": factorial.reseeded(experiment(runs, "reseeded")),
        **selection_bias(side_or_main(candidates, "candidates", UNSTOPPED), standards),
    }
    if SUBJECT in set(main.system) and main.system.nunique() > 1:
        tables |= {
            "change": factorial.change(SUBJECT),
            "pinning": factorial.pinning(),
            "no_search": factorial.with_stand_in(SUBJECT, without_search(runs, candidates)),
            "attribution": factorial.attribution(SUBJECT, sizes),
            "orders": factorial.orders(SUBJECT),
            "within_search": factorial.within_search(
                SUBJECT,
                side_or_main(runs, "within_search", VALIDATION_ONLY),
                side_or_main(candidates, "within_search", VALIDATION_ONLY),
            ),
        }
    return {name: table for name, table in tables.items() if not table.empty}


def experiment(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[table.experiment == name]


def without_search(runs: pd.DataFrame, candidates: pd.DataFrame) -> pd.DataFrame:
    """Orcetra's runs under the original and the corrected protocol, with its defaults alone."""
    side, shown = experiment(runs, "no_search"), of_orcetra(candidates)
    if len(side) or shown.empty:
        return side
    cells = []
    for protocol in (ORIGINAL, CORRECTED):
        own = rows_of(of_orcetra(runs), protocol)
        defaults = rows_of(shown[shown.searched == 0], protocol)
        # Under the original protocol the selection rows are the test rows.
        picks = chosen_both_ways(defaults).by_validation.rename("error")
        cells.append(own.drop(columns=["error", "score"]).merge(picks.reset_index(), how="left"))
    return pd.concat(cells, ignore_index=True)


def of_orcetra(table: pd.DataFrame) -> pd.DataFrame:
    main = experiment(table, "main")
    return main[main.system == SUBJECT]


def side_or_main(table: pd.DataFrame, side: str, protocol: Protocol) -> pd.DataFrame:
    """Without the side experiment, Orcetra's main jobs under `protocol` stand in for it."""
    own = experiment(table, side)
    return own if len(own) else rows_of(of_orcetra(table), protocol)


def _usage(runs: pd.DataFrame) -> pd.DataFrame:
    # Only Orcetra notes these counts.
    runs = runs.astype({"candidates": float, "searched": float, "errors": float})
    return runs.groupby(_CELL_AND_SYSTEM, sort=False, as_index=False).agg(
        median_cpu_s=("cpu_s", "median"),
        stopped=("stopped", "sum"),
        median_candidates=("candidates", "median"),
        searches=("searched", lambda searched: int((searched > 0).sum())),
        candidate_errors=("errors", "sum"),
    )


def _provenance(runs: pd.DataFrame, candidates: pd.DataFrame) -> dict[str, object]:
    # A replayed row has only the start of its job.
    jobs = runs.sort_values("wall_s", ascending=False, kind="stable").drop_duplicates("key")
    tables = jobs.drop_duplicates("dataset")
    timed = jobs[jobs.wall_s > 0]
    always_held = set.intersection(*(set(names.split()) for names in jobs.guarantees))
    return {
        "jobs": len(jobs),
        "failures": int((jobs.status != "ok").sum()),
        "cut_short": int((jobs.replayed_at_s.notna() & jobs.stopped).sum()),
        "superseded": int(jobs.superseded.sum()),
        "dirty": int(jobs.dirty.eq(True).sum()),
        "thinned": _thinned(jobs, candidates),
        "hours": jobs.wall_s.sum() / 3600,
        "classification": int((tables.kind == "classification").sum()),
        "regression": int((tables.kind == "regression").sum()),
        "machines": "; ".join(sorted(jobs.machine.unique())),
        "kinds_of_machine": jobs.machine.nunique(),
        "mixed_hardware": int((jobs.groupby("dataset").machine.nunique() > 1).sum()),
        "neighbour_share": 100 * timed.neighbour_s.sum() / timed.wall_s.sum(),
        "waived": ", ".join(name for name in Guarantee if name not in always_held),
    }


def _thinned(jobs: pd.DataFrame, candidates: pd.DataFrame) -> int:
    """The number of searches with more candidates than their records could keep."""
    kept = candidates.groupby("key").position.nunique()
    tried = jobs.set_index("key").candidates.astype(float).reindex(kept.index)
    return int((kept < tried).sum())
