"""The few Linux calls that Python 3.11 does not wrap."""

import ctypes
import mmap
import os

NEW_MOUNTS, NEW_IPC, NEW_USER = 0x20000, 0x8000000, 0x10000000
NEW_PIDS, NEW_NETWORK = 0x20000000, 0x40000000
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC = 1, 2, 4, 8
BIND, RECURSIVE, PRIVATE = 0x1000, 0x4000, 0x40000
SET_DUMPABLE, DROP_BOUNDING, NO_NEW_PRIVILEGES = 4, 24, 38

_DETACH, _MAP_FIXED = 2, 0x10
_MOUNT_SETATTR = 442  # The same number on every architecture.
_AT_CWD, _AT_RECURSIVE = -100, 0x8000
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: object, about: str = "") -> None:
    values = [
        os.fsencode(a) if isinstance(a, str) else ctypes.c_long(a) if isinstance(a, int) else a
        for a in arguments
    ]
    if getattr(_libc, name)(*values) == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{f'{name} {about}'.strip()}: {os.strerror(number)}")


def unshare(namespaces: int) -> None:
    _call("unshare", namespaces)


def setns(fd: int, namespace: int) -> None:
    _call("setns", fd, namespace)


def mount(source: str | None, target: str, kind: str | None, flags: int, options: str = "") -> None:
    _call("mount", source, target, kind, flags, options or None, about=target)


def detach(target: str) -> None:
    _call("umount2", target, _DETACH, about=target)


def pivot_root(new: str, old: str) -> None:
    _call("pivot_root", new, old)


def restrict_tree(target: str, flags: int) -> None:
    """Adds READ_ONLY or NO_SUID to a mount and to all mounts below it."""
    attributes = (ctypes.c_uint64 * 4)(flags, 0, 0, 0)
    size = ctypes.sizeof(attributes)
    arguments = (_MOUNT_SETATTR, _AT_CWD, target, _AT_RECURSIVE, attributes, size)
    _call("syscall", *arguments, about="mount_setattr")


def map_anew(start: int, length: int) -> None:
    """Puts private, empty memory in the place of whatever is there."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED
    _call("mmap", start, length, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)


def protect(start: int, length: int, permissions: int) -> None:
    _call("mprotect", start, length, permissions)


def prctl(option: int, value: int) -> None:
    _call("prctl", option, value, 0, 0, 0)


def drop_capabilities() -> None:
    _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
