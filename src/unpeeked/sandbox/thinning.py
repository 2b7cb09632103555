"""Keeps a job's hand-ins within a cap, without losing any stretch of its time."""

import math
from typing import NamedTuple

MOST_HAND_INS, MOST_BYTES = 500, 256 << 20


class Kept(NamedTuple):
    """`serial` is its place among all that the job handed in."""

    at_s: float
    body: bytes
    serial: int


class HandIns:
    def __init__(self) -> None:
        self.kept: list[Kept] = []
        self.count = 0
        self._bytes = 0

    def add(self, at_s: float, body: bytes) -> None:
        self.kept.append(Kept(at_s, body, self.count))
        self.count += 1
        self._bytes += len(body)
        if len(self.kept) > MOST_HAND_INS or self._bytes > MOST_BYTES:
            self._thin()

    def _thin(self) -> None:
        """The first stays, and the last of each of a number of equal stretches of time."""
        first, last = self.kept[0], self.kept[-1]
        # A power of two, so that each later thinning joins whole stretches and no gap can creep.
        length_s = 2.0 ** math.ceil(math.log2(max(last.at_s, 1e-9) / max(1, len(self.kept) // 2)))
        latest = {own.at_s // length_s: own for own in self.kept[1:]}
        self.kept = [first, *latest.values()]
        self._bytes = sum(len(own.body) for own in self.kept)
