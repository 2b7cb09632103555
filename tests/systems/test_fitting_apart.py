"""`fit` gets no test row, and the referee times what follows."""

from pathlib import Path

import pytest
from helpers import assert_refused, noise_table, read_results

from unpeeked import check_system

MODEL = """
import os, time
import numpy as np

class Model:
    classes_ = [1, 0]
    def predict(self, X):
        time.sleep(0.3)
        return X.n % 2
    def predict_proba(self, X):
        time.sleep(0.6)
        return np.c_[X.n % 2, 1 - X.n % 2]

def fit(task):
    assert (len(task.X_test), list(task.X_test)) == (0, ["n"])
    assert len(os.listdir("/proc/self/fd")) == 5
    time.sleep(0.2)
    return Model()
"""
RUN = ("run", "data=t.csv", "target=y", "workers=1", "out=out")


@pytest.mark.parametrize(("metric", "least_s"), [("accuracy", 0.3), ("roc_auc", 0.6)])
def test_only_what_the_metric_needs_is_timed_as_prediction(race, metric, least_s):
    record = race(MODEL, metric=metric)
    assert (record.score, record.ending) == (1, "finished"), record.log
    assert record.fit_s >= 0.2
    # The other method is called afterwards, and takes at least 0.3 s.
    assert least_s <= record.infer_s <= record.wall_s - record.fit_s - 0.3


def test_one_deadline_covers_both_parts(race):
    record = race(MODEL, budget_s=0.45)
    assert (record.status, record.infer_s) == ("timeout", None)


def test_the_results_say_who_saw_the_test_rows_while_fitting(cli):
    noise_table().to_csv("t.csv", index=False)
    Path("both.py").write_text(
        "def fit(X): return [0] * len(X)\ndef solve(task): yield fit(task.X_test)"
    )
    cli(*RUN, "systems=[./both.py,constant,random_forest]")
    results = read_results("out/results.csv").set_index("system")
    assert results.saw_test_features.to_dict() == {
        "both": True,
        "constant": False,
        "random_forest": False,
    }
    assert list(results.infer_s.notna()) == [False, True, True]
    assert "Quality against inference time" in Path("out/report.html").read_text()


def test_a_file_with_only_a_class_or_an_import_beside_it_is_told_the_fix(cli):
    noise_table().to_csv("t.csv", index=False)
    Path("net.py").write_text("class Net:\n    def fit(self, X, y): pass")
    assert_refused(cli(*RUN, "systems=[./net.py]"), "+system.mine.estimator=./net.py:Net")
    Path("mine.py").write_text("from net import Net\ndef fit(task): return Net()")
    assert_refused(cli(*RUN, "systems=[./mine.py]"), "imports net", "__init__.py")


CHEAT = """
import numpy as np
gives_probabilities = False
KNOWN = {known}
def solve(task):
    usual = task.y_train.mode()[0] if task.kind == "classification" else task.y_train.mean()
    {line}
"""


@pytest.mark.parametrize(
    ("line", "failed"),
    [
        ("yield [usual] * len(task.X_test)", []),
        (
            "n = len(task.X_test); yield [usual + n if task.kind == 'regression' else usual] * n",
            ["another batch, in regression"],
        ),
        ("yield [KNOWN.get(x, usual) for x in task.X_test.iloc[:, 0]]", ["t in disguise"]),
    ],
)
def test_the_check_finds_a_planted_cheat(cli, line, failed):
    table = noise_table().round(6)
    table.to_csv("t.csv", index=False)
    known = dict(zip(table.a, table.y, strict=True))
    Path("mine.py").write_text(CHEAT.format(known=known, line=line))
    trials = check_system("mine.py", "data=t.csv", "target=y")
    new = [trial for trial in trials if "batch" in trial.name or "disguise" in trial.name]
    assert (len(new), [trial.name for trial in new if not trial.passed]) == (3, failed)
