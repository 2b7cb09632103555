"""The contestant's process, from the fork to its exit."""

import importlib
import os
import signal
import socket
import tempfile
import traceback
from typing import NoReturn

from unpeeked.sandbox import wire
from unpeeked.sandbox.channel import Channel
from unpeeked.sandbox.confinement import Confinement
from unpeeked.sandbox.messages import JobSpec


def become_contestant(
    confinement: Confinement, spec: JobSpec, folder: str, peer: socket.socket, log: int
) -> NoReturn:
    try:
        channel = Channel(peer)
        try:
            _settle(folder, log)
            confinement.lock(spec)
        except OSError as problem:
            channel.end(wire.Frame.REFUSAL, problem.strerror or str(problem))
        else:
            channel.end(wire.Frame.CONFINED)
            _run(channel, spec)
    finally:
        os._exit(0)


def _settle(folder: str, log: int) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    # A job that has become another user must still be able to open /dev/stdout.
    if os.path.exists("/proc/self/fd"):
        os.fchmod(log, 0o622)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    tempfile.tempdir = None


def _run(channel: Channel, spec: JobSpec) -> None:
    own = os.getpid()
    kind, message = wire.Frame.DONE, ""
    try:
        module, _, function = spec.entry.partition(":")
        getattr(importlib.import_module(module), function)(channel, spec.argument)
    except BaseException as problem:
        traceback.print_exc()
        kind = wire.Frame.OUT_OF_MEMORY if isinstance(problem, MemoryError) else wire.Frame.ERROR
        message = f"{type(problem).__name__}: {problem}"
    # A child that the contestant forked can fall through to here too.
    if os.getpid() == own:
        channel.end(kind, message)
