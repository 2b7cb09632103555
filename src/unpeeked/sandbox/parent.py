"""The warm parent: it imports trusted libraries once, and forks a warden for each job.

It never reads a job's spec or a task. All that it learns of a job is a socket, which it hands to
the warden and closes, so nothing can pass from one job to the next through it. It is always
our own Python. The packages of a system's own environment are imported by each job, once confined.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import traceback

from unpeeked.sandbox import wire
from unpeeked.sandbox.confinement import Confinement
from unpeeked.sandbox.entry import preload
from unpeeked.sandbox.inheritance import make_mappings_private
from unpeeked.sandbox.warden import supervise


def main() -> None:
    # Imports make many objects and no garbage, so collecting during them only takes time.
    gc.disable()
    control = socket.socket(fileno=int(sys.argv[-1]))
    sandbox_spec = pickle.loads(wire.receive(control)[1])
    os.umask(0o022)
    try:
        confinement = Confinement.enter(sandbox_spec)
    except OSError as problem:
        wire.send(control, wire.Frame.REFUSAL, (problem.strerror or str(problem)).encode())
        os._exit(1)
    with confinement.temporary_scratch():
        for name in () if sandbox_spec.environment else sandbox_spec.preload:
            preload(name)
    make_mappings_private()
    # Otherwise each job's first collection would copy every page that holds an object.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    wire.send(control, wire.Frame.READY)
    while True:
        try:
            connection = wire.receive_fd(control)
        except (EOFError, ConnectionError):
            os._exit(0)
        if confinement.fork_warden() == 0:
            control.close()
            _be_warden(confinement, socket.socket(fileno=connection))
        os.close(connection)


def _be_warden(confinement: Confinement, connection: socket.socket) -> None:
    try:
        supervise(confinement, connection)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
