"""Gets a record for every job of a plan, running only those that lack one."""

import errno
import os
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from unpeeked.core.downloads import cache_folder, mirror
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import cannot_write, notice
from unpeeked.core.packages import installed_version
from unpeeked.core.text import plural, printable
from unpeeked.run.config import Config
from unpeeked.run.executors.local import run_locally
from unpeeked.run.job import Job
from unpeeked.run.plan import Plan
from unpeeked.run.referee.referee import Referee
from unpeeked.sandbox.cores import Pool, make_pool, physical_cores
from unpeeked.store.journal import Journal
from unpeeked.store.provenance import Provenance, new_run, this_machine
from unpeeked.store.record import FORMAT, Record
from unpeeked.store.records import read_records
from unpeeked.store.status import Status


def missing_jobs(plan: Plan, folder: Path) -> tuple[list[Job], int, dict[str, str]]:
    """The jobs without a record, the number of all jobs, and the machine that each table is on."""
    jobs = {job.key: job for job in plan.jobs()}
    total, machines = len(jobs), {}
    for record in read_records(folder, notice):
        if job := jobs.pop(record.key, None):
            machines[job.dataset.name] = str(record.machine)
    return list(jobs.values()), total, machines


def run_missing(plan: Plan, folder: Path) -> None:
    """The caller holds the folder's lock."""
    for warning in plan.warnings():
        notice(warning)
    missing, total, machines = missing_jobs(plan, folder)
    print(count_jobs(missing, total), flush=True)
    if missing:
        run_jobs(missing, plan.config, folder, machines)


def run_jobs(
    jobs: Sequence[Job], config: Config, folder: Path, machines: Mapping[str, str] | None = None
) -> None:
    """Appends a record for each job to a new file in `folder`. No one else writes records."""
    check_versions(jobs)
    run, halt = new_run(), threading.Event()
    hide = private_paths(
        config.out,
        folder,
        config.records_folder(),
        *{p for j in jobs for p in j.dataset.source.paths},
    )
    if config.executor.kind == "local":
        pool = make_pool(config.workers, config.cores_per_job, physical_cores())
        _warn_of_other_machines(jobs, machines or {})
        arriving = _on_this_machine(jobs, pool, run, hide, halt)
    else:
        arriving = _on_a_cluster(jobs, config, run, hide, halt, machines or {})
    with (
        closing(Journal(folder / f"{run.run_id}.jsonl", FORMAT, config.workers)) as journal,
        closing(arriving) as records,
        tqdm(total=len(jobs), unit="job", smoothing=0.05, delay=1e-3) as progress,
    ):
        for record in records:
            journal.append(record.to_json())
            if journal.disk_full:
                halt.set()
            if record.status is not Status.OK:
                said = f"{record.system} on {record.dataset}: {record.status}: {record.message}"
                progress.write(printable(said)[:300])
            progress.update()
    if journal.disk_full:
        raise cannot_write(folder, OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))


def private_paths(*paths: str | Path) -> list[str]:
    """These and the download folders, which a job must not see even inside an exposed folder."""
    return [os.path.abspath(os.path.expanduser(p)) for p in (*paths, cache_folder(), mirror()) if p]


def check_versions(jobs: Sequence[Job]) -> None:
    for system in dict.fromkeys(job.system for job in jobs):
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


def _warn_of_other_machines(jobs: Sequence[Job], machines: Mapping[str, str]) -> None:
    here = str(this_machine())
    begun = {name: machines.get(name, here) for name in (job.dataset.name for job in jobs)}
    if others := [machine for machine in begun.values() if machine != here]:
        notice(
            f"The stored jobs of {plural(len(others), 'data set')} ran on another kind of machine "
            f"({printable(others[0])}), so comparisons there will span different hardware. To "
            "avoid that, finish the run on that machine, or name an empty folder with records=."
        )


def _on_this_machine(
    jobs: Sequence[Job], pool: Pool, run: Provenance, hide: list[str], halt: threading.Event
) -> Generator[Record, None, None]:
    with Referee(run, hide) as referee:
        yield from run_locally(jobs, referee, pool, halt)


def _on_a_cluster(
    jobs: Sequence[Job],
    config: Config,
    run: Provenance,
    hide: list[str],
    halt: threading.Event,
    machines: Mapping[str, str],
) -> Generator[Record, None, None]:
    if not installed_version("distributed") or not installed_version("dask-jobqueue"):
        raise UnpeekedError(
            f"executor={config.executor.kind} needs Dask. Install unpeeked's [cluster] extra."
        )
    from unpeeked.run.executors.cluster import Driver
    from unpeeked.run.executors.connect import connect
    from unpeeked.run.executors.node import requirements_for

    with connect(config) as client:
        requirements = requirements_for(jobs, run, hide, client.id)
        yield from Driver(client, requirements, config.executor.wait_s).run(jobs, machines, halt)


def count_jobs(missing: Sequence[Job], total: int) -> str:
    return f"{plural(total, 'job')}: {total - len(missing)} have records, {len(missing)} to run."
