"""The KEY=VALUE settings of a search."""

import dataclasses
import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unpeeked.errors import UnpeekedError, hint

# The walls can be moved when a search resumes. Everything else must stay as it was.
_MAY_CHANGE = ("budget_usd", "budget_s", "max_nodes", "out")
_CHOICES = {"direction": ("min", "max"), "policy": ("tree", "linear")}
_FOR_TABLES = ("target", "metric", "kind", "group", "time", "drop", "categorical", "decimal")


@dataclass(frozen=True)
class Settings:
    out: str = ""
    start: str = ""
    operator: str = ""
    run: str = ""
    dev: str = ""
    heldout: str = ""
    direction: str = ""
    data: str = ""
    # Overrides that describe the table, as `unpeeked run` takes them.
    table: tuple[str, ...] = ()
    policy: str = "tree"
    margin: float | None = None
    budget_usd: float = 0.0
    max_call_usd: float = 0.0
    budget_s: float | None = None
    max_call_s: float = 300.0
    max_run_s: float = 60.0
    max_nodes: int = 20
    max_looks: int = 20
    seed: int = 0
    # Overrides that set the confinement.
    confinement: tuple[str, ...] = ()

    def fixed(self) -> dict[str, Any]:
        return {
            k: list(v) if isinstance(v, tuple) else v
            for k, v in vars(self).items()
            if k not in _MAY_CHANGE
        }


def parse_settings(arguments: Sequence[str]) -> Settings:
    """Values are taken as typed, since Hydra's grammar has no room for a command line."""
    confining = ("waive", "expose", "memory_mb", "max_processes", "cores_per_job")
    defaults = {f.name: f.default for f in dataclasses.fields(Settings) if f.default != ()}
    given: dict[str, Any] = {"table": (), "confinement": ()}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise UnpeekedError(f'"{argument}" is not KEY=VALUE. Quote a command that has spaces.')
        if key in _FOR_TABLES or key in confining:
            given["table" if key in _FOR_TABLES else "confinement"] += (argument,)
        elif key not in defaults:
            known = [*defaults, *_FOR_TABLES, *confining]
            raise UnpeekedError(f'There is no setting "{key}". {hint(key, known)}')
        else:
            given[key] = (
                _text(key, value)
                if isinstance(defaults[key], str)
                else _number(key, value, defaults[key])
            )
    _check_presence(given)
    given.setdefault("operator", "mutate")
    settings = Settings(**given)
    if settings.max_looks < 3:
        raise UnpeekedError(
            "max_looks is below 3: one for the start, and two to keep a node. Raise it."
        )
    return settings


def _check_presence(given: dict[str, Any]) -> None:
    scripts = ("start", "operator", "dev", "heldout", "direction", "margin")
    required = ["out", *(() if "data" in given else scripts)]
    if given.get("operator", "mutate") != "mutate":
        required += ["budget_usd", "max_call_usd"]
    if absent := [key for key in required if given.get(key, "") == ""]:
        alternative = "" if "data" in given else ", or search a table with data= and target="
        raise UnpeekedError(
            f"The search lacks {', '.join(k + '=' for k in absent)}. Add that{alternative}."
        )
    if "data" in given and (
        extra := [key for key in ("run", "dev", "heldout", "direction") if key in given]
    ):
        raise UnpeekedError(f"With data= the search makes its own graders. Remove {extra[0]}=.")
    if "data" not in given and given["table"]:
        raise UnpeekedError(f"{given['table'][0]} goes with data=. Remove it.")


def _text(key: str, value: str) -> str:
    if key in _CHOICES and value not in _CHOICES[key]:
        raise UnpeekedError(f'{key} cannot be "{value}". {hint(value, _CHOICES[key])}')
    if value[:1] not in ("'", '"'):
        return value
    # Hydra's users quote a whole value twice; a quoted path with spaces is a command as it is.
    try:
        words = shlex.split(value)
    except ValueError:
        return value
    is_command = key in ("operator", "run", "dev", "heldout")
    return words[0] if len(words) == 1 and not (is_command and Path(words[0]).is_file()) else value


def _number(key: str, value: str, default: object) -> float:
    whole = isinstance(default, int)
    try:
        number = int(value) if whole else float(value)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or number < 0 or (number == 0 and key.endswith("_s")):
        least = "above 0" if key.endswith("_s") else "of 0 or more"
        raise UnpeekedError(f'{key} cannot be "{value}". Give a {"whole " * whole}number {least}.')
    return number
