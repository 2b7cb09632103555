"""Prints a number in a figure as `num` in paper/lib.typ prints it in the text."""

import math


def fixed(value: float, digits: int = 1) -> str:
    """A half goes away from zero. Python's own format would print 6.25 as 6.2."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    scaled = math.floor(abs(value) * 10**digits + 0.5)
    sign = "\N{MINUS SIGN}" if value < 0 and scaled else ""
    return f"{sign}{scaled / 10**digits:.{digits}f}"
