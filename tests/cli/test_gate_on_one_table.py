import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_refused, contestant, read_results

from unpeeked.store.registrations import latest_registration, save_registration

# `wrong` is the share of the rows that it gets wrong.
ERRING = "yield np.where(task.X_test.n // 2 % 100 < 100 * {wrong}, 1 - right, right)"
RACE = ["data=t.csv", "target=y", "workers=1", "out=out"]
SYSTEMS = "systems=[good.py,near.py,poor.py,crash.py]"


@pytest.fixture(autouse=True)
def _project(cli):
    n = np.arange(2000)
    pd.DataFrame({"n": n, "shop": n // 10, "y": n % 2}).to_csv("t.csv", index=False)
    for name, wrong in (("good", 0.1), ("near", 0.11), ("poor", 0.3)):
        Path(f"{name}.py").write_text(contestant(ERRING.format(wrong=wrong)))
    Path("crash.py").write_text(contestant("raise ValueError"))


def gate(cli, system, reference, *options, files=("out",)):
    done = cli("gate", *files, "--system", system, "--reference", reference, "--json", *options)
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["passed"] else 1)
    return found


def test_it_passes_a_better_model_and_blocks_the_others(cli):
    cli("run", *RACE, SYSTEMS)
    scores = read_results("out/results.csv").set_index("system").score
    found = gate(cli, "good", "poor")
    assert found["passed"]
    assert found["score"] == pytest.approx(scores.good - scores.poor)
    assert "this table alone" in found["reason"]
    assert f">{found['score_low']:.3f}" in Path("out/report.html").read_text()
    assert not gate(cli, "good", "poor", "--margin", 0.2)["passed"]
    assert not gate(cli, "poor", "good", "--margin", -0.05)["passed"]
    assert not gate(cli, "good", "near")["passed"]
    assert gate(cli, "near", "good", "--margin", -0.05)["passed"]
    # A baseline that crashed must not wave anything through.
    assert not gate(cli, "poor", "crash")["passed"]
    assert not gate(cli, "crash", "poor", "--margin", -0.9)["passed"]

    cli("score", "out", "--metric", "mcc", "--out", "mcc")
    assert gate(cli, "good", "poor", files=["mcc"])["metric"] == "mcc"
    table = read_results("out/results.csv")
    table.assign(score=table.score.mask(table.system == "poor", 0.99)).to_csv("out/results.csv")
    edited = cli("gate", "out", "--system", "poor", "--reference", "good")
    assert_refused(edited, "not that of its predictions")


@pytest.mark.parametrize(
    ("split", "method"),
    [("folds=3", "Nadeau and Bengio"), ("group=shop", "groups"), ("time=shop", "blocks of time")],
)
def test_it_names_the_method_that_the_split_calls_for(cli, split, method):
    cli("run", *RACE, "systems=[good.py,poor.py]", split)
    assert method in gate(cli, "good", "poor")["method"]


def test_two_runs_are_compared_only_on_the_same_rows(cli):
    cli("run", *RACE, "systems=[good.py]")
    cli("run", *RACE, "systems=[poor.py]", "out=same")
    cli("run", *RACE, "systems=[poor.py]", "out=other", "split_seed=1")
    assert gate(cli, "good", "poor", files=["out", "same"])["passed"]
    names = ["--system", "good", "--reference", "poor"]
    assert_refused(cli("gate", "out", "other", *names), "different rows")
    shutil.copy("same/results.csv", "bare.csv")
    assert_refused(cli("gate", "out", "bare.csv", *names), "predictions")


@pytest.mark.parametrize(("reference", "code"), [("poor", 0), ("near", 1)])
def test_strict_fails_unless_the_interval_clears_the_registered_bar(cli, reference, code):
    race = [*RACE, f"systems=[good.py,{reference}.py]"]
    assert_refused(cli("run", *race, "--strict"), "needs a registration")
    cli("register", *race, "--system", "good", "--reference", reference, "--bar", 0)
    assert cli("run", *race, "--strict").returncode == code
    assert cli("run", *race, "--strict", "seed=1").returncode == 1


def test_a_stored_registration_keeps_its_rule(cli):
    race = [*RACE, "systems=[good.py,near.py]"]
    claim = ["--system", "good", "--reference", "near", "--bar", 0]
    cli("register", *race, *claim, "out=new")
    terms = latest_registration(Path("new")).terms
    del terms["rule"]
    stored = save_registration(Path("out"), "good", "near", 0.0, terms)
    assert stored.hash in cli("register", *race, *claim).stdout
    done = cli("run", *race, "--strict")
    assert (done.returncode, "The gap on this one data set" in done.stdout) == (0, True)


@pytest.mark.parametrize("splits", ["folds=1", "folds=5"])
def test_copies_of_each_row_do_not_make_a_lead_significant(cli, splits):
    """On the 60 rows, `good` is right alone on 13 and `poor` on 6, which is not significant."""
    n = np.arange(60).repeat(30)
    pd.DataFrame({"n": n, "y": n % 2}).to_csv("t.csv", index=False)
    for name, wrong in (("good", "n < 6"), ("poor", "n >= 47")):
        Path(f"{name}.py").write_text(contestant(f"yield right ^ (task.X_test.{wrong})"))
    cli("run", *RACE, "systems=[good.py,poor.py]", splits)
    found = gate(cli, "good", "poor")
    assert (found["passed"], found["score"] > 0.05) == (False, True)
