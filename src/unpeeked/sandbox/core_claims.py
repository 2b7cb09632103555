"""Keeps two nodes on one host off each other's cores."""

import errno
import socket
from contextlib import ExitStack

from unpeeked.core.errors import UnpeekedError
from unpeeked.sandbox.cores import Core, physical_cores


def claim_cores(count: int, holder: ExitStack) -> list[Core]:
    """A claim is an abstract socket name: unique on the host, and freed when its owner dies."""
    offered = physical_cores()
    claimed: list[Core] = []
    for core in offered:
        if len(claimed) < count and _claim(core, holder):
            claimed.append(core)
    if len(claimed) < count:
        raise UnpeekedError(
            f"it needs {count} physical cores of its own (workers times cores_per_job), and "
            f"{len(claimed)} of its {len(offered)} are free"
        )
    return claimed


def _claim(core: Core, holder: ExitStack) -> bool:
    with ExitStack() as attempt:
        for cpu in core:
            name = attempt.enter_context(socket.socket(socket.AF_UNIX))
            try:
                name.bind(f"\0unpeeked-cpu-{cpu}")
            except OSError as problem:
                if problem.errno != errno.EADDRINUSE:
                    raise UnpeekedError(f"it cannot claim a core: {problem.strerror}") from None
                return False
        holder.push(attempt.pop_all())
    return True
