"""The contestant's end of the channel to its warden."""

import os
import socket
import sys
from contextlib import suppress

from unpeeked.sandbox import wire


class Channel:
    def __init__(self, peer: socket.socket) -> None:
        self._peer = peer

    def start_clock(self) -> bytes:
        """Ends the import phase. The data comes only after the clock has started."""
        return self._ask(wire.Frame.READY)

    def receive_rest(self) -> bytes:
        """The second part of the data. The warden notes when it was asked for."""
        return self._ask(wire.Frame.WANTS_REST)

    def _ask(self, kind: wire.Frame) -> bytes:
        wire.send(self._peer, kind)
        with os.fdopen(wire.receive_fd(self._peer), "rb") as file:
            file.seek(0)
            return file.read()

    def hand_in(self, body: bytes) -> None:
        wire.send(self._peer, wire.Frame.HAND_IN, body)

    def report(self, text: str) -> None:
        """The last of these reaches the referee, however the job ends."""
        wire.send(self._peer, wire.Frame.REPORT, text.encode(errors="replace"))

    def end(self, kind: wire.Frame, message: str = "") -> None:
        for stream in (sys.stdout, sys.stderr):
            # The contestant may have closed it, which is no reason to lose the result.
            with suppress(ValueError, OSError, AttributeError):
                stream.flush()
        wire.send(self._peer, kind, message[:1000].encode(errors="replace"))


def idle(channel: Channel, _argument: object) -> None:
    """The job that does nothing, for trying the guards."""
    channel.start_clock()
    if not os.access(os.__file__, os.R_OK) or not os.access(__file__, os.R_OK):
        raise PermissionError("an unprivileged user cannot read this Python installation")
