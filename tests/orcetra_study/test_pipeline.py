"""The real DVC pipeline, in a copy of the study that `unpeeked init` lays out."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import MIRROR, ROOT, needs_mirror, read_results, unpeeked
from pypdf import PdfReader
from second_split_recount import recount

from unpeeked.data.suites.openml513 import LOGS


class Study:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *command, mirror=False, check=True):
        env = {k: v for k, v in os.environ.items() if k != "UNPEEKED_MIRROR"}
        env |= {
            "PATH": f"{Path(sys.executable).parent}:{env['PATH']}",
            "DVC_SITE_CACHE_DIR": f"{self.folder}.cache",
        }
        env |= {"UNPEEKED_MIRROR": str(MIRROR)} if mirror else {}
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (done.returncode == 0) == check, done.stdout
        assert "Traceback" not in done.stdout
        return done.stdout

    def repro(self, **options):
        """The stages that ran, but for `fetch`, which always does."""
        return re.findall(r"Running stage '(\w+)'", self.run("dvc", "repro", **options))[1:]

    def verdicts(self, evidence):
        claims = json.loads((self.folder / "paper/claims.json").read_text())
        return [claim["verdict"] for claim in claims if claim["evidence"] == evidence]

    def records(self):
        return {file.name: file.read_bytes() for file in self.folder.glob("data/records/*.jsonl")}

    def text(self):
        return " ".join(
            " ".join(
                page.extract_text() for page in PdfReader(self.folder / "paper/paper.pdf").pages
            ).split()
        )


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Built with no network and no mirror."""
    study = Study(tmp_path_factory.mktemp("built") / "study")
    assert unpeeked("init", study.folder).returncode == 0
    study.before, study.output = study.records(), study.run("dvc", "repro")
    return study


@pytest.fixture(scope="module")
def tables():
    """The second split's results on each table, counted without our code."""
    return pd.DataFrame(recount())


@pytest.fixture
def study(built, tmp_path):
    study = Study(shutil.copytree(built.folder, tmp_path / "study"))
    study.before = built.before
    return study


def test_without_the_logs_it_finishes_from_its_records_and_says_how_to_get_them(built):
    assert built.verdicts("logs") == ["unchecked"] * 9
    assert "unchecked" not in built.verdicts("rerun")
    assert "UNPEEKED_MIRROR" in built.output
    assert built.records() == built.before
    results = read_results(built.folder / "data/results.csv")
    assert set(results.groupby(["dataset", "system"]).protocol.nunique()) == {8}
    assert "the published logs are not here" in built.text()
    assert "departs from the plan" not in built.text()
    shown = json.loads(built.run("dvc", "metrics", "show", "--json"))
    metrics = shown[""]["data"]["paper/metrics.json"]["data"]
    assert metrics["primary"]["id"] == "win_rate_drop"
    assert metrics["verdict"]["n_datasets"] == "unchecked"


def test_the_second_splits_results_are_those_of_a_count_from_the_stored_lines(built, tables):
    assert len(tables) == 106
    rates = pd.read_csv(built.folder / "data/analysis/second_rates.csv", index_col="setting")
    assert rates.wins.to_dict() == tables[["original", "corrected", "refitted"]].sum().to_dict()
    assert set(rates.refits) == {tables.refit_in_time.sum()}
    effects = pd.read_csv(built.folder / "data/analysis/second_effects.csv", index_col="effect")
    decided = tables.groupby("is_small").decided_by_peeking.mean()
    shares = {
        "refit_wins": tables.refitted.mean() - tables.corrected.mean(),
        "refit_error": tables.fall.mean(),
        "peeking_by_size": decided[True] - decided[False],
    }
    assert (effects["size"] / 100).to_dict() == pytest.approx(shares, abs=1e-9)
    assert f"With {tables.cut_short.sum()} jobs counted only up to the replayed" in built.text()
    assert built.text().count("counted only up to") == 1


def test_the_abstract_the_readme_and_make_give_the_counted_results_of_the_second_split(
    built, tables
):
    original, corrected, refitted = 100 * tables[["original", "corrected", "refitted"]].mean()
    decided = 100 * tables.groupby("is_small").decided_by_peeking.mean()
    figures = [
        *(f"{rate:.1f}%" for rate in (original, corrected, refitted)),
        f"adds {refitted - corrected:.1f} points",
        f"{100 * tables.fall.mean():.1f}% off the error",
        f"{decided[True]:.0f}% of the tables under 10,000 rows and {decided[False]:.0f}% of",
    ]
    abstract = built.text().partition("Introduction")[0]
    readme = " ".join((ROOT / "README.md").read_text().split())
    for figure in figures:
        assert figure in abstract
        assert figure in readme
    printed = built.run("unpeeked", "study", "claims")
    assert re.search(f"drop with the refit.* {original - refitted:.1f} ", printed)


