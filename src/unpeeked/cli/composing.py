"""The options of the commands that take Hydra overrides."""

import argparse
from pathlib import Path

from unpeeked.errors import UnpeekedError
from unpeeked.plan.compose import compose_config
from unpeeked.plan.config import Config
from unpeeked.resources import CONF


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="see docs/configuration.md"
    )
    parser.add_argument("--config-name", default="run", help="run, config (the study) or published")
    parser.add_argument("--config-dir", type=Path, default=CONF, help="an edited copy of conf/")


def composed(options: argparse.Namespace, overrides: list[str]) -> Config:
    if not (options.config_dir / f"{options.config_name.removesuffix('.yaml')}.yaml").is_file():
        raise UnpeekedError(
            f"{options.config_dir} has no {options.config_name}.yaml. Check --config-name."
        )
    return compose_config(overrides, options.config_name, options.config_dir)
