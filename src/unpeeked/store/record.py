"""The record of one job. docs/records.md defines each field."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config

from unpeeked.store.provenance import Machine, Provenance
from unpeeked.store.status import Status

FORMAT = 1


@dataclass(frozen=True)
class ScoredHandIn:
    at_s: float
    status: Status
    score: float | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    hits: str | None = None


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Record:
    key: str
    job: dict[str, Any]
    dataset: str
    system: str
    status: Status
    ending: str
    message: str
    score: float | None
    constant_score: float
    test_rows: int
    hand_ins: tuple[ScoredHandIn, ...]
    hand_in_count: int
    wall_s: float
    cpu_s: float
    import_s: float
    kill_lateness_s: float | None
    peak_memory_mb: float
    cpus: tuple[int, ...]
    guarantees: tuple[str, ...]
    log: str
    started_at: str
    load: float
    machine: Machine
    provenance: Provenance
    neighbour_s: float = 0.0

    @property
    def stopped(self) -> bool:
        """Killed by the clock, which is not the same as having been over budget."""
        return self.ending == "stopped"

    @property
    def notes(self) -> dict[str, Any]:
        return self.hand_ins[-1].notes if self.hand_ins else {}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: object) -> "Record":
        """Raises pydantic's ValidationError, which is a ValueError."""
        return _SCHEMA.validate_python(fields)


_SCHEMA = TypeAdapter(Record)
