"""Keeps runs, searches and cluster nodes on one host off each other's cores."""

import errno
import socket
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice
from unpeeked.sandbox.cores import Core, Pool, make_pool, physical_cores
from unpeeked.sandbox.quota import cpu_quota

_RETRY_S = 0.25


class CoresTaken(UnpeekedError):
    """Other runs hold the cores."""


@contextmanager
def claimed_pool(workers: int, cores_per_job: int, wait_s: float) -> Iterator[Pool]:
    """Waits for up to `wait_s` seconds if other runs hold the cores."""
    make_pool(workers, cores_per_job, usable_cores())
    deadline, has_told = time.monotonic() + wait_s, False
    with ExitStack() as holder:
        while True:
            try:
                cores = claim_cores(workers * cores_per_job, holder)
                break
            except CoresTaken as taken:
                if time.monotonic() >= deadline:
                    raise UnpeekedError(
                        f"Other runs hold this machine's cores: {taken}. Wait for them to end, "
                        "lower workers, or raise +executor.wait_s."
                    ) from None
                if not has_told:
                    notice(f"Other runs hold this machine's cores. Waiting up to {wait_s:g} s.")
                    has_told = True
                time.sleep(_RETRY_S)
        yield make_pool(workers, cores_per_job, cores)


def usable_cores() -> list[Core]:
    """As many as the CPU quota pays for. Beyond that, the kernel holds all jobs back together."""
    quota = cpu_quota()
    return physical_cores()[: max(1, int(quota.cores))] if quota else physical_cores()


def claim_cores(count: int, holder: ExitStack) -> list[Core]:
    """All of them or none. They are free again when `holder` closes or its process dies."""
    offered = physical_cores()
    with ExitStack() as attempt:
        names = ([f"cpu-{cpu}" for cpu in core] for core in offered)
        claimed = [offered[place] for place in _claim_some(names, count, attempt)]
        free = len(claimed)
        if quota := cpu_quota():
            # Runs in one control group share its quota, whichever cores they have.
            group = quota.folder.stat().st_ino
            shares = ([f"quota-{group}-{share}"] for share in range(len(usable_cores())))
            free = min(free, len(_claim_some(shares, count, attempt)))
        if free < count:
            raise CoresTaken(
                f"it needs {count} physical cores of its own (workers times cores_per_job), and "
                f"{free} of its {len(usable_cores())} are free"
            )
        holder.push(attempt.pop_all())
    return claimed


def _claim_some(candidates: Iterable[list[str]], count: int, holder: ExitStack) -> list[int]:
    places: list[int] = []
    for place, names in enumerate(candidates):
        if len(places) < count and _claim(names, holder):
            places.append(place)
    return places


def _claim(names: list[str], holder: ExitStack) -> bool:
    """A claim is an abstract socket name, which is unique on the host. Only Linux has them."""
    if sys.platform != "linux":
        return True
    with ExitStack() as attempt:
        for name in names:
            claim = attempt.enter_context(socket.socket(socket.AF_UNIX))
            try:
                claim.bind(f"\0unpeeked-{name}")
            except OSError as problem:
                if problem.errno != errno.EADDRINUSE:
                    raise UnpeekedError(f"A core cannot be claimed: {problem.strerror}.") from None
                return False
        holder.push(attempt.pop_all())
    return True
