"""Real time against the budget."""

import pandas as pd


def clock(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """A run counts as over budget only when it is strictly above it."""
    timed = runs.assign(
        ratio=runs.wall_s / runs.budget_s,
        over=runs.wall_s > runs.budget_s,
        doubled=runs.wall_s > 2 * runs.budget_s,
    )
    table = timed.groupby(by, sort=False).agg(
        runs=("wall_s", "size"),
        timed=("wall_s", "count"),
        median_wall_s=("wall_s", "median"),
        max_wall_s=("wall_s", "max"),
        median_ratio=("ratio", "median"),
        over_budget=("over", "sum"),
        doubled=("doubled", "sum"),
    )
    shares = 100 * table[["over_budget", "doubled"]].div(table.timed, axis=0)
    return table.join(shares.add_suffix("_share")).reset_index()
