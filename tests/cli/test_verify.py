import re

import pytest
from helpers import MIRROR, ROOT, copy_records_on_other_data, needs_mirror, rewrite_records

# The side experiment that is left out fits 64 models in each job.
SMOKE = ("verify", "suite=smoke", "systems=[orcetra]", "~side.candidates", "--seed", 1)


@pytest.fixture
def copy(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    return copy_records_on_other_data(tmp_path / "records")


def forge(folder, change):
    """Rewrites Orcetra's records, with fresh checksums."""

    def of_orcetra(record):
        if record["system"].startswith("orcetra") and record["score"] is not None:
            change(record)

    rewrite_records(folder, of_orcetra)


def inflate(record):
    """By one test row or by 1%, in every hand-in, so that the record agrees with itself."""
    for holder in (record, *record["hand_ins"]):
        accuracy = record["job"]["metric"] == "accuracy"
        holder["score"] = (
            holder["score"] + 1 / record["test_rows"] if accuracy else holder["score"] * 0.99
        )


def test_the_committed_records_are_whole_and_small(cli, copy):
    assert cli("verify", "suite=embedded", "--sample", 0).returncode == 0
    assert sum(file.stat().st_size for file in copy.iterdir()) < 15e6
    assert sum(file.stat().st_size for file in ROOT.glob("data/records/**/[!.]*.*")) < 40e6


@needs_mirror("study-tables")
def test_every_score_of_the_replication_is_that_of_its_predictions(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("UNPEEKED_MIRROR", str(MIRROR))
    done = cli("verify", "--sample", 0)
    assert done.returncode == 0
    assert "938 of 938 jobs have a record; 0 superseded" in done.stdout
    assert re.search(r"(?m)^pass  scores: 9\d\d scores are those of .* predictions$", done.stdout)


@pytest.mark.two_cores
def test_a_refit_agrees_with_the_records_and_exposes_a_careful_forgery(cli, copy):
    before = {file.name: file.read_bytes() for file in copy.iterdir()}
    honest = cli(*SMOKE, "--records", copy, "--sample", 2).stdout
    for system in ("orcetra", "orcetra_defaults", "orcetra_every"):
        assert f"pass  candidates of {system}:" in honest
    assert {file.name: file.read_bytes() for file in copy.iterdir()} == before

    forge(copy, inflate)
    done = cli(*SMOKE, "--records", copy, "--sample", 2)
    assert done.returncode == 1
    assert "pass  integrity" in done.stdout
    assert "FAIL  candidates of orcetra:" in done.stdout
    assert "FAIL  candidates of orcetra_defaults:" in done.stdout


def test_a_score_that_contradicts_its_hand_ins_fails_without_a_refit(cli, copy):
    forge(copy, lambda record: record.update(score=record["score"] * 1.01))
    done = cli(*SMOKE, "--records", copy)
    assert (done.returncode, "not that of its last hand-in" in done.stdout) == (1, True)


def test_missing_records_fail(cli, copy):
    done = cli(*SMOKE, "--records", copy, "budget_s=7")
    assert (done.returncode, "FAIL  completeness" in done.stdout) == (1, True)


@pytest.mark.two_cores
@pytest.mark.slow
def test_the_records_are_found_and_refitted_with_guarantees_waived(cli, copy):
    done = cli(*SMOKE, "waive=all", "--records", copy, "--sample", 1)
    assert "pass  completeness" in done.stdout
    assert "pass  candidates of orcetra" in done.stdout
    whole = cli("verify", "suite=embedded", "waive=all", "--sample", 0)
    assert "1066" in whole.stdout.replace(",", "")
