"""Registrations: comparisons that were frozen before they ran, each naming the one before it."""

from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from unpeeked.core.digest import digest
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice
from unpeeked.store.journal import Journal, read_entries, sole_writer

FORMAT = 1
FOLDER = "registrations"


@dataclass(frozen=True)
class Registration:
    """The claim that `system` beats `reference` by more than `bar`, under `terms`."""

    system: str
    reference: str
    bar: float
    terms: dict[str, Any]
    supersedes: str | None
    registered_at: str

    @property
    def hash(self) -> str:
        return digest(asdict(self))


def latest_registration(out: Path) -> Registration | None:
    """The registration in force. Each must name the one before it."""
    found = None
    for file in sorted((out / FOLDER).glob("*.jsonl")):
        for _, entry in read_entries(file, FORMAT, notice):
            current = Registration(**entry)
            if current.supersedes != (found.hash if found else None):
                raise UnpeekedError(
                    f"{file} names a registration that is not before it. Restore that one."
                )
            found = current
    return found


def save_registration(
    out: Path, system: str, reference: str, bar: float, terms: dict[str, Any]
) -> Registration:
    """The same plan again changes nothing. A changed one is added, and names the old one."""
    folder = out / FOLDER
    claim = (system, reference, bar, terms)
    with sole_writer(folder):
        old = latest_registration(out)
        if old and (old.system, old.reference, old.bar, old.terms) == claim:
            return old
        now = datetime.now(UTC).isoformat()
        new = Registration(*claim, supersedes=old.hash if old else None, registered_at=now)
        number = len(list(folder.glob("*.jsonl"))) + 1
        with closing(Journal(folder / f"{number:04}.jsonl", FORMAT)) as journal:
            journal.append(asdict(new))
    return new
