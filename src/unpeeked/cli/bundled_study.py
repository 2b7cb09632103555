"""Finds the study that is installed with the library. The library itself imports no study."""

from collections.abc import Callable
from typing import Any

from unpeeked.core.errors import UnpeekedError


def study_function(name: str) -> Callable[[Any], None]:
    """The entry point of that name in the group `unpeeked.study`."""
    from importlib import metadata

    for point in metadata.entry_points(group="unpeeked.study", name=name):
        return point.load()
    raise UnpeekedError(
        "The study is not installed. Install unpeeked again, or run `make install`."
    )
