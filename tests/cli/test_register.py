from pathlib import Path

import pytest
from helpers import assert_refused, customers, tidy

from unpeeked.compare.registration import rule_on
from unpeeked.store.registrations import latest_registration, save_registration

PLAN = ("data=t.csv", "target=churn", "systems=[constant,reference]", "workers=1", "out=out")
ARMS = ("--system", "reference", "--reference", "constant")


@pytest.fixture(autouse=True)
def table(tmp_path):
    customers().to_csv(tmp_path / "t.csv", index=False)


def ruling(cli, *changes):
    line = next(
        line
        for line in cli("run", *PLAN, *changes).stdout.splitlines()
        if line.startswith("Registration")
    )
    assert line in Path("out/report.html").read_text()
    return line


def test_the_report_holds_a_run_to_its_registration(cli):
    assert cli("register", *ARMS, "--bar", 0.1, *PLAN).returncode == 0
    assert "): established." in ruling(cli)
    assert "deviates from the registration. These differ from the plan: budget." in ruling(
        cli, "budget_s=9"
    )
    assert "deviates from the registration" in ruling(cli, "seed=1")


def test_a_changed_plan_names_the_old_one_and_cannot_claim_earlier_runs(cli):
    cli("register", *ARMS, "--bar", 0.9, *PLAN)
    first = latest_registration(Path("out"))
    assert first.hash in cli("register", *ARMS, "--bar", 0.9, *PLAN).stdout
    assert "): not established." in ruling(cli)

    assert f"It replaces {first.hash}" in cli("register", *ARMS, "--bar", 0.1, *PLAN).stdout
    assert "were made before it was registered" in ruling(cli)
    Path("out/registrations/0001.jsonl").unlink()
    assert_refused(cli("run", *PLAN), "0002.jsonl", "Restore")


def test_an_edited_bar_is_noticed(cli):
    cli("register", *ARMS, "--bar", 0.9, *PLAN)
    file = Path("out/registrations/0001.jsonl")
    file.write_text(file.read_text().replace('"bar":0.9', '"bar":0.1'))
    assert_refused(cli("run", *PLAN), "checksum")


@pytest.mark.parametrize(
    ("gap", "outcome"),
    [(0.00479, "not established"), (0.00216, "not established"), (0.0051, "established")],
)
def test_the_published_gaps_miss_their_registered_bar(tmp_path, gap, outcome):
    terms = {"data": {"d000": "its hash"}, "metric": "rmsle"}
    registration = save_registration(tmp_path, "search", "retry", 0.005, terms)
    runs = tidy({"search": [0.06515 - gap], "retry": [0.06515]}, timestamp="9999")
    assert rule_on(registration, terms, runs).outcome == outcome
