"""Watches which libraries a job imports."""

import json
import operator
import os
import sys
from functools import partial
from importlib.machinery import PathFinder
from itertools import takewhile
from types import ModuleType

from unpeeked.sandbox.channel import Channel

# These confine the job, and have no part in its result.
_OUR_OWN = ("unpeeked", "psutil", "pyseccomp", "_virtualenv", "_distutils_hack")
# In sys.modules, which keeps its order, this stands after all that was imported ahead.
_MARK = "unpeeked.preloaded"
_preloaded: list[str] = []


def mark_preloaded() -> None:
    """In the warm parent. A job that went through its modules would copy a page for each."""
    _preloaded.extend(_library_folders())
    sys.modules[_MARK] = ModuleType(_MARK)


class ImportWatch:
    """Made in the job's process, before the system is loaded."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._preloaded = _library_folders()
        self._path, self._count = list(sys.path), 0

    def look(self) -> None:
        if sys.path != self._path:
            self._refuse_stand_ins()
            self._path = list(sys.path)
        if len(sys.modules) != self._count:
            self._count = len(sys.modules)
            self._channel.report(json.dumps(_library_folders()))

    def _refuse_stand_ins(self) -> None:
        """A library that was imported ahead must be the one that the system would have got."""
        if not (added := [folder for folder in sys.path if folder not in self._path]):
            return
        for name, folder in self._preloaded.items():
            if PathFinder.find_spec(name, added) is None:
                continue
            spec = PathFinder.find_spec(name, sys.path)
            if spec and spec.origin and not spec.origin.startswith(folder + os.sep):
                raise ImportError(
                    f"The system would import {name} from {spec.origin}, but the referee had "
                    "already imported the installed one. Name the version that you want in the "
                    "system's requirements."
                )


def _library_folders() -> dict[str, str]:
    """Each top-level module outside the standard library, and the folder that it was found in."""
    folders = {}
    # No Python code runs while this is listed, so no other thread can import meanwhile.
    later = list(takewhile(partial(operator.ne, _MARK), reversed(sys.modules)))
    for name in (*_preloaded, *later):
        if "." in name or name in sys.stdlib_module_names or name in _OUR_OWN:
            continue
        # Not getattr, which would set off a lazy module.
        names = getattr(sys.modules.get(name), "__dict__", {})
        if isinstance(file := names.get("__file__"), str):
            folder = os.path.dirname(file)
            folders[name] = os.path.dirname(folder) if "__path__" in names else folder
        elif path := list(names.get("__path__", ())):
            folders[name] = os.path.dirname(path[0])
    return folders
