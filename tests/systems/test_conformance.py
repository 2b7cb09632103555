"""The public conformance suite, on every built-in system and on some that are unsound."""

from pathlib import Path

import pytest

from unpeeked import check_system
from unpeeked.systems.built_in import APART
from unpeeked.systems.catalogue import ADAPTERS

MEAN = """
import numpy as np
from unpeeked.systems.built_in import APART
randomised = True
gives_probabilities = False

def solve(task):
    noise = np.random.default_rng({seed}).random()
    guess = task.y_train.mode()[0] if task.kind == "classification" else task.y_train.mean() + noise
    yield [guess] * {rows}
"""


@pytest.mark.parametrize("name", [name for name in ADAPTERS if name not in APART])
def test_a_built_in_system_passes(name):
    *soundness, seed = check_system(name, budget_s=1.5)
    assert [trial for trial in soundness if trial.passed is False] == []
    assert soundness[0].passed
    # Their first models take no seed, and a slow machine may get no further in this budget.
    assert seed.passed is not False or name in ("flaml", "orcetra")
    assert ("does not declare" in seed.evidence) is (name in ("constant", "reference"))


@pytest.mark.slow
def test_another_seed_changes_flamls_search():
    steps = ("system.flaml.settings.estimator_list=[lgbm]", "+system.flaml.settings.max_iter=12")
    assert check_system("flaml", *steps, budget_s=30)[-1].passed


@pytest.mark.parametrize(("seed", "verdict"), [("task.seed", True), ("0", False), ("None", None)])
def test_another_seed_must_change_a_randomised_system(cli, seed, verdict):
    Path("mine.py").write_text(MEAN.format(seed=seed, rows="len(task.X_test)"))
    assert check_system("mine.py")[-1].passed is verdict


def test_the_command_fails_an_unsound_system(cli):
    Path("mine.py").write_text(MEAN.format(seed=0, rows=3))
    done = cli("check", "mine.py")
    assert done.returncode == 1
    assert "FAIL  accuracy on true or false" in done.stdout
    assert "wrong_length" in done.stdout
