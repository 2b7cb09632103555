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
BUDGET_S = 3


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


def punctuality(folder: Path) -> str:
    options = {"preprocess": "typed", "budget_s": BUDGET_S, "out": folder / "tuning"}
    results = unpeeked.run("suite=embedded", systems=TUNED, **options).results
    in_time = results.score.notna() & ~results.over_budget
    return (
        f"{in_time.sum()} of {len(results)} tuned jobs have a score within their {BUDGET_S} s. The "
        f"median takes {results.wall_s.median():.2f} s, and the longest "
        f"{results.wall_s.max():.2f} s."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(this_machine(), timing(Path(scratch)), punctuality(Path(scratch)), sep="\n")
