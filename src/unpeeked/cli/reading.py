"""The options of the commands that read result files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from unpeeked.core.errors import UnpeekedError

if TYPE_CHECKING:
    import pandas as pd


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a result file, or a run's folder")
    add("--budget", type=float, metavar="S", help="the time budget, if the file lacks it")
    add(
        "--grace",
        type=float,
        metavar="S",
        help="allowed past the budget (default: the file's, or 0)",
    )
    add("--protocol", metavar="NAME", help="which of several protocols in the file")
    add(
        "--columns",
        action="append",
        default=[],
        metavar="ROLE=NAME,...",
        help="such as system=tool",
    )
    add("--decimal", choices=("point", "comma"), help="the decimal mark, where it is ambiguous")
    direction = parser.add_mutually_exclusive_group()
    for flag, value in (("--higher-is-better", True), ("--lower-is-better", False)):
        direction.add_argument(flag, dest="higher", action="store_const", const=value)
    add("--json", action="store_true", help="print JSON instead of a summary")


def runs_from(options: argparse.Namespace) -> "pd.DataFrame":
    from unpeeked.compare.readers.loading import check_seconds, load_runs
    from unpeeked.compare.readers.tidy import Reading

    check_seconds("The grace", options.grace, zero_allowed=True)
    # A comma separates two roles, unless it is part of a column's name.
    parts = [
        p
        for given in options.columns
        for p in (given.split(",") if given.count("=") > 1 else [given])
    ]
    if bad := [part for part in parts if "=" not in part]:
        raise UnpeekedError(
            f'--columns cannot read "{bad[0]}". Write ROLE=NAME, as in system=tool.'
        )
    columns = {role.strip(): name for role, _, name in (part.partition("=") for part in parts)}
    decimal = {"point": ".", "comma": ","}.get(options.decimal)
    return load_runs(
        options.files, Reading(columns, options.higher, decimal), options.budget, options.protocol
    )
