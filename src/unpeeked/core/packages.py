"""Installed versions, read without importing anything."""

from functools import cache
from importlib import metadata

# The same library under another distribution's name.
_ALSO_KNOWN_AS = {"xgboost": ("xgboost-cpu",)}


@cache
def installed_version(package: str) -> str | None:
    for name in (package, *_ALSO_KNOWN_AS.get(package, ())):
        for distribution in metadata.distributions(name=name):
            return distribution.version
    return None
