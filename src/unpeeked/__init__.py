"""A referee for AutoML benchmarks. The public names are listed in docs/interface.md."""

import importlib
from typing import TYPE_CHECKING

from unpeeked.errors import UnpeekedError
from unpeeked.task import HandIn, Task

if TYPE_CHECKING:
    from unpeeked.analysis.audit import Audit
    from unpeeked.auditing import audit
    from unpeeked.running import Run, run

__version__ = "0.1.0"
__all__ = ["Audit", "HandIn", "Run", "Task", "UnpeekedError", "audit", "run"]

# Every job imports this package, and none of them needs these.
_ON_DEMAND = {"Audit": "analysis.audit", "audit": "auditing", "Run": "running", "run": "running"}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'unpeeked' has no attribute '{name}'")
    return getattr(importlib.import_module(f"unpeeked.{_ON_DEMAND[name]}"), name)
