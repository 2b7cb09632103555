"""Calls `solve(task)`. This runs inside the sandbox, in the contestant's own process."""

import importlib
import importlib.util
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.task import Kind, Task
from unpeeked.referee.inside import hand_ins, task_bytes
from unpeeked.referee.inside.imports import ImportWatch
from unpeeked.sandbox.channel import Channel
from unpeeked.systems.system import Program

# In the job's working folder, this holds a copy of the system's own files.
SYSTEM_FOLDER = ".system"


def call_solve(channel: Channel, argument: tuple[Program, int]) -> None:
    program, seed = argument
    random.seed(seed)
    np.random.seed(seed % 2**32)
    imports = ImportWatch(channel)
    try:
        solve = _load(program)
    finally:
        imports.look()
    task = task_bytes.decode(channel.start_clock())
    try:
        for yielded in _hand_ins(solve(task)):
            imports.look()
            channel.hand_in(hand_ins.encode(yielded, task))
    finally:
        imports.look()


def _hand_ins(result: object) -> Iterable[object]:
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        raise TypeError("solve must be a plain function or a generator, not async.")
    if isinstance(result, Iterator):
        return result
    # `return predictions` is taken for a single hand-in.
    return [] if result is None else [result]


def warm_up() -> None:
    """In the warm parent: sets off the lazy imports that every job would otherwise repeat."""
    X = pd.DataFrame({"number": np.arange(4.0), "category": pd.Categorical(list("abab"))})
    y = pd.Series([0, 1, 0, 1])
    task = Task(X, y, X, Kind.CLASSIFICATION, "accuracy", 1, 1, 0, 1)
    hand_ins.encode(y, task_bytes.decode(task_bytes.encode(task)))
    np.random.seed(0)
    if "sklearn" in sys.modules:
        from sklearn.dummy import DummyClassifier
        from sklearn.tree import DecisionTreeClassifier

        for model in (DummyClassifier(), DecisionTreeClassifier()):
            model.fit(X[["number"]], y).predict(X[["number"]])


def _load(program: Program) -> Callable[[Task], Any]:
    found: Any = _load_files(program) if program.files else importlib.import_module(program.module)
    for attribute in program.function.split("."):
        found = getattr(found, attribute)
    solve: Callable[[Task], Any] = found
    return solve


def _load_files(program: Program) -> ModuleType:
    """As real files they show in tracebacks, and worker processes can import them."""
    home = Path(SYSTEM_FOLDER).absolute()
    for name, content in program.files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(content)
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
