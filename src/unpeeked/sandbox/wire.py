"""Frames on a socket: a kind, a length and a body."""

import json
import os
import socket
import struct
from enum import IntEnum

from unpeeked.sandbox.messages import Ending, Outcome
from unpeeked.sandbox.thinning import Kept

HEADER = struct.Struct("!BQ")


class Frame(IntEnum):
    READY = 1
    HAND_IN = 2
    DONE = 3
    ERROR = 4
    OUT_OF_MEMORY = 5
    SANDBOX_SPEC = 6
    JOB_SPEC = 7
    OUTCOME = 8
    REFUSAL = 9
    CONFINED = 10
    REPORT = 11
    OUTPUT = 12
    WANTS_REST = 13
    LISTENER = 14


def send(peer: socket.socket, kind: Frame, body: bytes = b"") -> None:
    peer.sendall(HEADER.pack(kind, len(body)) + body)


def receive(peer: socket.socket) -> tuple[int, bytes]:
    """Blocks for one frame from a trusted peer."""
    kind, length = HEADER.unpack(_exactly(peer, HEADER.size))
    return kind, _exactly(peer, length)


def send_fd(peer: socket.socket, fd: int) -> None:
    socket.send_fds(peer, [b"\0"], [fd])


def receive_fd(peer: socket.socket) -> int:
    _, fds, _, _ = socket.recv_fds(peer, 1, 1)
    if not fds:
        raise EOFError
    os.set_inheritable(fds[0], False)
    return fds[0]


def send_outcome(peer: socket.socket, outcome: Outcome) -> None:
    head = {**vars(outcome), "hand_ins": [(own.at_s, own.serial) for own in outcome.hand_ins]}
    send(peer, Frame.OUTCOME, json.dumps(head).encode())
    for own in outcome.hand_ins:
        send(peer, Frame.HAND_IN, own.body)


def finish_outcome(peer: socket.socket, first_body: bytes) -> Outcome:
    head = json.loads(first_body)
    hand_ins = [Kept(at_s, receive(peer)[1], serial) for at_s, serial in head["hand_ins"]]
    return Outcome(**{**head, "ending": Ending(head["ending"]), "hand_ins": hand_ins})


def _exactly(peer: socket.socket, length: int) -> bytes:
    parts = bytearray()
    while len(parts) < length:
        part = peer.recv(min(length - len(parts), 1 << 20))
        if not part:
            raise EOFError
        parts += part
    return bytes(parts)
