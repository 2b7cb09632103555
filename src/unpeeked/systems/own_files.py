"""Systems that are the user's own files: a Python file, a folder or any other program."""

import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path

from unpeeked.core.digest import digest
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.folders import files_below
from unpeeked.sandbox.other_runs import outputs_of_runs
from unpeeked.systems.declarations import adapter_declarations, read_declarations
from unpeeked.systems.environments.requirements import declared_in
from unpeeked.systems.system import Program, System

_MOST_BYTES = 256 << 20
_UV_SCRIPT = re.compile(rb"#![^\n]*\buv run(?: --script| --quiet| -[sq])*[ \t\r]*\n")


def from_file(path: Path) -> System:
    content = _read([path], path)[0]
    script = content.startswith(b"#!")
    if path.suffix == ".py" and (
        not script or "solve" in read_declarations(content, path.name).names
    ):
        return python_file(path.stem, path.name, content)
    interpreter = ["Rscript"] if path.suffix.lower() == ".r" and not script else []
    if _UV_SCRIPT.match(content):
        # We build the environment that uv would, and its Python comes first on a job's PATH.
        interpreter = ["python"]
    if not (script or interpreter or os.access(path, os.X_OK)):
        raise UnpeekedError(
            f"{path} is neither a .py file nor a program. Start it with a #! line, or chmod +x it."
        )
    module, adapter = adapter_declarations("executable")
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
        loopback=b"unpeeked: loopback" in content[:4096],
        requirements=declared_in(content, path.name) if script or interpreter else None,
        preload=(module,),
        wants_folder=True,
    )


def python_file(name: str, filename: str, source: bytes) -> System:
    identity = {"file": hashlib.sha256(source).hexdigest()}
    return _python(name, Program(filename, files={filename: source}), filename, identity)


def from_folder(folder: Path, private: Collection[str]) -> System:
    """The job gets a copy of it, without the `private` paths and what other runs left there."""
    folder = folder.resolve()
    if not (folder / "__init__.py").is_file():
        raise UnpeekedError(f"The folder {folder} has no __init__.py. Put solve(task) in one.")
    paths = list(files_below(folder, [*private, *outputs_of_runs([str(folder)])]))
    _refuse_links_that_lead_out(paths, folder)
    contents = dict(
        zip((p.relative_to(folder).as_posix() for p in paths), _read(paths, folder), strict=True)
    )
    identity = {"folder": digest({n: hashlib.sha256(c).hexdigest() for n, c in contents.items()})}
    files = {f"{folder.name}/{name}": content for name, content in contents.items()}
    return _python(
        folder.name, Program(folder.name, files=files), f"{folder.name}/__init__.py", identity
    )


def _refuse_links_that_lead_out(files: list[Path], folder: Path) -> None:
    """We would read such a file with the user's rights, and give it to the job."""
    for file in files:
        real = file.resolve()
        if not real.is_relative_to(folder) or ".git" in real.relative_to(folder).parts:
            link = next(place for place in (file, *file.parents) if place.is_symlink())
            raise UnpeekedError(
                f"{link} is a link that leads out of the system's own files. Put a copy in its "
                "place, or remove it and name what it leads to in expose=."
            )


def _python(name: str, program: Program, main_file: str, identity: dict[str, str]) -> System:
    code = {
        file: read_declarations(source, file)
        for file, source in program.files.items()
        if file.endswith(".py")
    }
    main = code[main_file]
    if "solve" not in main.names:
        raise UnpeekedError(
            f"{main_file} defines no solve(task). Add one that yields predictions for task.X_test."
        )
    libraries = {library for declared in code.values() for library in declared.libraries}
    changes_path = any(declared.changes_path for declared in code.values())
    return System(
        name=name,
        program=program,
        identity=identity,
        uses_selection=main.flag("uses_selection", False),
        gives_probabilities=main.flag("gives_probabilities", True),
        randomised=main.flag("randomised", False),
        loopback=main.flag("loopback", False),
        requirements=declared_in(program.files[main_file], main_file),
        preload=() if changes_path else tuple(sorted(libraries)),
        imports=tuple(
            sorted({module for declared in code.values() for module in declared.imports})
        ),
    )


def _read(files: list[Path], system: Path) -> list[bytes]:
    try:
        if sum(file.stat().st_size for file in files) > _MOST_BYTES:
            raise UnpeekedError(
                f"{system} is over {_MOST_BYTES >> 20} MB. Keep its large files elsewhere, and "
                "name their folder in expose=."
            )
        return [file.read_bytes() for file in files]
    except OSError as problem:
        raise UnpeekedError(f"{problem.filename} cannot be read: {problem.strerror}.") from None
