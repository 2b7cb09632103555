"""`unpeeked study STAGE`, which dvc.yaml and the Makefile call."""

import argparse

from unpeeked.study import stages


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=("fetch", "race", "analyse", "figures", "paper", "claims"))


def execute(options: argparse.Namespace) -> int:
    getattr(stages, options.stage)()
    return 0
