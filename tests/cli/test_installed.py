import subprocess
import sys
import zipfile

from helpers import ROOT, customers, unpeeked

from orcetra_study.laying_out import STUDY_FILES


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    customers().to_csv(tmp_path / "t.csv", index=False)
    peek = (
        "import glob, unpeeked\ndef solve(task):\n    raise SystemExit(f'{unpeeked.__file__} ' "
        "+ str(glob.glob(unpeeked.__path__[0] + '/../*/_unp*/*')))"
    )
    (tmp_path / "peek.py").write_text(peek)
    installed = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path / "site")}}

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
    assert list(tmp_path.glob("site/*/_unp*/data/records"))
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
