"""How exactly prediction is timed, and how often a tuned estimator ends within its budget.

python benchmarks/estimators.py
"""

import tempfile
from pathlib import Path

import pandas as pd

import unpeeked
from unpeeked.store.provenance import this_machine

SLEEPS_S = (0.05, 0.2, 0.5)
SLEEPER = """
import time

class Model:
    def __init__(self, seconds):
        self.seconds = seconds

    def predict(self, X):
        time.sleep(self.seconds)
        return [0.0] * len(X)

def fit(task):
    return Model(task.settings["seconds"])
"""
TUNED = ["lightgbm_tuned", "xgboost_tuned", "linear_tuned"]
BUDGETS_S = (3, 10)


def timing(folder: Path) -> str:
    (folder / "sleeper.py").write_text(SLEEPER)
    sleeps = {f"sleeper_{number}": seconds for number, seconds in enumerate(SLEEPS_S)}
    entries = [
        f"+system.{name}={{adapter:{folder}/sleeper.py,settings:{{seconds:{seconds}}}}}"
        for name, seconds in sleeps.items()
    ]
    table = pd.DataFrame({"x": range(5000), "y": [row / 7 for row in range(5000)]})
    race = unpeeked.run(
        *entries, data=table, target="y", systems=list(sleeps), repeats=10, out=folder / "timing"
    )
    off_ms = 1000 * (race.results.infer_s - race.results.system.map(sleeps)).abs()
    return (
        f"{len(off_ms)} sleeping models are timed to within {off_ms.median():.1f} ms at the "
        f"median, and {off_ms.max():.1f} ms at the worst."
    )


def punctuality(folder: Path, budget_s: int) -> str:
    options = {"preprocess": "typed", "budget_s": budget_s, "out": folder / f"tuning-{budget_s}"}
    results = unpeeked.run("suite=embedded", systems=TUNED, **options).results
    late = results[results.score.isna() | results.over_budget]
    names = [f"{own.system} on {own.dataset} ({own.wall_s:.1f} s)" for own in late.itertuples()]
    return (
        f"{len(results) - len(late)} of {len(results)} tuned jobs have a score within their "
        f"{budget_s} s. The median takes {results.wall_s.median():.2f} s. "
        f"Late: {', '.join(names) or 'none'}."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = [timing(Path(scratch)), *(punctuality(Path(scratch), own) for own in BUDGETS_S)]
    print(this_machine(), *lines, sep="\n")
