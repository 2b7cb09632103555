"""`unpeeked register`."""

import argparse
import math
from pathlib import Path

from unpeeked.cli import composing
from unpeeked.errors import UnpeekedError, hint
from unpeeked.output import notice
from unpeeked.plan.compose import named_protocols
from unpeeked.plan.planner import make_plan
from unpeeked.race import records_folder
from unpeeked.records.store import read_records
from unpeeked.registration import register, terms_of
from unpeeked.report.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    composing.add_options(parser)
    parser.add_argument(
        "--system", required=True, metavar="A", help="the arm that is claimed to be better"
    )
    parser.add_argument("--reference", required=True, metavar="H", help="the other arm")
    parser.add_argument("--bar", required=True, type=float, help="the gap that would establish it")
    parser.epilog = "Give it the overrides that you will give `unpeeked run`, out= among them."


def execute(options: argparse.Namespace) -> int:
    if not math.isfinite(options.bar):
        raise UnpeekedError("--bar is not a number. Give the gap that would establish the claim.")
    config = composing.composed(options, options.overrides)
    plan = make_plan(config, named_protocols(options.config_dir))
    arms, names = (options.system, options.reference), {e.job.system.name for e in plan.entries}
    for arm in arms:
        if arm not in names:
            raise UnpeekedError(f'"{arm}" is not among systems=. {hint(arm, sorted(names))}')
    if options.system == options.reference:
        raise UnpeekedError("The system and the reference are the same. Name two systems.")
    terms = terms_of(plan, *arms)
    if len(terms["protocol"]) > 1:
        raise UnpeekedError("A registration is for one protocol. Choose one with protocol=.")
    made = register(Path(config.out).expanduser(), *arms, options.bar, terms)
    keys = {entry.job.key for entry in plan.entries if entry.job.system.name in arms}
    records = read_records(records_folder(config), notice)
    if early := sum(r.key in keys and r.started_at < made.registered_at for r in records):
        notice(f"{early} of its jobs have already run, so the report will say that it deviates.")
    scale = "the metric's units" if len(terms["data"]) == 1 else "scale-free terms"
    print(
        f"Registered {made.hash}" + (f"\nIt replaces {made.supersedes}" if made.supersedes else "")
    )
    print(printable(f"{arms[0]} must beat {arms[1]} by more than {made.bar:g}, in {scale}."))
    return 0
