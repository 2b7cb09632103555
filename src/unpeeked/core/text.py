"""Words, numbers and tables as plain text."""

import math
import textwrap
from collections.abc import Iterable, Sequence

from unpeeked.core.secrets import without_secrets

_WIDTH = 100


def printable(text: object) -> str:
    """A name from a file must not be able to steer the terminal, and no secret reaches it."""
    return "".join(own if own.isprintable() else " " for own in without_secrets(str(text)))


def printable_lines(text: str) -> str:
    return "\n".join(printable(line.expandtabs()) for line in text.split("\n"))


def paragraph(text: object, indent: int = 0) -> str:
    """Printable, and wrapped for the terminal. `indent` is for the lines after the first."""
    return textwrap.fill(
        printable(text), _WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False
    )


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first names with commas between them, and the number of the rest."""
    everything = [str(name) for name in names]
    shown = ", ".join(everything[:most])
    return shown if len(everything) <= most else f"{shown} and {len(everything) - most} more"


def text_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    # Most commands print no table, and all of them import this module.
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    headers = [printable(name) for name in head]
    return tabulate(cells, headers, tablefmt="plain", disable_numparse=True)


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    if number(low) == number(high) == "-":
        return "-"
    return f"{number(low, digits)} to {number(high, digits)}"
