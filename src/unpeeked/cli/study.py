"""`unpeeked study STAGE`, which dvc.yaml and the Makefile call."""

import argparse
from pathlib import Path

from unpeeked.cli.bundled_study import study_function


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=("fetch", "race", "analyse", "figures", "paper", "claims"))
    parser.add_argument("--config", type=Path, help="the configuration of a study of your own")


def execute(options: argparse.Namespace) -> int:
    if options.config:
        from unpeeked.study.own import OwnStudy

        OwnStudy(options.config).run_stage(options.stage)
    else:
        study_function("run_stage")(options.stage)
    return 0
