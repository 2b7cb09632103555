"""`unpeeked audit`."""

import argparse
import json
import sys
from pathlib import Path

from unpeeked.cli import reading
from unpeeked.core.errors import UnpeekedError


def configure(parser: argparse.ArgumentParser) -> None:
    reading.add_options(parser)
    add = parser.add_argument
    add("--supersede", choices=("first", "last"), default="first", help="which duplicate counts")
    add("--strict", action="store_true", help="exit with 1 if a check fails")
    add(
        "--report",
        type=Path,
        metavar="FILE",
        help="the page (default: audit.html; none with --json)",
    )


def execute(options: argparse.Namespace) -> int:
    from unpeeked.compare.audit import audit_runs
    from unpeeked.core.output import write_text
    from unpeeked.core.standards import Standards
    from unpeeked.report.summary import summary

    page = options.report or (None if options.json else Path("audit.html"))
    if page and page.resolve() in {file.resolve() for file in options.files}:
        raise UnpeekedError(f"--report would overwrite {page}. Name another file.")
    audit = audit_runs(reading.runs_from(options), Standards(), options.grace, options.supersede)
    print(json.dumps(audit.to_json(), indent=2) if options.json else summary(audit))
    if page:
        # Plotting takes longer to import than a small audit takes.
        from unpeeked.report.page import comparison_page

        names = ", ".join(file.name for file in options.files[:3])
        more = f" and {len(options.files) - 3} more" if len(options.files) > 3 else ""
        write_text(page, comparison_page(f"Audit of {names}{more}", {"": audit}))
        print(f"\nReport: {page}", file=sys.stderr if options.json else sys.stdout)
    return 1 if options.strict and audit.failed else 0
