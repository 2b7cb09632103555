"""`unpeeked verify`."""

import argparse
import secrets
from pathlib import Path

from unpeeked.errors import UnpeekedError
from unpeeked.plan.compose import compose_config, named_protocols
from unpeeked.plan.planner import make_plan
from unpeeked.race import records_folder
from unpeeked.study import layout
from unpeeked.study.verify import verify


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="instead of params.yaml")
    parser.add_argument("--records", type=Path, help="a folder of records, instead of the study's")
    parser.add_argument("--sample", type=int, default=6, help="jobs to refit for each system")
    parser.add_argument("--seed", type=int, help="draws the same sample again")
    parser.epilog = "Run it in the study's folder. It exits with 1 if a check fails."


def execute(options: argparse.Namespace) -> int:
    if options.sample < 0:
        raise UnpeekedError("--sample is negative. Give 0 to refit nothing, or more.")
    config = layout.study_config()
    if options.overrides:
        config = compose_config(options.overrides, "config", layout.CONF)
    folder = options.records or records_folder(config)
    if not folder.is_dir():
        raise UnpeekedError(f"{folder} is not a folder. Name the records with --records.")
    # Unpredictable, so that whoever made the records cannot know which will be refitted.
    seed = secrets.randbelow(10**6) if options.seed is None else options.seed
    print(f"Verifying {folder} with --seed {seed}.", flush=True)
    passed = True
    plan = make_plan(config, named_protocols(layout.CONF))
    for finding in verify(plan, folder, options.sample, seed):
        print(
            f"{'pass' if finding.passed else 'FAIL'}  {finding.check}: {finding.evidence}",
            flush=True,
        )
        passed &= finding.passed
    return 0 if passed else 1
