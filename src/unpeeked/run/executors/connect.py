"""Reaches a Dask scheduler: an existing one, a local one, or one whose workers SLURM starts."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask.config
from distributed import Client, LocalCluster

from unpeeked.core.errors import UnpeekedError
from unpeeked.run.config import Config
from unpeeked.sandbox.cores import make_pool, physical_cores

_LOOPBACK = "127.0.0.1"
# Dask serves health checks over HTTP even with its dashboard off, by default on every interface.
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
_DASK_MEMORY_MB = 4096
# Dask watches itself many times a second, on the cores where jobs are being timed.
_QUIET = {"distributed.worker.profile.enabled": False, "distributed.admin.tick.interval": "1s"}


@contextmanager
def connect(config: Config) -> Iterator[Client]:
    executor = config.executor
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_QUIET))
        if executor.kind == "slurm":
            target = stack.enter_context(_slurm_cluster(config))
            target.scale(jobs=executor.nodes or 1)
        else:
            target = executor.address or stack.enter_context(_local_cluster(config))
        try:
            client = Client(target, timeout=min(executor.wait_s, 30), set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as problem:
            raise UnpeekedError(
                f"No Dask scheduler answers at {executor.address} "
                f"({problem}). Check executor.address."
            ) from None
        stack.callback(client.close)
        yield client


def slurm_job(config: Config) -> dict[str, Any]:
    """The options of one SLURM job: a single Dask worker that owns a pool of whole cores."""
    given = {key: value for key, value in config.executor.slurm.items() if value is not None}
    directives = ["--hint=nomultithread", *given.pop("job_extra_directives", [])]
    arguments = ["--no-dashboard", *given.pop("worker_extra_args", [])]
    quiet = [f"export DASK_{key.upper().replace('.', '__')}={v}" for key, v in _QUIET.items()]
    prologue = [*quiet, *given.pop("job_script_prologue", [])]
    return {
        "job_script_prologue": prologue,
        "job_name": "unpeeked",
        "cores": 1,
        "processes": 1,
        "nanny": False,
        "job_cpu": config.workers * config.cores_per_job,
        "memory": f"{config.workers * config.memory_mb + _DASK_MEMORY_MB}MiB",
        "job_extra_directives": directives,
        "worker_extra_args": [*arguments, "--dashboard-address", f"{_LOOPBACK}:0"],
        **given,
    }


def _slurm_cluster(config: Config) -> Any:
    from dask_jobqueue import SLURMCluster

    if not shutil.which("sbatch"):
        raise UnpeekedError("executor=slurm needs sbatch. Run it on a SLURM login node.")
    options = slurm_job(config)
    options["scheduler_options"] = _NO_DASHBOARD | options.get("scheduler_options", {})
    try:
        return SLURMCluster(**options)
    except (TypeError, ValueError, RuntimeError) as problem:
        reason = " ".join(str(problem).split())[:200]
        raise UnpeekedError(f"dask-jobqueue refused: {reason} Check executor.slurm.") from None


def _local_cluster(config: Config) -> LocalCluster:
    cores = physical_cores()
    make_pool(config.workers, config.cores_per_job, cores)
    return LocalCluster(
        n_workers=config.executor.nodes or len(cores) // (config.workers * config.cores_per_job),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        worker_dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs=_NO_DASHBOARD,
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
