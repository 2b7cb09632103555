"""The analysis of our own factorial experiment. A table that lacks its cells is left out."""

import pandas as pd

from orcetra_study import SUBJECT
from unpeeked.study import Guarantee, Standards
from unpeeked.study.analysis import Factorial, clock, selection_bias

_CELL_AND_SYSTEM = ["protocol", "selection", "deadline", "cores", "system"]


def analyse(
    runs: pd.DataFrame, candidates: pd.DataFrame, standards: Standards
) -> dict[str, pd.DataFrame]:
    """Both tables have a column `experiment`. conf/side.yaml names the side experiments."""
    main = _experiment(runs, "main")
    factorial = Factorial(main, standards)
    tables = {
        "standings": factorial.standings(),
        "provenance": pd.DataFrame([_provenance(runs)]),
        "clock": clock(main, _CELL_AND_SYSTEM).merge(_usage(main)),
        "times": main[[*_CELL_AND_SYSTEM, "dataset", "wall_s", "budget_s", "key"]],
        "tests": factorial.tests(SUBJECT),
        "friedman": factorial.friedman(),
        "reseeded": factorial.reseeded(_experiment(runs, "reseeded")),
        **selection_bias(_experiment(candidates, "candidates"), standards),
    }
    if SUBJECT in set(main.system) and main.system.nunique() > 1:
        tables |= {
            "change": factorial.change(SUBJECT),
            "pinning": factorial.pinning(),
            "no_search": factorial.with_stand_in(SUBJECT, _experiment(runs, "no_search")),
            "attribution": factorial.attribution(SUBJECT),
            "orders": factorial.orders(SUBJECT),
            "within_search": factorial.within_search(
                SUBJECT,
                _experiment(runs, "within_search"),
                _experiment(candidates, "within_search"),
            ),
        }
    return {name: table for name, table in tables.items() if not table.empty}


def _experiment(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table[table.experiment == name]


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


def _provenance(runs: pd.DataFrame) -> dict[str, object]:
    jobs = runs.drop_duplicates("key")
    tables = jobs.drop_duplicates("dataset")
    timed = jobs[jobs.wall_s > 0]
    always_held = set.intersection(*(set(names.split()) for names in jobs.guarantees))
    return {
        "jobs": len(jobs),
        "failures": int((jobs.status != "ok").sum()),
        "superseded": int(jobs.superseded.sum()),
        "dirty": int(jobs.dirty.eq(True).sum()),
        "hours": jobs.wall_s.sum() / 3600,
        "classification": int((tables.kind == "classification").sum()),
        "regression": int((tables.kind == "regression").sum()),
        "machines": "; ".join(sorted(jobs.machine.unique())),
        "mixed_hardware": int((jobs.groupby("dataset").machine.nunique() > 1).sum()),
        "neighbour_share": 100 * timed.neighbour_s.sum() / timed.wall_s.sum(),
        "waived": ", ".join(name for name in Guarantee if name not in always_held),
    }
