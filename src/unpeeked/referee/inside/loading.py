"""Loads a system's code, inside its job."""

import importlib
import importlib.util
import os
import pickle
import pkgutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from unpeeked.core.task import Task
from unpeeked.systems.system import Program

# In the job's working folder, this holds a copy of the system's own files.
SYSTEM_FOLDER = ".system"


def load(program: Program) -> Callable[[Task], Any]:
    """Its `solve` or its `fit`."""
    if program.estimators:
        # Not every system's environment has scikit-learn.
        from unpeeked.systems.estimators.fitting import fit

        return partial(fit, load_estimators(program))
    found: Any = _load_files(program) if program.files else importlib.import_module(program.module)
    for attribute in program.function.split("."):
        found = getattr(found, attribute)
    function: Callable[[Task], Any] = found
    return function


def load_estimators(program: Program) -> dict[str, Any]:
    """A class, or an estimator that is not fitted, for each kind of task."""
    if program.module.endswith(".pickle"):
        return dict(pickle.loads(program.files[program.module]))
    if program.files:
        module = _load_files(program)
        return {kind: getattr(module, name) for kind, name in program.estimators.items()}
    return {kind: pkgutil.resolve_name(name) for kind, name in program.estimators.items()}


def _load_files(program: Program) -> ModuleType:
    """As real files they show in tracebacks, and worker processes can import them."""
    home = Path(SYSTEM_FOLDER).absolute()
    for name, content in program.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content)
    if program.import_roots:
        os.chdir(home)
        sys.path[:0] = [str(home / root) for root in program.import_roots]
        return _import_from(home, program.module)
    own = home / program.module
    sys.path.insert(0, str(Path.cwd()))
    name = "contestant"
    if own.is_dir():
        # Last on the path, so that none of its modules takes the place of a library.
        sys.path += [str(own), str(home)]
        by_own_name = own.name.isidentifier() and importlib.util.find_spec(own.name)
        if by_own_name and by_own_name.origin == str(own / "__init__.py"):
            return importlib.import_module(own.name)
    Path(name if own.is_dir() else f"{name}.py").symlink_to(own)
    spec: Any = importlib.util.spec_from_file_location(
        name, own / "__init__.py" if own.is_dir() else own
    )
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def _import_from(home: Path, name: str) -> ModuleType:
    module = importlib.import_module(name)
    if not Path(getattr(module, "__file__", None) or "/").is_relative_to(home):
        raise ImportError(f"{name} is also the name of a library. Rename your file.")
    return module
