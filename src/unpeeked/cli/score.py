"""`unpeeked score DIR`."""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the out= folder of a run")
    add("--metric", metavar="NAME", help="another metric, or one for each kind, as in f1,mae")
    add("--at", type=float, metavar="SECONDS", help="as if every job had been stopped then")
    add("--out", type=Path, required=True, metavar="DIR2", help="where the new results go")
    parser.epilog = "It fits nothing. Another metric needs the run's tables."


def execute(options: argparse.Namespace) -> int:
    from unpeeked.cli.run import describe
    from unpeeked.core.output import notice
    from unpeeked.results.rescoring import score

    metrics = options.metric.split(",") if options.metric else None
    done = score(options.folder, out=options.out, metric=metrics, at_s=options.at)
    for warning in done.warnings:
        notice(warning)
    print(describe(done))
    return 0
