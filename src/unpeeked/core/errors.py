"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from typing import TypeVar

from unpeeked.core.text import listed

Choice = TypeVar("Choice", bound=StrEnum)


class UnpeekedError(Exception):
    """Bad input or an unfit machine. The message names the cause and the fix."""


def hint(wrong: str, known: Iterable[object]) -> str:
    """The nearest known name as a question, or else a list of the names."""
    names = [str(name) for name in known]
    by_lower = {name.lower(): name for name in names}
    if close := get_close_matches(wrong.lower(), by_lower, n=1):
        return f'Did you mean "{by_lower[close[0]]}"?'
    return f"The choices are {listed(names, most=20)}."


def choose(choices: type[Choice], value: str, key: str) -> Choice:
    try:
        return choices(value)
    except ValueError:
        raise UnpeekedError(f'{key} cannot be "{value}". {hint(value, choices)}') from None
