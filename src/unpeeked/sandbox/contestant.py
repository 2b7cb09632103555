"""The contestant's process, from the fork to its exit."""

import os
import signal
import socket
import tempfile
import traceback
from typing import NoReturn

from unpeeked.sandbox import wire
from unpeeked.sandbox.channel import Channel
from unpeeked.sandbox.confinement import Confinement
from unpeeked.sandbox.entry import go_on_in, run_entry
from unpeeked.sandbox.inheritance import keep_only
from unpeeked.sandbox.messages import JobSpec


def become_contestant(
    confinement: Confinement, spec: JobSpec, folder: str, peer: socket.socket, log: int
) -> NoReturn:
    try:
        channel = Channel(peer)
        try:
            _settle(folder, peer, log)
            confinement.lock(spec)
        except OSError as problem:
            channel.end(wire.Frame.REFUSAL, problem.strerror or str(problem))
        else:
            channel.end(wire.Frame.CONFINED)
            own = confinement.sandbox_spec
            if own.environment:
                go_on_in(own.environment, peer, spec, own.preload)
            run_entry(channel, spec)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _settle(folder: str, peer: socket.socket, log: int) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    # A job that has become another user must still be able to open /dev/stdout.
    if os.path.exists("/proc/self/fd"):
        os.fchmod(log, 0o622)
    keep_only(peer.fileno(), log)
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    tempfile.tempdir = None
