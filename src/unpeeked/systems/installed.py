"""Systems that installed packages offer as entry points. Nothing here imports their code."""

import hashlib
import importlib.machinery
import importlib.util
from functools import cache
from importlib import metadata
from pathlib import Path

from unpeeked.core.errors import UnpeekedError
from unpeeked.systems.declarations import read_declarations
from unpeeked.systems.environments.requirements import declared_in
from unpeeked.systems.system import Program, System

GROUP = "unpeeked.systems"


def offered() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in metadata.entry_points(group=GROUP)}


def from_entry_point(point: metadata.EntryPoint) -> System:
    top = point.module.partition(".")[0]
    spec = importlib.util.find_spec(top)
    for part in point.module.split(".")[1:]:
        inside = list(spec.submodule_search_locations or []) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, inside)
    if spec is None or not (spec.origin or "").endswith(".py") or point.dist is None:
        raise UnpeekedError(
            f'The system "{point.name}" points to {point.module}, which is not a Python file of an '
            "installed package. Correct the entry point and install the package again."
        )
    source = Path(str(spec.origin)).read_bytes()
    declared = read_declarations(source, point.module)
    versions = {point.dist.name: point.dist.version}
    return System(
        name=point.name,
        program=Program(point.module, point.attr or declared.entry or "solve"),
        identity={"entry_point": point.value, "versions": versions, "code": code_hash(top)},
        versions=versions,
        uses_selection=declared.flag("uses_selection", False),
        gives_probabilities=declared.flag("gives_probabilities", True),
        randomised=declared.flag("randomised", False),
        loopback=declared.flag("loopback", False),
        requirements=declared_in(source, point.module),
        preload=declared.libraries,
        imports=declared.imports,
        package=top,
    )


def code_hash(top: str) -> str:
    """An editable install changes without its version changing."""
    code = hashlib.sha256()
    for place in map(Path, package_paths(top)):
        for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
            code.update(file.read_bytes())
    return code.hexdigest()


@cache
def package_paths(top: str) -> tuple[str, ...]:
    """Where a top-level package is on this machine, so that a job can be shown it."""
    if (spec := importlib.util.find_spec(top)) is None:
        return ()
    return tuple(spec.submodule_search_locations or [str(spec.origin)])
