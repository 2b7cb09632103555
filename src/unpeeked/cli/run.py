"""`unpeeked run`."""

import argparse
import dataclasses
from pathlib import Path

from unpeeked.cli import composing
from unpeeked.plan.compose import named_protocols, sweeps
from unpeeked.plan.planner import make_plan
from unpeeked.race import forecast, records_folder
from unpeeked.report.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    composing.add_options(parser)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="run each of KEY=A,B into OUT/N"
    )
    parser.add_argument("--dry-run", action="store_true", help="count the jobs and run none")
    parser.epilog = "Example: unpeeked run data=t.csv target=y 'systems=[flaml,./mine.py]' out=race"


def execute(options: argparse.Namespace) -> int:
    runs = sweeps(options.overrides) if options.multirun else [options.overrides]
    configs = [composing.composed(options, overrides) for overrides in runs]
    if options.multirun:
        # The runs share their records, so a job that two of them need runs once.
        configs = [
            dataclasses.replace(c, out=str(Path(c.out, str(i))), records=str(records_folder(c)))
            for i, c in enumerate(configs)
        ]
    named = named_protocols(options.config_dir)
    plans = [make_plan(config, named, download=not options.dry_run) for config in configs]
    for overrides, plan in zip(runs, plans, strict=True):
        if options.multirun:
            print(f"\n{plan.config.out}: {printable(' '.join(overrides))}")
        if options.dry_run:
            print(forecast(plan, records_folder(plan.config)))
            continue
        # Statistics and plotting take seconds to import, which bad input should not wait for.
        from unpeeked.report.summary import summary
        from unpeeked.running import carry_out

        done = carry_out(plan)
        for protocol, audit in done.audits.items():
            print(f"\nprotocol={protocol}\n{summary(audit)}")
        if done.registration:
            print(f"\n{printable(done.registration)}")
        print(f"\nResults: {done.report.with_name('results.csv')}\nReport: {done.report}")
    return 0
