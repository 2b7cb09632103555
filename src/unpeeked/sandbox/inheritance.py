"""What a job must not inherit. A fork shares these with its parent, and so with later jobs."""

import ctypes
import mmap
import os
from pathlib import Path

from unpeeked.sandbox import libc

_PERMISSIONS = {"r": mmap.PROT_READ, "w": mmap.PROT_WRITE, "x": mmap.PROT_EXEC}


def keep_only(channel: int, log: int) -> None:
    """Leaves the job an empty input of its own, its log as both outputs, and its channel.

    Locks, flags and offsets belong to an open file, so even a shared /dev/null can carry labels.
    """
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor not in (0, 1, 2, channel):
            # Unlike `close`, this allows for the descriptor of the listing, which is gone.
            os.closerange(descriptor, descriptor + 1)


def make_mappings_private() -> None:
    """In the warm parent: replaces each shared mapping that an import left with a copy."""
    maps = Path("/proc/self/maps")
    for line in maps.read_text().splitlines() if maps.exists() else []:
        addresses, permissions = line.split()[:2]
        if permissions.endswith("s"):
            start, end = (int(address, 16) for address in addresses.split("-"))
            content = ctypes.string_at(start, end - start) if "r" in permissions else b""
            libc.map_anew(start, end - start)
            ctypes.memmove(start, content, len(content))
            libc.protect(start, end - start, sum(_PERMISSIONS.get(p, 0) for p in permissions))
