"""The real dask-jobqueue, with stand-ins for SLURM's commands. Everything is on loopback."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import dask.config
import pytest
from dask_jobqueue.slurm import SLURMJob
from helpers import assert_refused, read_results, unpeeked

from unpeeked.run.compose import compose_config
from unpeeked.run.executors.slurm import slurm_job
from unpeeked.sandbox.core_claims import claim_cores, usable_cores

RUN_IT_HERE = (
    'cp "$1" "$PWD/job.sh"; setsid bash job.sh >job.log 2>&1 </dev/null & '
    'echo "Submitted batch job $!"'
)


@pytest.fixture
def run_on_slurm(cli, tmp_path, monkeypatch):
    def run(**stand_ins):
        (programs := tmp_path / "bin").mkdir()
        for name, script in {"scancel": "true", **stand_ins}.items():
            (programs / name).write_text(f"#!/bin/bash\n{script}\n")
            (programs / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
        return unpeeked(
            *("run", "suite=smoke", "systems=[constant]", "workers=1", "out=out"),
            *("executor=slurm", "executor.nodes=1", "executor.wait_s=120"),
            "+executor.slurm.scheduler_options.host=127.0.0.1",
            "+executor.slurm.worker_extra_args=['--host','127.0.0.1']",
        )

    return run


def test_the_slurm_job_asks_for_whole_cores_and_starts_one_worker():
    config = compose_config(
        ["executor=slurm", "executor.slurm.queue=long", "executor.slurm.security=null"], "published"
    )
    script = SLURMJob("tcp://127.0.0.1:8786", name="node", **slurm_job(config)).job_script()
    for line in (
        "-p long",
        "-n 1",
        "--cpus-per-task=4",
        "--mem=36G",
        "-t 24:00:00",
        "--hint=nomultithread",
    ):
        assert f"#SBATCH {line}\n" in script
    command = script.strip().splitlines()[-1]
    assert command.startswith(
        f"{sys.executable} -m distributed.cli.dask_worker tcp://127.0.0.1:8786"
    )
    assert all(option in command for option in ("--nthreads 1", "--no-nanny", "--no-dashboard"))


def test_the_sites_own_settings_are_kept():
    site = {
        "jobqueue.slurm.job-script-prologue": ["module load python"],
        "jobqueue.slurm.job-extra-directives": ["--qos=long"],
    }
    with dask.config.set(site):
        options = slurm_job(compose_config(["executor=slurm", "executor.slurm.security=null"]))
        script = SLURMJob("tcp://127.0.0.1:8786", name="node", **options).job_script()
    for line in ("module load python", "#SBATCH --qos=long", "#SBATCH --hint=nomultithread"):
        assert f"\n{line}\n" in script


def test_workers_join_over_tls_when_sbatch_runs_their_script_here(run_on_slurm):
    done = run_on_slurm(sbatch=RUN_IT_HERE, scancel='kill -TERM -"$1" 2>/dev/null; true')
    assert done.returncode == 0, done.stderr + Path("job.log").read_text()
    assert "tls://127.0.0.1" in Path("job.sh").read_text()
    assert len(read_results("out/results.csv")) == 3


def test_a_rejected_sbatch_stops_the_run_with_its_message(run_on_slurm):
    done = run_on_slurm(sbatch="echo 'sbatch: error: invalid partition specified' >&2; exit 1")
    assert_refused(done, "sbatch rejected", "invalid partition specified")


def test_the_run_stops_when_its_slurm_jobs_have_left_the_queue(run_on_slurm):
    done = run_on_slurm(sbatch="echo Submitted batch job 7", squeue="true")
    assert_refused(done, "Every node is refused or gone", "have ended")


def test_the_run_stops_when_every_node_is_refused(run_on_slurm):
    with ExitStack() as other_run:
        claim_cores(len(usable_cores()), other_run)
        done = run_on_slurm(sbatch=RUN_IT_HERE, scancel='kill -TERM -"$1" 2>/dev/null; true')
    assert_refused(done, "Every node is refused or gone", "physical cores")
