"""Gets a record for every job of a plan, running only those that lack one."""

import errno
import os
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from unpeeked.errors import UnpeekedError
from unpeeked.executors.local import run_locally
from unpeeked.output import notice
from unpeeked.packages import installed_version
from unpeeked.plan.config import Config
from unpeeked.plan.job import Job
from unpeeked.plan.planner import Plan
from unpeeked.records.journal import Journal, cannot_write
from unpeeked.records.provenance import new_run
from unpeeked.records.schema import FORMAT, Status
from unpeeked.records.store import read_records
from unpeeked.referee.cores import make_pool, physical_cores
from unpeeked.referee.referee import Referee
from unpeeked.resources import mirror


def records_folder(config: Config) -> Path:
    return Path(config.records or Path(config.out, "records")).expanduser()


def missing_jobs(plan: Plan, folder: Path) -> list[Job]:
    done = {record.key for record in read_records(folder, notice)}
    return [job for job in plan.jobs() if job.key not in done]


def complete(plan: Plan, folder: Path) -> int:
    """Returns how many jobs ran. The caller holds the folder's lock."""
    missing = missing_jobs(plan, folder)
    total = len({entry.job.key for entry in plan.entries})
    print(f"{total} jobs: {total - len(missing)} have records, {len(missing)} to run.", flush=True)
    if missing:
        run_jobs(missing, plan.config, folder)
    return len(missing)


def run_jobs(jobs: Sequence[Job], config: Config, folder: Path) -> None:
    """Appends a record for each job to a new file in `folder`."""
    check_versions(jobs)
    pool = make_pool(config.workers, config.cores_per_job, physical_cores())
    run, halt = new_run(), threading.Event()
    sources = {path for job in jobs for path in job.dataset.source.paths}
    private = [config.out, folder, records_folder(config), mirror(), *sources]
    referee = Referee(run, [os.fspath(path) for path in private if path])
    with (
        closing(Journal(folder / f"{run.run_id}.jsonl", FORMAT, config.workers)) as journal,
        closing(run_locally(jobs, referee, pool, halt)) as records,
        tqdm(total=len(jobs), unit="job", smoothing=0.05, delay=1e-3) as progress,
    ):
        for record in records:
            journal.append(record.to_json())
            if journal.disk_full:
                halt.set()
            if record.status is not Status.OK:
                reason = "".join(filter(str.isprintable, record.message.partition("\n")[0]))
                progress.write(f"{record.system} on {record.dataset}: {record.status}: {reason}")
            progress.update()
    if journal.disk_full:
        raise cannot_write(folder, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def check_versions(jobs: Sequence[Job]) -> None:
    for system in {job.system for job in jobs}:
        for package, wanted in system.versions.items():
            if (found := installed_version(package)) is None:
                raise UnpeekedError(
                    f"{system.name} needs {package}, which is not installed. Install unpeeked "
                    "with its [frameworks] extra, or leave it out of systems=."
                )
            if found != wanted:
                raise UnpeekedError(
                    f"The configuration pins {package} {wanted}, and {found} is installed. "
                    "Install from requirements.lock (`make`), or change it under `versions`."
                )
