"""A protocol is three switches."""

from dataclasses import dataclass
from enum import StrEnum


class Selection(StrEnum):
    TEST = "test"
    VALIDATION = "validation"


class Deadline(StrEnum):
    COOPERATIVE = "cooperative"
    EXTERNAL = "external"


class Cores(StrEnum):
    SHARED = "shared"
    PINNED = "pinned"


@dataclass(frozen=True)
class Protocol:
    selection: Selection
    deadline: Deadline
    cores: Cores

    def __str__(self) -> str:
        return f"{self.selection}+{self.deadline}+{self.cores}"


SWITCHES = ("selection", "deadline", "cores")
ORIGINAL = Protocol(Selection.TEST, Deadline.COOPERATIVE, Cores.SHARED)
CORRECTED = Protocol(Selection.VALIDATION, Deadline.EXTERNAL, Cores.PINNED)
EVERY_PROTOCOL = tuple(Protocol(s, d, c) for s in Selection for d in Deadline for c in Cores)
