"""`unpeeked init DIR`."""

import argparse
from pathlib import Path

from unpeeked.cli.bundled_study import study_function


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")


def execute(options: argparse.Namespace) -> int:
    study_function("lay_out")(options.folder)
    print(f"The study is in {options.folder}.")
    print("There, run `dvc repro`, or `make` to install its tools first.")
    return 0
