"""A network of one job's own, which has a loopback interface and nothing else."""

import fcntl
import socket
import struct

from unpeeked.sandbox import libc

# From netdevice(7): the request that sets an interface's flags, and its argument.
_SET_FLAGS = 0x8914
_NAME_AND_FLAGS = struct.Struct("16sH22x")
_UP = 1


def enter_own_network() -> None:
    libc.unshare(libc.NEW_NETWORK)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SET_FLAGS, _NAME_AND_FLAGS.pack(b"lo", _UP))


def hosts_file() -> str:
    """Java and Dask look up the machine's own name, and there is no name server to ask."""
    return f"127.0.0.1 localhost {socket.gethostname()}\n"
