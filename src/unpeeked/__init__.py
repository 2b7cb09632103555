"""A referee for AutoML benchmarks. The public names are listed in docs/interface.md."""

from unpeeked.errors import UnpeekedError
from unpeeked.task import HandIn, Task

__version__ = "0.1.0"
__all__ = ["HandIn", "Task", "UnpeekedError"]
