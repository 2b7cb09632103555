"""The warm parent: it imports trusted libraries once, and forks a warden for each job.

It never reads an order or a task. All that it learns of a job is a socket, which it hands to
the warden and closes, so nothing can pass from one job to the next through it.
"""

import gc
import importlib
import os
import pickle
import signal
import socket
import sys
import traceback

from unpeeked.referee.sandbox import wire
from unpeeked.referee.sandbox.cell import Cell
from unpeeked.referee.sandbox.warden import supervise


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[-1]))
    setting = pickle.loads(wire.receive(control)[1])
    os.umask(0o022)
    try:
        cell = Cell.enter(setting)
    except OSError as problem:
        wire.send(control, wire.Frame.REFUSAL, (problem.strerror or str(problem)).encode())
        os._exit(1)
    with cell.lent_scratch():
        for name in setting.preload:
            _preload(name)
    # Otherwise each job's first collection would copy every page that holds an object.
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    wire.send(control, wire.Frame.READY)
    while True:
        try:
            line = wire.receive_fd(control)
        except (EOFError, ConnectionError):
            os._exit(0)
        if cell.fork_warden() == 0:
            control.close()
            _be_warden(cell, socket.socket(fileno=line))
        os.close(line)


def _preload(name: str) -> None:
    """Imports "module", or calls "module:function"."""
    module, _, function = name.partition(":")
    try:
        loaded = importlib.import_module(module)
    except BaseException:
        # The job repeats this import, and its failure is recorded there.
        traceback.print_exc()
    else:
        if function:
            getattr(loaded, function)()


def _be_warden(cell: Cell, line: socket.socket) -> None:
    try:
        supervise(cell, line)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
