"""Times how long several things were under way at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """It runs while `least` or more of its blocks do."""

    def __init__(self, least: int) -> None:
        self._lock, self._least = threading.Lock(), least
        self._running, self._since = 0, 0.0
        self.total_s = 0.0

    @contextmanager
    def watch(self) -> Iterator[list[float]]:
        """Yields a list that holds the seconds that it ran in this block, once that has ended."""
        seconds = [-self._step(+1)]
        try:
            yield seconds
        finally:
            seconds[0] += self._step(-1)

    def _step(self, change: int) -> float:
        with self._lock:
            now = time.monotonic()
            if self._running >= self._least:
                self.total_s += now - self._since
            self._running, self._since = self._running + change, now
            return self.total_s
