"""`unpeeked show DIR [SYSTEM|KEY]`."""

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the out= or records= of a run")
    parser.add_argument(
        "which", nargs="?", metavar="SYSTEM|KEY", help="a system, or the start of a job's key"
    )
    parser.epilog = "Without a system or a key, it lists the jobs."


def execute(options: argparse.Namespace) -> int:
    from unpeeked.report.records import details, overview
    from unpeeked.store.looking_up import look_up

    records = look_up(options.folder, options.which)
    print("\n\n".join(map(details, records)) if options.which else overview(records))
    return 0
