"""A referee for AutoML benchmarks. The public names are listed in docs/interface.md."""

import importlib
from typing import TYPE_CHECKING

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.task import HandIn, Task
from unpeeked.core.version import VERSION

if TYPE_CHECKING:
    from unpeeked.compare.audit import Audit
    from unpeeked.compare.readers.auditing import audit
    from unpeeked.results.publishing import Run
    from unpeeked.results.rescoring import score
    from unpeeked.run.conformance import check_system
    from unpeeked.run.debugging import make_task
    from unpeeked.run.race import run

__version__ = VERSION
__all__ = [
    "Audit",
    "HandIn",
    "Run",
    "Task",
    "UnpeekedError",
    "audit",
    "check_system",
    "make_task",
    "run",
    "score",
]

# Every job imports this package, and none of them needs these.
_ON_DEMAND = {
    "Audit": "unpeeked.compare.audit",
    "audit": "unpeeked.compare.readers.auditing",
    "check_system": "unpeeked.run.conformance",
    "make_task": "unpeeked.run.debugging",
    "Run": "unpeeked.results.publishing",
    "run": "unpeeked.run.race",
    "score": "unpeeked.results.rescoring",
}

# Python binds the name `run` to the folder run/ when that is first imported, which would hide the
# function `run` from then on. So we import the folder now, and take the name back.
importlib.import_module("unpeeked.run")
del globals()["run"]


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'unpeeked' has no attribute '{name}'")
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)
