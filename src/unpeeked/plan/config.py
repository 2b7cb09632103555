"""The typed schema of the configuration. Its values are in conf/."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from omegaconf import MISSING

from unpeeked.datasets.encoding import Preprocess
from unpeeked.errors import UnpeekedError, choose, hint
from unpeeked.guarantees import EVERY_GUARANTEE, Guarantee
from unpeeked.protocol import Cores, Deadline, Protocol, Selection
from unpeeked.records.store import Supersede
from unpeeked.standards import Standards
from unpeeked.systems.catalogue import SystemConfig

BOTH = "both"
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass
class ProtocolConfig:
    selection: str = MISSING
    deadline: str = MISSING
    cores: str = MISSING

    def cells(self) -> list[Protocol]:
        """One protocol, or several where a switch says `both`."""
        return [
            Protocol(*switches)
            for switches in product(
                _positions(Selection, self.selection, "selection"),
                _positions(Deadline, self.deadline, "deadline"),
                _positions(Cores, self.cores, "cores"),
            )
        ]


@dataclass
class SuiteConfig:
    name: str = MISSING
    catalogue: str = MISSING
    tables: list[str] = field(default_factory=list)
    subset: int | None = None
    subset_seed: int = 0


@dataclass
class ExecutorConfig:
    """Where jobs run. None of this is part of a job's key."""

    kind: str = "local"
    address: str | None = None
    nodes: int | None = None
    wait_s: float = 60
    slurm: dict[str, Any] = field(default_factory=dict)


@dataclass
class SideConfig:
    """A side experiment of the full factorial. What it leaves unset is as in the main one."""

    protocols: list[str] = MISSING
    systems: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    seed: int | None = None
    budget_s: float | None = None


@dataclass
class Config:
    protocol: ProtocolConfig = field(default_factory=ProtocolConfig)
    beside: list[str] = MISSING
    side: dict[str, SideConfig] | None = None

    suite: SuiteConfig | None = None
    data: Any = None
    target: Any = None
    kind: str | None = None
    group: str | None = None
    time: str | None = None
    drop: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    decimal: str | None = None
    download_timeout_s: float = MISSING
    preprocess: str = MISSING
    metric: Any = None
    test_share: float = MISSING
    validation_share: float = MISSING
    split_seed: int = MISSING
    repeats: int = MISSING
    folds: int = MISSING

    systems: list[str] = MISSING
    system: dict[str, SystemConfig] = MISSING
    versions: dict[str, str] = field(default_factory=dict)
    seed: int = MISSING

    budget_s: float = MISSING
    grace_s: float = MISSING
    safety_factor: float = MISSING
    import_limit_s: float = MISSING
    workers: int = MISSING
    cores_per_job: int = MISSING
    memory_mb: int = MISSING
    max_processes: int = MISSING
    waive: Any = MISSING
    expose: list[str] = MISSING

    executor: ExecutorConfig = field(default_factory=ExecutorConfig)
    out: str = MISSING
    records: str | None = None
    supersede: str = MISSING
    analysis: Standards = field(default_factory=Standards)

    def guards(self) -> frozenset[Guarantee]:
        waived = as_list(self.waive)
        if "all" in waived:
            return frozenset()
        return EVERY_GUARANTEE - {choose(Guarantee, name, "waive") for name in waived}


def as_list(value: object) -> list[str]:
    """For the keys that take one name or a list of them."""
    return [str(v) for v in (value if isinstance(value, list) else [value]) if v is not None]


_ABOVE_ZERO = (
    *("budget_s", "import_limit_s", "workers", "cores_per_job", "memory_mb", "max_processes"),
    *(
        "download_timeout_s",
        "executor.wait_s",
        "repeats",
        "folds",
        "analysis.resamples",
        "analysis.fewest_tables",
        "analysis.fewest_bias_tables",
    ),
    *("analysis.equivalence_margin", "analysis.overrun_ratio"),
)
_ZERO_OR_MORE = ("grace_s", "seed", "split_seed", "analysis.tie_tolerance")
_SHARES = ("test_share", "validation_share", "analysis.confidence")


def check(config: Config) -> None:
    """What types alone cannot say."""
    ranges: tuple[tuple[tuple[str, ...], Callable[[float], bool], str], ...] = (
        (_ABOVE_ZERO, lambda v: v > 0, "above 0"),
        (_ZERO_OR_MORE, lambda v: 0 <= v < 2**31, "0 or more, and below 2**31"),
        (_SHARES, lambda v: 0 < v < 1, "between 0 and 1"),
        (("safety_factor",), lambda v: v >= 1, "1 or more"),
    )
    for keys, holds, wording in ranges:
        for key in keys:
            section, _, name = key.rpartition(".")
            value = getattr(getattr(config, section) if section else config, name)
            if not (math.isfinite(value) and holds(value)):
                raise UnpeekedError(f"{key} is {value:g}. Set it to a number that is {wording}.")
    if not config.systems:
        raise UnpeekedError("systems is empty. Name at least one, as in 'systems=[flaml]'.")
    if config.group and config.time:
        raise UnpeekedError("group= and time= are two ways to split. Keep one.")
    if config.time and config.repeats > 1:
        raise UnpeekedError("A split by time is the same in every repeat. Use folds= instead.")
    if config.executor.nodes is not None and config.executor.nodes < 1:
        raise UnpeekedError(f"executor.nodes is {config.executor.nodes}. Set it to 1 or more.")
    for key, value, choices in (
        ("decimal", config.decimal or "point", list(DECIMAL_MARKS)),
        ("executor.kind", config.executor.kind, ["local", "dask", "slurm"]),
    ):
        if value not in choices:
            raise UnpeekedError(f'{key} cannot be "{value}". {hint(value, choices)}')
    config.protocol.cells()
    config.guards()
    choose(Preprocess, config.preprocess, "preprocess")
    choose(Supersede, config.supersede, "supersede")


def _positions(switch: Any, value: str, name: str) -> list[Any]:
    if value not in (*switch, BOTH):
        raise UnpeekedError(f'protocol.{name} cannot be "{value}". {hint(value, (*switch, BOTH))}')
    return list(switch) if value == BOTH else [switch(value)]
