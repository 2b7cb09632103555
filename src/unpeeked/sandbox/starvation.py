"""How long a job had to wait for its cores because something else had them."""

import psutil

from unpeeked.sandbox.messages import Outcome
from unpeeked.sandbox.quota import cpu_quota


class CoreWatch:
    """Made just before a job starts."""

    def __init__(self, cpus: tuple[int, ...]) -> None:
        self._cpus, self._quota = cpus, cpu_quota()
        self._before = self._unavailable_s()

    def waited_s(self, outcome: Outcome) -> float:
        """A job's threads also wait for each other, so only what others took can count."""
        taken_by_others = self._unavailable_s() - self._before - outcome.cpu_s
        return max(0.0, min(outcome.queued_s, taken_by_others))

    def _unavailable_s(self) -> float:
        times = dict(enumerate(psutil.cpu_times(percpu=True)))
        own = [times[cpu] for cpu in self._cpus if cpu in times]
        busy = sum(cpu.user + cpu.nice + cpu.system for cpu in own)
        return busy + (self._quota.throttled_s() if self._quota else 0.0)
