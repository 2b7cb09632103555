"""Whether a stored record is still of the experiment that its job would be today.

A job's key holds what is known before the job runs. What the system went on to import, and what
it was shown beside its own files, is in the record and is compared here.
"""

import os
import sys
from pathlib import Path

from unpeeked.core.digest import digest, file_digest
from unpeeked.core.folders import files_below
from unpeeked.core.packages import installed_distributions, installed_modules, installed_version
from unpeeked.referee.imported import ELSEWHERE
from unpeeked.referee.job import Job
from unpeeked.sandbox.other_runs import outputs_of_runs
from unpeeked.store.record import Record
from unpeeked.systems.built_in import LIBRARIES
from unpeeked.systems.system import System

# A larger file is known by its size and its time, so that a folder of models is not read each time.
_MOST_BYTES_TO_HASH = 1 << 24


class Freshness:
    """Things as they were when a plan was made. With `pinned`, the key decides for built-ins."""

    def __init__(self, expose: tuple[str, ...], private: list[str], pinned: bool) -> None:
        self._exposed = _digest_of_files(expose, private) if expose else None
        self._modules, self._installed = installed_modules(), installed_distributions()
        self._pinned = pinned
        self._surroundings: dict[System, dict[str, str]] = {}

    def surroundings(self, system: System) -> dict[str, str]:
        """What can change a result, beyond the libraries that the job reports."""
        if system not in self._surroundings:
            self._surroundings[system] = self._survey(system)
        return self._surroundings[system]

    def _survey(self, system: System) -> dict[str, str]:
        found = {}
        if self._exposed:
            found["a file in expose"] = self._exposed
        if system.lock:
            # It sees none of our packages, and its own are in the key.
            return found
        if system.wants_folder:
            # We cannot see what another program imports, so any package may matter.
            found["an installed package"] = digest(self._installed)
        known = (self._modules, sys.stdlib_module_names, ("unpeeked",))
        if absent := [name for name in system.imports if not any(name in names for names in known)]:
            found["which of its imports are installed"] = " ".join(absent)
        return found

    def what_changed(self, job: Job, record: Record) -> str:
        """Nothing, if the record still counts."""
        if record.surroundings is not None:
            now = self.surroundings(job.system)
            for name in {**now, **record.surroundings}:
                if now.get(name) != record.surroundings.get(name):
                    return name
        if job.system.lock or (self._pinned and job.system.is_built_in):
            return ""
        if record.imported is None:
            return _change_since_format_1(job.system, record)
        for name, version in record.imported.items():
            if not name.endswith(ELSEWHERE) and self._installed.get(name) != version:
                return f"{name}, which was {version}"
        return ""


def _change_since_format_1(system: System, record: Record) -> str:
    """Such a record has only the versions of a few well-known libraries."""
    for name in (LIBRARIES[module] for module in system.imports if module in LIBRARIES):
        if (version := record.provenance.versions.get(name)) != installed_version(name):
            return f"{name}, which was {version or 'not installed'}"
    return ""


def _digest_of_files(paths: tuple[str, ...], private: list[str]) -> str:
    hidden = [*private, *outputs_of_runs(paths)]
    files = (file for path in paths for file in files_below(Path(path), hidden))
    return digest([[str(file), _state(file)] for file in files])


def _state(file: Path) -> str:
    about = file.stat()
    if about.st_size > _MOST_BYTES_TO_HASH or not os.access(file, os.R_OK):
        return f"{about.st_size} {about.st_mtime_ns}"
    return file_digest(file)
