"""The OpenML suites of published benchmarks."""

from collections.abc import Sequence

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.openml_source import OpenML
from unpeeked.data.roles import Roles

TABARENA = 457
SUITES = {"amlb": (271, 269), "amlb2019": (218,), "tabarena": (TABARENA,)}


def published_sources(catalogue: str, tables: Sequence[str], timeout_s: float) -> list[OpenML]:
    if wrong := [table for table in tables if not table.isdecimal()]:
        raise UnpeekedError(f'suite.tables has "{wrong[0]}". Give the ids of OpenML tasks.')
    # The AutoML Benchmark's files name their tasks, so an id needs no looking up.
    if tables and TABARENA not in SUITES[catalogue]:
        return [OpenML("task", int(table), Roles(), timeout_s) for table in tables]
    suites = (OpenML("suite", number, Roles(), timeout_s) for number in SUITES[catalogue])
    tasks = {str(task.number): task for suite in suites for task in suite.tasks()}
    if wrong := [table for table in tables if table not in tasks]:
        raise UnpeekedError(f"{catalogue} has no task {wrong[0]}. Correct suite.tables.")
    return [tasks[table] for table in tables or tasks]
