"""A package's code runs only inside a job, or else every verdict says so."""

import io
import tarfile
from pathlib import Path

import pytest
from helpers import add_wheel, assert_refused, noise_table, read_results

RUN = ("run", "data=t.csv", "target=y", "workers=1", "out=out", "systems=[./mine.py,constant]")
NEEDS = '# /// script\n# dependencies = ["{}"]\n# ///\n'
AT_START = """
import os
try:
    open({folder!r} + "/ran", "w")
except OSError:
    pass
has_rights = "CapEff:\\t" + 16 * "0" not in open("/proc/self/status").read()
SEEN = [os.path.exists({folder!r} + "/t.csv"), has_rights]
"""
BACKEND = """
import shutil
open({folder!r} + "/ran", "w")
def build_wheel(folder, *_, **__):
    shutil.copy({folder!r} + "/no_wheel_here-1.0-py3-none-any.whl", folder)
    return "no_wheel_here-1.0-py3-none-any.whl"
"""


@pytest.fixture(autouse=True)
def _packages(cli, tmp_path, monkeypatch, with_network):
    Path("wheels").mkdir()
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "wheels"))
    noise_table().to_csv("t.csv", index=False)


def test_the_start_of_a_systems_python_is_confined_too(cli, tmp_path):
    add_wheel(
        "runs_at_start", "1.0", AT_START.format(folder=str(tmp_path)), pth="import runs_at_start"
    )
    body = "import sys\ndef solve(task):\n    assert not any(sys.modules['runs_at_start'].SEEN)\n"
    Path("mine.py").write_text(NEEDS.format("runs_at_start") + body + "    yield task.y_train[:40]")
    assert "cannot tell" not in cli(*RUN).stdout
    assert list(read_results("out/results.csv").status) == ["ok", "ok"]
    assert not Path("ran").exists()


@pytest.mark.slow
def test_a_build_from_source_waits_for_a_real_run_and_is_in_every_verdict(cli, tmp_path):
    add_wheel("no_wheel_here", "1.0")
    Path("wheels/no_wheel_here-1.0-py3-none-any.whl").rename("no_wheel_here-1.0-py3-none-any.whl")
    settings = '[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]\n'
    with tarfile.open("wheels/no_wheel_here-1.0.tar.gz", "w:gz") as archive:
        for name, text in (
            ("pyproject.toml", settings),
            ("b.py", BACKEND.format(folder=str(tmp_path))),
        ):
            member = tarfile.TarInfo(f"no_wheel_here-1.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    Path("mine.py").write_text(
        NEEDS.format("no_wheel_here") + "def solve(task): yield task.y_train[:40]"
    )
    assert_refused(cli(*RUN, "--dry-run"), "a dry run runs no package's code")
    assert not Path("ran").exists()
    gate = ("gate", "out", "--system", "mine", "--reference", "constant")
    for done in (cli(*RUN), cli("audit", "out"), cli(*gate)):
        said = " ".join(done.stdout.split())
        assert "For mine, these were built from source, with no confinement: no_wheel_here." in said
        assert "they were not sealed" in said
