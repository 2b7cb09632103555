"""Gets a record for every job of a plan, running only those that lack one."""

import errno
import os
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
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
from unpeeked.records.provenance import Provenance, new_run, this_machine
from unpeeked.records.schema import FORMAT, Record, Status
from unpeeked.records.store import read_records
from unpeeked.referee.cores import Pool, make_pool, physical_cores
from unpeeked.referee.referee import Referee
from unpeeked.report.text import printable
from unpeeked.resources import cache_folder, mirror
from unpeeked.wording import several


def records_folder(config: Config) -> Path:
    return Path(config.records or Path(config.out, "records")).expanduser()


def outstanding(plan: Plan, folder: Path) -> tuple[list[Job], int, dict[str, str]]:
    """The jobs without a record, the number of all jobs, and the machine that each table is on."""
    jobs = {job.key: job for job in plan.jobs()}
    total, machines = len(jobs), {}
    for record in read_records(folder, notice):
        if job := jobs.pop(record.key, None):
            machines[job.dataset.name] = str(record.machine)
    return list(jobs.values()), total, machines


def complete(plan: Plan, folder: Path) -> None:
    """The caller holds the folder's lock."""
    for warning in plan.warnings():
        notice(warning)
    missing, total, machines = outstanding(plan, folder)
    print(_count(missing, total), flush=True)
    if missing:
        run_jobs(missing, plan.config, folder, machines)


def forecast(plan: Plan, folder: Path) -> str:
    """What a run would do, if every job took its budget."""
    config, (missing, total, _) = plan.config, outstanding(plan, folder)
    hours = sum(job.rules.budget_s for job in missing) / 3600
    longest = sum(job.limit_s for job in missing) / 3600
    nodes = 1 if config.executor.kind == "local" else config.executor.nodes or 1
    workers = max(1, min(config.workers * nodes, len(missing)))
    wait = timedelta(seconds=round(3600 * min(hours / workers, 10**6)))
    protocols = len({entry.protocol for entry in plan.entries})
    absent = sum(dataset.rows == 0 for dataset in plan.datasets())
    names = ", ".join(dict.fromkeys(entry.job.system.name for entry in plan.entries))
    return "\n".join(
        [
            several(len(plan.datasets()), "data set")
            + (f" ({absent} not downloaded yet)" if absent else "")
            + f"; {several(protocols, 'protocol')}; {printable(names)}.",
            _count(missing, total),
            f"{hours * config.cores_per_job:.2f} core-hours if each takes its budget, and "
            f"{longest * config.cores_per_job:.2f} at the most.",
            f"Expected finish with {workers} at once: {datetime.now() + wait:%Y-%m-%d %H:%M}, "
            f"in {wait}. Overruns add to that.",
        ]
    )


def run_jobs(
    jobs: Sequence[Job], config: Config, folder: Path, machines: Mapping[str, str] | None = None
) -> None:
    """Appends a record for each job to a new file in `folder`. No one else writes records."""
    check_versions(jobs)
    run, halt = new_run(), threading.Event()
    hide = private_paths(
        config.out,
        folder,
        records_folder(config),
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
            f"The stored jobs of {several(len(others), 'data set')} ran on another kind of machine "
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
    from unpeeked.executors.cluster import Driver
    from unpeeked.executors.connect import connect
    from unpeeked.executors.node import terms_for

    with connect(config) as client:
        terms = terms_for(jobs, run, hide, client.id)
        yield from Driver(client, terms, config.executor.wait_s).run(jobs, machines, halt)


def _count(missing: Sequence[Job], total: int) -> str:
    return f"{several(total, 'job')}: {total - len(missing)} have records, {len(missing)} to run."
