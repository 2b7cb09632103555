"""Calls a job's entry, once the job is confined. A system's own Python can run this too."""

import importlib
import os
import pickle
import socket
import sys
import traceback
from typing import NoReturn

from unpeeked.sandbox import wire
from unpeeked.sandbox.channel import Channel
from unpeeked.sandbox.messages import JobSpec

_HANDED_OVER = ".job"


def run_entry(channel: Channel, spec: JobSpec) -> None:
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


def preload(name: str) -> None:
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


def go_on_in(
    environment: str, peer: socket.socket, spec: JobSpec, names: tuple[str, ...]
) -> NoReturn:
    """Becomes that environment's Python, whose very start can run the code of its packages."""
    with open(_HANDED_OVER, "wb") as file:
        pickle.dump((spec, names), file)
    peer.set_inheritable(True)
    python = os.path.join(environment, "bin/python")
    start = "from unpeeked.sandbox.entry import main; main()"
    os.execv(python, [python, "-u", "-P", "-c", start, str(peer.fileno())])


def main() -> None:
    peer = socket.socket(fileno=int(sys.argv.pop()))
    peer.set_inheritable(False)
    with open(_HANDED_OVER, "rb") as file:
        spec, names = pickle.load(file)
    os.remove(_HANDED_OVER)
    try:
        for name in names:
            preload(name)
        run_entry(Channel(peer), spec)
    finally:
        os._exit(0)
