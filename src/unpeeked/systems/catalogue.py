"""From a name in `systems=[...]` to a System."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unpeeked.errors import UnpeekedError, hint
from unpeeked.packages import installed_version
from unpeeked.systems.declarations import read_declarations
from unpeeked.systems.system import Program, System

ADAPTERS = ("flaml", "autogluon", "orcetra", "constant")


@dataclass
class SystemConfig:
    """An entry under `system.` in the configuration."""

    adapter: str
    settings: dict[str, Any] = field(default_factory=dict)
    keep_hits: bool = False


def find_system(
    name: str, configured: Mapping[str, SystemConfig], pinned: Mapping[str, str]
) -> System:
    if name in configured:
        return _built_in(name, configured[name], pinned)
    path = Path(name).expanduser()
    if path.is_file():
        return python_file(path.stem, path.name, _read(path))
    if "/" in name or path.suffix:
        raise UnpeekedError(f"The system file {name} does not exist. Check its path in systems=.")
    raise UnpeekedError(
        f'There is no system "{name}". {hint(name, configured)} '
        "For your own, give a path such as ./mine.py."
    )


def python_file(name: str, filename: str, source: bytes) -> System:
    declared = read_declarations(source, filename)
    if "solve" not in declared.names:
        raise UnpeekedError(
            f"{filename} defines no solve(task). Add one that yields predictions for task.X_test."
        )
    return System(
        name=name,
        program=Program(filename, source=source),
        identity={"file": hashlib.sha256(source).hexdigest()},
        uses_selection=declared.flag("uses_selection", False),
        preload=declared.libraries,
    )


def _built_in(name: str, config: SystemConfig, pinned: Mapping[str, str]) -> System:
    if config.adapter not in ADAPTERS:
        raise UnpeekedError(
            f'system.{name}.adapter cannot be "{config.adapter}". {hint(config.adapter, ADAPTERS)}'
        )
    file = Path(__file__).with_name(f"{config.adapter}.py")
    declared = read_declarations(file.read_bytes(), file.name)
    packages = declared.constants.get("PACKAGES", ())
    versions = {package: pinned.get(package) or installed_version(package) for package in packages}
    module = f"unpeeked.systems.{config.adapter}"
    return System(
        name=name,
        program=Program(module),
        identity={
            "adapter": config.adapter,
            "revision": declared.constants["REVISION"],
            "settings": config.settings,
            "versions": versions,
            "keep_hits": config.keep_hits,
        },
        settings=config.settings,
        versions=versions,
        uses_selection=declared.flag("uses_selection", False),
        gives_probabilities=declared.flag("gives_probabilities", True),
        keep_hits=config.keep_hits,
        preload=(*declared.constants.get("PRELOAD", ()), module),
    )


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as problem:
        raise UnpeekedError(f"{path} cannot be read: {problem.strerror}.") from None