@needs_mirror("orcetra")
@pytest.mark.slow
def test_the_next_run_that_has_the_logs_checks_them_and_they_are_never_lost(study):
    study.repro(mirror=True)
    assert study.verdicts("logs") == ["reproduced"] * 9
    assert "Orcetra wins 293" in study.text()
    pages = [page.extract_text() for page in PdfReader(study.folder / "paper/paper.pdf").pages]
    assert [page.startswith("Appendix") for page in pages].index(True) == 7
    first = " ".join(pages[0].split())
    assert "all four inconsistent verdicts gave way" in first
    assert study.repro() == []


@pytest.mark.slow
def test_a_deleted_figure_is_drawn_again_and_nothing_else_is(study):
    figure = study.folder / "paper/figures/headline.svg"
    drawn = figure.read_bytes()
    figure.unlink()
    assert study.repro() == ["figures"]
    assert figure.read_bytes() == drawn


def test_bad_input_and_drift_are_reported_before_any_job(study):
    params, base = study.folder / "params.yaml", study.folder / "conf/base.yaml"
    good = params.read_text()
    for bad, words in (
        (good + "budgt_s: 3\n", 'Did you mean "budget_s"'),
        (re.sub("(?m)^budget_s: .*", "budget_s: -1", good), "budget_s is -1"),
    ):
        params.write_text(bad)
        assert words in study.run("dvc", "repro", check=False)
    params.write_text(good)
    base.write_text(base.read_text().replace("\nseed: 42", "\nseed: 7"))
    assert "differs from conf/ in seed" in study.run("unpeeked", "study", "fetch")
    (study.folder / "data/logs" / LOGS[0].name).write_text("{}")
    output = study.run("dvc", "repro", check=False)
    assert "is damaged" in output
    assert "Running stage 'race'" not in output


@pytest.fixture(scope="module")
def overridden(tmp_path_factory):
    """A small study, which is quick to build again."""
    study = Study(tmp_path_factory.mktemp("overridden") / "study")
    assert unpeeked("init", study.folder).returncode == 0
    changes = [
        "suite=smoke",
        "suite.tables=[concrete]",
        "protocol=pinned_cores",
        "workers=1",
        "systems=[orcetra,constant]",
    ]
    study.output = study.run(
        "dvc", "exp", "run", *(word for change in changes for word in ("-S", change))
    )
    return study


def test_an_override_runs_beside_original_and_the_paper_says_that_it_departs(overridden):
    study = overridden
    assert "4 jobs: 0 have records, 4 to run" in study.output
    assert study.verdicts("rerun").count("unchecked") == 7
    assert "win_rate.pinned_cores.orcetra" in study.run("dvc", "exp", "show", "--csv")
    assert "Unchecked" in study.text()
    assert re.search("departs from the plan in [^*]{,200}protocol.selection", study.text())
    assert "fixed before the run" not in study.text()
    assert "lesson replicates" not in study.text()
    assert "second split" not in study.text() + study.run("unpeeked", "study", "claims")


def test_an_edit_to_any_module_rebuilds_the_paper_and_refits_nothing(overridden, tmp_path):
    study = Study(shutil.copytree(overridden.folder, tmp_path / "study"))
    assert study.repro() == []
    code = study.folder / "src/unpeeked/core/standards.py"
    code.write_text(code.read_text().replace("1 - self.confidence", "0.5"))
    assert study.repro() == ["race", "analyse", "figures", "paper"]
    assert study.text() != overridden.text()
    assert study.records() == overridden.records()


@pytest.mark.slow
def test_make_gives_an_unpacked_archive_the_commit_that_an_experiment_needs(study):
    shutil.rmtree(study.folder / ".git")
    (study.folder / ".venv").mkdir()
    shutil.copy(ROOT / "Makefile", study.folder)
    study.run("make", "--old-file=.venv/installed", "install")
    assert "Ran experiment" in study.run("dvc", "exp", "run", "fetch", "-S", "suite=smoke")
