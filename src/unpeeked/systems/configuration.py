"""An entry under `system.` in the configuration."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from annotated_types import Ge, Lt


@dataclass
class SystemConfig:
    """It has an `adapter` or an `estimator`."""

    adapter: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    keep_hits: bool = False
    requirements: list[str] = field(default_factory=list)
    # In place of the run's seed.
    seed: Annotated[int, Ge(0), Lt(2**31)] | None = None
    # A class, or one for each kind of task.
    estimator: str | dict[str, str] | None = None
    space: dict[str, Any] = field(default_factory=dict)
    encode: Literal["one_hot", "codes", "scaled", "raw"] | None = None

    def upon(self, base: "SystemConfig") -> "SystemConfig":
        """This entry, with what it leaves unset taken from `base`."""
        return SystemConfig(
            adapter=base.adapter,
            settings=base.settings | self.settings,
            keep_hits=base.keep_hits or self.keep_hits,
            requirements=self.requirements or base.requirements,
            seed=base.seed if self.seed is None else self.seed,
            estimator=self.estimator or base.estimator,
            space=base.space | self.space,
            encode=self.encode or base.encode,
        )


@cache
def built_in_estimators() -> dict[str, SystemConfig]:
    """They are not in conf/, where they would mix with a user's own entry of the same name."""
    entries = yaml.safe_load((Path(__file__).parent / "estimators/built_in.yaml").read_bytes())
    found: dict[str, SystemConfig] = {}
    for name, values in entries.items():
        own = SystemConfig(**values)
        found[name] = own.upon(found[own.adapter]) if own.adapter else own
    return found
