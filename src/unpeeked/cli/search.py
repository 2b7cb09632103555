"""`unpeeked search`."""

import argparse

from unpeeked.report.text import printable
from unpeeked.search.session import search, summary
from unpeeked.search.settings import parse_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="see docs/search.md")
    parser.epilog = (
        "With scripts: start=DIR operator=CMD [run=CMD] dev=CMD heldout=CMD direction=min|max "
        "margin=M budget_usd=B max_call_usd=C max_nodes=N out=DIR. "
        "With a table: data=FILE target=COLUMN max_nodes=N out=DIR."
    )


def execute(options: argparse.Namespace) -> int:
    settings = parse_settings(options.settings)
    verdict = search(settings, lambda line: print(printable(line), flush=True))
    print(
        f"\n{summary(verdict)}\nVerdict: {settings.out}/verdict.json\n"
        f"Report: {settings.out}/report.html"
    )
    return 0
