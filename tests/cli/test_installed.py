import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, customers, unpeeked
from tutorial import follow, without_times

from orcetra_study.laying_out import STUDY_FILES


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which the wheel is unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_tutorial_shows_what_the_wheel_prints(site, tmp_path):
    programs = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PYTHONPATH": str(site), "PATH": programs}
    steps = list(follow((ROOT / "docs/tutorial.md").read_text(), tmp_path, env))
    assert len(steps) == 6
    for command, shown, printed in steps:
        assert without_times(printed) == without_times(shown), command


def test_the_wheel_works_outside_the_checkout(site, tmp_path):
    customers().to_csv(tmp_path / "t.csv", index=False)
    peek = (
        "import glob, unpeeked\ndef solve(task):\n    raise SystemExit(f'{unpeeked.__file__} ' "
        "+ str(glob.glob(unpeeked.__path__[0] + '/../*/_unp*/*')))"
    )
    (tmp_path / "peek.py").write_text(peek)
    installed = {"cwd": tmp_path, "env": {"PYTHONPATH": str(site)}}

    done = unpeeked(
        "run",
        "data=t.csv",
        "target=churn",
        "systems=[reference,peek.py]",
        "workers=1",
        "out=out",
        **installed,
    )
    assert done.returncode == 0, done.stderr
    assert list(site.glob("*/_unp*/data/records"))
    # The records that travel in the wheel are hidden from contestants too.
    assert "<unpeeked>/__init__.py []" in done.stdout
    assert unpeeked("audit", "out", **installed).returncode == 0
    assert unpeeked("init", "study", **installed).returncode == 0
    for name in (
        *STUDY_FILES,
        "src/unpeeked/data/suites/embedded.csv",
        "src/unpeeked/report/templates/base.html",
    ):
        assert (tmp_path / "study" / name).exists(), name
    assert unpeeked("init", "study", **installed).returncode == 2
