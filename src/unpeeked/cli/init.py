"""`unpeeked init DIR`."""

import argparse
import shutil
import subprocess
from pathlib import Path

from unpeeked.errors import UnpeekedError
from unpeeked.records.journal import cannot_write
from unpeeked.resources import PACKAGE, STUDY

# hatch_build.py puts the same files into the wheel.
STUDY_FILES = (PACKAGE / "study/files.txt").read_text().split()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def execute(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UnpeekedError(f"{folder} exists and is not empty. Name a new or empty folder.")
    if not shutil.which("git"):
        raise UnpeekedError("DVC needs git, which is not installed. Install it first.")
    leftovers = shutil.ignore_patterns("__pycache__", "_study", ".spare")
    # The code comes too: the stages run it, and DVC watches it for changes.
    places = {STUDY / name: folder / name for name in STUDY_FILES} | {
        PACKAGE: folder / "src/unpeeked"
    }
    try:
        for source, target in places.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=leftovers)
            else:
                shutil.copyfile(source, target)
    except OSError as problem:
        raise cannot_write(folder, problem) from None
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)
    print(
        f"The study is in {folder}. There, run `dvc repro`, or `make` to install its tools first."
    )
    return 0
