"""Physical cores, and each worker's share of them."""

import os
from dataclasses import dataclass
from pathlib import Path

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.protocol import Cores

Core = tuple[int, ...]
"""The logical CPUs of one physical core."""

_TOPOLOGY = Path("/sys/devices/system/cpu")


@dataclass(frozen=True)
class Share:
    cores: tuple[Core, ...]

    @property
    def cpus(self) -> tuple[int, ...]:
        return tuple(sorted(cpu for core in self.cores for cpu in core))


@dataclass(frozen=True)
class Pool:
    shares: tuple[Share, ...]

    def share(self, worker: int, cores: Cores) -> Share:
        if cores is Cores.PINNED:
            return self.shares[worker]
        return Share(tuple(core for share in self.shares for core in share.cores))


def physical_cores(allowed: set[int] | None = None, topology: Path = _TOPOLOGY) -> list[Core]:
    """The CPUs that this process may use, with hyperthread siblings together."""
    if allowed is None and hasattr(os, "sched_getaffinity"):
        allowed = os.sched_getaffinity(0)
    siblings: dict[str, list[int]] = {}
    for cpu in sorted(allowed or range(os.cpu_count() or 1)):
        listing = topology / f"cpu{cpu}/topology/thread_siblings_list"
        siblings.setdefault(listing.read_text() if listing.exists() else str(cpu), []).append(cpu)
    return [tuple(cpus) for cpus in siblings.values()]


def make_pool(workers: int, cores_per_job: int, cores: list[Core]) -> Pool:
    if workers * cores_per_job > len(cores):
        fit = len(cores) // cores_per_job
        fix = f"workers={fit}" if fit else f"workers=1 cores_per_job={len(cores)}"
        raise UnpeekedError(
            f"workers={workers} with cores_per_job={cores_per_job} needs "
            f"{workers * cores_per_job} physical cores, and this machine offers {len(cores)}. "
            f"Set {fix}."
        )
    starts = range(0, workers * cores_per_job, cores_per_job)
    return Pool(tuple(Share(tuple(cores[i : i + cores_per_job])) for i in starts))
