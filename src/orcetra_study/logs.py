"""The reanalysis of the published logs."""

from dataclasses import replace

import pandas as pd

from orcetra_study import SUBJECT
from orcetra_study.batches import batch_of, flaml_against_less_time
from unpeeked.study import Standards
from unpeeked.study.analysis import Board, clock, make_board, paired_tests, rate, standings

# The keys of orcetra.models.registry.get_baselines, which analysis may not import.
DEFAULT_MODELS = frozenset(
    {"LinearRegression", "Ridge", "LogisticRegression", "RandomForest", "ExtraTrees"}
    | {"GradientBoosting", "HistGradientBoosting", "XGBoost", "LightGBM"}
)
TOLERANCES = (0, 1e-6, 1e-4, 1e-3, 1e-2)


def reanalyse(logs: pd.DataFrame, standards: Standards) -> dict[str, pd.DataFrame]:
    """`logs` has a row for each system on each logged line; `series` is 60s, 30s or rerun."""
    scored = logs[logs.status == "success"]
    sixty, thirty = (scored[scored.series == series] for series in ("60s", "30s"))
    slices = {
        "60s": sixty,
        **{f"60s {kind}": rows for kind, rows in sixty.groupby("kind")},
        "30s": thirty,
    }
    boards = {name: _board(rows, standards) for name, rows in slices.items()}
    return {
        "log_standings": pd.concat(
            standings(board, standards).assign(scope=name) for name, board in boards.items()
        ),
        "log_tests": pd.concat(
            paired_tests(boards[name], _pairs(boards[name]), standards).assign(scope=name)
            for name in ("60s", "30s")
        ),
        "log_clock": clock(pd.concat([sixty, thirty]), ["series", "system"]),
        "log_times": sixty[["dataset", "system", "wall_s", "budget_s"]],
        "log_sensitivity": _sensitivity(logs, standards),
        "log_batches": _batches(sixty, thirty, standards),
        "log_facts": pd.DataFrame([_facts(logs, sixty)]),
    }


def _board(rows: pd.DataFrame, standards: Standards, keep: str = "first") -> Board:
    rows = rows.sort_values("timestamp", kind="stable")
    return make_board(rows.drop_duplicates(["dataset", "system"], keep=keep), standards)


def _pairs(board: Board) -> list[tuple[str, str]]:
    return [(SUBJECT, rival) for rival in board.systems if rival != SUBJECT]


def _sensitivity(logs: pd.DataFrame, standards: Standards) -> pd.DataFrame:
    """Orcetra's win rate under each choice that the headline silently makes."""
    scored, tolerance = logs[logs.status == "success"], standards.tie_tolerance

    def wins(series: list[str], tolerance: float = tolerance, keep: str = "first") -> pd.Series:
        rule = replace(standards, tie_tolerance=tolerance)
        return _board(scored[scored.series.isin(series)], rule, keep).wins()[SUBJECT]

    sixty, thirty = wins(["60s"]), wins(["30s"])
    names = scored.drop_duplicates("dataset").set_index("dataset").name
    errors = logs[(logs.series == "30s") & (logs.status != "success") & (logs.system == SUBJECT)]
    variants = [
        ("60s", "headline", "as published", sixty),
        ("60s", "supersede", "the first run of a data set counts", wins(["60s", "rerun"])),
        ("60s", "supersede", "the last run counts", wins(["60s", "rerun"], keep="last")),
        *(("60s", "ties", f"tie within {t:g}", wins(["60s"], t)) for t in TOLERANCES),
        ("60s", "names", "one vote for each name", sixty.groupby(names).mean()),
        ("30s", "headline", "as published", thirty),
        ("30s", "errors", "error rows count, as not won", [*thirty, *[False] * len(errors)]),
        ("30s", "names", "one vote for each name", thirty.groupby(names).mean()),
    ]
    return pd.DataFrame(
        {"series": series, "choice": choice, "variant": variant}
        | {"wins": float(sum(votes)), "datasets": len(votes)}
        | rate(sum(votes), len(votes), standards).named("win_rate")
        for series, choice, variant, votes in variants
    )


def _batches(sixty: pd.DataFrame, thirty: pd.DataFrame, standards: Standards) -> pd.DataFrame:
    dated = sixty.assign(batch=batch_of(sixty))
    rates = pd.concat(
        standings(_board(rows, standards), standards).assign(batch=batch)
        for batch, rows in dated.groupby("batch")
    )
    times = clock(dated[dated.system == SUBJECT], ["batch", "system"])
    return times.merge(rates).merge(flaml_against_less_time(sixty, thirty, standards))


def _facts(logs: pd.DataFrame, sixty: pd.DataFrame) -> dict[str, object]:
    subject = logs[logs.system == SUBJECT]
    models = subject.model.dropna()
    times = sixty.pivot_table(index="dataset", columns="system", values="wall_s")
    names = sixty.drop_duplicates("dataset").name.value_counts()
    return {
        "files": logs.file.nunique(),
        "time_ratio": (times[SUBJECT] / times["autogluon"]).median(),
        "error_rows": int((subject.status != "success").sum()),
        "winners": len(models),
        "default_winners": int(models.isin(DEFAULT_MODELS).sum()),
        "searched_winners": int(models.str.contains("(", regex=False).sum()),
        "median_iterations": subject.iterations.median(),
        "names": len(names),
        "commonest_name": names.index[0],
        "commonest_name_count": int(names.iloc[0]),
    }
