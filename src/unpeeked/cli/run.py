"""`unpeeked run`."""

import argparse
from pathlib import Path

from unpeeked.output import notice, write_csv
from unpeeked.plan.compose import compose_config, named_protocols
from unpeeked.plan.planner import make_plan
from unpeeked.race import complete, records_folder
from unpeeked.records.journal import sole_writer
from unpeeked.results.ours import results_table


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--config-name", default="run")


def execute(options: argparse.Namespace) -> int:
    config = compose_config(options.overrides, options.config_name)
    plan, folder = make_plan(config, named_protocols()), records_folder(config)
    with sole_writer(folder):
        complete(plan, folder)
        write_csv(Path(config.out, "results.csv"), results_table(plan, folder, notice))
    return 0
