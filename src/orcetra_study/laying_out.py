"""What `unpeeked init DIR` does."""

import shutil
import subprocess
from pathlib import Path

import unpeeked
from unpeeked import UnpeekedError

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_unpeeked_study"
_FIRST_COMMIT = "src/orcetra_study/first_commit.sh"
# hatch_build.py puts the same files into the wheel, as that bundle.
STUDY_FILES = (_PACKAGE / "files.txt").read_text().split()


def lay_out(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UnpeekedError(f"{folder} exists and is not empty. Name a new or empty folder.")
    if not shutil.which("git"):
        raise UnpeekedError("DVC needs git, which is not installed. Install it first.")
    try:
        _copy_study(folder)
    except OSError as problem:
        raise UnpeekedError(
            f"Cannot write to {folder}: {problem.strerror or problem}. Name another folder."
        ) from None
    # `dvc exp run` needs a repository with a commit. `make` does the same in an unpacked archive.
    done = subprocess.run(["sh", _FIRST_COMMIT], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise UnpeekedError(
            f"The study is in {folder}, but git could not commit it: {done.stderr.strip()[-300:]} "
            "Commit it yourself."
        )


def _copy_study(folder: Path) -> None:
    top = _BUNDLE if _BUNDLE.is_dir() else _PACKAGE.parents[1]
    sources = {name: top / name for name in STUDY_FILES}
    # The code comes too: the stages run it, and DVC watches it for changes.
    sources["src/unpeeked"] = Path(unpeeked.__file__).parent
    sources["src/orcetra_study"] = _PACKAGE
    leftovers = shutil.ignore_patterns("__pycache__", _BUNDLE.name, "_conf", ".spare", ".lock")
    for name, source in sources.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=leftovers)
        else:
            shutil.copyfile(source, target)
