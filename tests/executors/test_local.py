import threading
from datetime import datetime, timedelta

from helpers import contestant, make_job, needs_two_cores

from unpeeked.executors.local import run_locally
from unpeeked.protocol import Cores
from unpeeked.records.provenance import new_run
from unpeeked.referee.cores import make_pool, physical_cores
from unpeeked.referee.referee import Referee


@needs_two_cores
def test_pinned_and_shared_jobs_never_overlap_and_neighbours_are_recorded():
    system = contestant("time.sleep(0.5)\nyield HandIn(right, notes={'cores': task.cores})")
    kinds = [Cores.PINNED, Cores.PINNED, Cores.PINNED, Cores.SHARED, Cores.SHARED]
    jobs = [make_job(system, seed=seed, cores=cores) for seed, cores in enumerate(kinds)]
    pool = make_pool(2, 1, physical_cores())
    with Referee(new_run()) as referee:
        records = list(run_locally(jobs, referee, pool, threading.Event()))
    first, second, third, *shared = sorted(records, key=lambda record: record.job["seed"])

    assert not set(first.cpus) & set(second.cpus)
    assert {record.cpus for record in shared} == {tuple(sorted(first.cpus + second.cpus))}
    assert [record.notes["cores"] for record in (first, *shared)] == [1, 2, 2]
    end = datetime.fromisoformat(third.started_at) + timedelta(seconds=third.wall_s)
    assert all(datetime.fromisoformat(record.started_at) >= end for record in shared)
    assert third.neighbour_s < min(first.neighbour_s, shared[0].neighbour_s)
