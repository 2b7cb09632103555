"""The CPU quota of this process's control group, as containers and batch systems set it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Quota:
    cores: float
    folder: Path

    def throttled_s(self) -> float:
        """For how long the group has been held back in all."""
        counts = dict(line.split() for line in (self.folder / "cpu.stat").read_text().splitlines())
        return (
            int(counts.get("throttled_usec", 0)) / 1e6 + int(counts.get("throttled_time", 0)) / 1e9
        )


def cpu_quota(membership: Path = _MEMBERSHIP, groups: Path = _GROUPS) -> Quota | None:
    """The tightest one, of the group and of those above it."""
    found = [quota for folder in _folders(membership, groups) if (quota := _quota_in(folder))]
    return min(found, key=lambda quota: quota.cores, default=None)


def _folders(membership: Path, groups: Path) -> Iterator[Path]:
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        # Version 2 names no controller, and version 1 has a folder for each.
        if not controllers or "cpu" in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (groups / controllers / part for part in (own, *own.parents))


def _quota_in(folder: Path) -> Quota | None:
    if (folder / "cpu.max").exists():
        quota, period = (folder / "cpu.max").read_text().split()
    elif (folder / "cpu.cfs_quota_us").exists():
        quota = (folder / "cpu.cfs_quota_us").read_text().strip()
        period = (folder / "cpu.cfs_period_us").read_text()
    else:
        return None
    return None if quota in ("max", "-1") else Quota(int(quota) / int(period), folder)
