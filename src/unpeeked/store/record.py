"""The record of one job. docs/records.md defines each field."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config

from unpeeked.store.chat import Chat
from unpeeked.store.provenance import Machine, Provenance
from unpeeked.store.status import HEALTHY_ENDINGS, SET_UP_FAULTS, Status

# Format 2 adds the fields from `core_wait_s` on, and format 3 those from `unconfined` on.
# Earlier formats are read as they are.
FORMAT = 3


@dataclass(frozen=True)
class ScoredHandIn:
    at_s: float
    status: Status
    score: float | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    hits: str | None = None
    # Its place among all that the job handed in, from 0. Format 1 has none.
    serial: int | None = None
    candidate_score: float | None = None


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
    core_wait_s: float | None = None
    imported: dict[str, str] | None = None
    surroundings: dict[str, str] | None = None
    rerun: bool = False
    predictions: str | None = None
    # The packages that were built from source, whose code therefore ran outside any job.
    unconfined: tuple[str, ...] = ()
    # Whether the test rows were held back until `fit` had returned, and when that was.
    fits_apart: bool = False
    fit_s: float | None = None
    # Its calls to a language model, if it has one.
    chat: Chat | None = None

    @property
    def infer_s(self) -> float | None:
        """From handing over the test rows to the first predictions that score as the last do.

        So a system cannot look quick by handing in a guess before its real predictions.
        """
        if self.fit_s is None or self.score is None:
            return None
        final = self.hand_ins[-1].score
        times = (own.at_s for own in self.hand_ins if own.score == final and own.at_s >= self.fit_s)
        at_s = next(times, None)
        return None if at_s is None else at_s - self.fit_s

    @property
    def stopped(self) -> bool:
        """Killed by the clock, which is not the same as having been over budget."""
        return self.ending == "stopped"

    @property
    def has_failed(self) -> bool:
        """It has no score, or it crashed after a hand-in."""
        return self.status is not Status.OK or self.ending not in HEALTHY_ENDINGS

    @property
    def is_set_up_fault(self) -> bool:
        """The system could not be loaded, and saw no task. That is no result."""
        return self.status in SET_UP_FAULTS

    @property
    def notes(self) -> dict[str, Any]:
        return self.hand_ins[-1].notes if self.hand_ins else {}

    def to_json(self) -> dict[str, Any]:
        # `asdict` of the whole copies each value, which takes longer than sealing the record.
        return vars(self) | {
            "hand_ins": [vars(own) for own in self.hand_ins],
            "machine": vars(self.machine),
            "provenance": vars(self.provenance),
            "chat": self.chat and asdict(self.chat),
        }

    @classmethod
    def from_json(cls, fields: object) -> "Record":
        """Raises pydantic's ValidationError, which is a ValueError."""
        return _SCHEMA.validate_python(fields)


_SCHEMA = TypeAdapter(Record)
