"""`unpeeked study STAGE`, which dvc.yaml and the Makefile call."""

import argparse

from unpeeked.cli.bundled_study import study_function


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=("fetch", "race", "analyse", "figures", "paper", "claims"))


def execute(options: argparse.Namespace) -> int:
    study_function("run_stage")(options.stage)
    return 0
