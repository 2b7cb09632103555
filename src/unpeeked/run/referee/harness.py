"""Calls `solve(task)`. This runs inside the sandbox, in the contestant's own process."""

import importlib
import inspect
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unpeeked.core.task import Kind, Task
from unpeeked.run.referee import hand_ins
from unpeeked.sandbox.channel import Channel
from unpeeked.systems.system import Program


def call_solve(channel: Channel, argument: tuple[Program, int]) -> None:
    program, seed = argument
    random.seed(seed)
    np.random.seed(seed % 2**32)
    solve = _load(program)
    task = pickle.loads(channel.start_clock())
    result = solve(task)
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        raise TypeError("solve must be a plain function or a generator, not async.")
    # `return predictions` is taken for a single hand-in.
    for yielded in result if isinstance(result, Iterator) else [] if result is None else [result]:
        channel.hand_in(hand_ins.encode(yielded, task))


def warm_up() -> None:
    """In the warm parent: sets off the lazy imports that every job would otherwise repeat."""
    X = pd.DataFrame({"number": np.arange(4.0), "category": pd.Categorical(list("abab"))})
    y = pd.Series([0, 1, 0, 1])
    task = pickle.loads(pickle.dumps(Task(X, y, X, Kind.CLASSIFICATION, "accuracy", 1, 1, 0, 1)))
    hand_ins.encode(y, task)
    np.random.seed(0)
    if "sklearn" in sys.modules:
        from sklearn.dummy import DummyClassifier
        from sklearn.tree import DecisionTreeClassifier

        for model in (DummyClassifier(), DecisionTreeClassifier()):
            model.fit(X[["number"]], y).predict(X[["number"]])


def _load(program: Program) -> Callable[[Task], Any]:
    name = program.module
    if program.source is not None:
        # As a real file it shows in tracebacks, and worker processes can import it.
        name = "contestant"
        Path(f"{name}.py").write_bytes(program.source)
        sys.path.insert(0, str(Path.cwd()))
    found: Any = importlib.import_module(name)
    for attribute in program.function.split("."):
        found = getattr(found, attribute)
    solve: Callable[[Task], Any] = found
    return solve
