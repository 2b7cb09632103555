"""A contestant, described well enough to plan its jobs and to load it inside a sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Program:
    """Where `solve` is: in an importable module, or in `source` when there is one."""

    module: str
    function: str = "solve"
    source: bytes | None = None


@dataclass(frozen=True, eq=False)
class System:
    name: str
    program: Program
    # All of the system that decides an outcome. It goes into the job's key.
    identity: Mapping[str, Any]
    settings: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str | None] = field(default_factory=dict)
    uses_selection: bool = False
    gives_probabilities: bool = True
    keep_hits: bool = False
    preload: tuple[str, ...] = ()
    # The same `model` note always means the same model, however fast the machine.
    repeatable: bool = False
    # A top-level package that the job must be able to import, wherever it is installed.
    package: str | None = None
    wants_folder: bool = False
