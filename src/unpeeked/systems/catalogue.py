"""From a name in `systems=[...]` to a System."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.core.packages import installed_version
from unpeeked.systems.built_in import ADAPTERS
from unpeeked.systems.declarations import Declarations, read_declarations
from unpeeked.systems.installed import from_entry_point, offered
from unpeeked.systems.system import Program, System

_MOST_PROGRAM_BYTES = 256 << 20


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
        return _from_file(path)
    if name in (installed := offered()):
        return from_entry_point(installed[name])
    if "/" in name or path.suffix:
        raise UnpeekedError(f"The system file {name} does not exist. Check its path in systems=.")
    raise UnpeekedError(
        f'There is no system "{name}". {hint(name, [*configured, *installed])} '
        "For your own, give a path such as ./mine.py."
    )


def _from_file(path: Path) -> System:
    content = _read(path)
    script = content.startswith(b"#!")
    if path.suffix == ".py" and not (
        script and "solve" not in read_declarations(content, path.name).names
    ):
        return python_file(path.stem, path.name, content)
    interpreter = ["Rscript"] if path.suffix.lower() == ".r" and not script else []
    if not (script or interpreter or os.access(path, os.X_OK)):
        raise UnpeekedError(
            f"{path} is neither a .py file nor a program. Start it with a #! line, or chmod +x it."
        )
    module, adapter = _adapter("executable")
    return System(
        name=path.stem,
        program=Program(module),
        identity={
            "executable": hashlib.sha256(content).hexdigest(),
            "interpreter": interpreter,
            "revision": adapter.constants["REVISION"],
        },
        settings={"name": f"program{path.suffix}", "program": content, "interpreter": interpreter},
        uses_selection=b"unpeeked: uses_selection" in content[:4096],
        preload=(module,),
        wants_folder=True,
    )


def _adapter(name: str) -> tuple[str, Declarations]:
    file = Path(__file__).parent / "adapters" / f"{name}.py"
    return f"unpeeked.systems.adapters.{name}", read_declarations(file.read_bytes(), file.name)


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
    module, declared = _adapter(config.adapter)
    packages = declared.constants.get("PACKAGES", ())
    versions = {package: pinned.get(package) or installed_version(package) for package in packages}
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
        repeatable=declared.flag("REPEATABLE", False),
        preload=(*declared.constants.get("PRELOAD", ()), module),
    )


def _read(path: Path) -> bytes:
    if path.stat().st_size > _MOST_PROGRAM_BYTES:
        raise UnpeekedError(
            f"{path} is over 256 MB. Call it from a script, and name its folder in expose=."
        )
    try:
        return path.read_bytes()
    except OSError as problem:
        raise UnpeekedError(f"{path} cannot be read: {problem.strerror}.") from None
