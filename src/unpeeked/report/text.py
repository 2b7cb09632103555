"""Plain-text tables for the terminal."""

from collections.abc import Iterable, Sequence


def printable(text: object) -> str:
    """A name from a file must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def columns(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(head), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(len(row[i]) for row in cells) for i in range(len(head))]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(lines)


def number(value: float | None, digits: int = 4) -> str:
    return "-" if value is None or value != value else f"{value:.{digits}g}"


def span(low: float | None, high: float | None, digits: int = 3) -> str:
    return (
        "-"
        if number(low) == number(high) == "-"
        else f"{number(low, digits)} to {number(high, digits)}"
    )
