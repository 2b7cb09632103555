"""From Hydra overrides, or from params.yaml, to a checked Config."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from unpeeked.errors import UnpeekedError, hint
from unpeeked.plan.config import Config, ProtocolConfig, check
from unpeeked.protocol import Protocol
from unpeeked.resources import CONF

# Paths and column names are taken as typed: Hydra's grammar would choke on `Price ($)`.
VERBATIM = ("data", "target", "group", "time", "out", "records")
_LISTS = ("systems", "beside", "expose", "drop", "categorical")


def compose_values(overrides: Sequence[str], name: str = "run", folder: Path = CONF) -> Any:
    """The composed configuration as plain values, not yet checked."""
    verbatim: dict[str, str] = {}
    rest: list[str] = []
    for override in overrides:
        key, equals, value = override.partition("=")
        if equals and key in VERBATIM and value != "null" and not _is_list(key, value):
            verbatim[key] = _unquoted(value)
        else:
            rest.append(f"{key}=[{value}]" if key in _LISTS and value[:1] != "[" else override)
    for override in rest:
        _parse(override)
    try:
        with initialize_config_dir(str(folder.resolve()), version_base="1.3"):
            values: Any = OmegaConf.to_container(compose(name, rest), resolve=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as problem:
        raise _composition_error(problem, name, folder) from None
    return values | verbatim


def compose_config(overrides: Sequence[str], name: str = "run", folder: Path = CONF) -> Config:
    return checked(compose_values(overrides, name, folder))


def read_values(file: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(file.read_text(encoding="utf-8"))
    except OSError as problem:
        raise UnpeekedError(
            f"{file} cannot be read: {problem.strerror}. Run this in the study's folder."
        ) from None
    except (yaml.YAMLError, UnicodeError) as problem:
        reason = " ".join(str(problem).split())
        raise UnpeekedError(f"{file} is not valid YAML: {reason}. Fix the file.") from None
    if not isinstance(values, dict):
        raise UnpeekedError(f"{file} holds no keys. Restore it.")
    return values


def checked(values: dict[str, Any]) -> Config:
    verbatim = {key: values[key] for key in VERBATIM if isinstance(values.get(key), str)}
    try:
        merged = OmegaConf.merge(OmegaConf.structured(Config), values | dict.fromkeys(verbatim, ""))
        config: Any = OmegaConf.to_object(merged)
    except ConfigKeyError as problem:
        owner = problem.object_type if dataclasses.is_dataclass(problem.object_type) else Config
        known = [field.name for field in dataclasses.fields(owner)]
        raise _unknown_key(str(problem.full_key), str(problem.key), known) from None
    except MissingMandatoryValue as problem:
        raise UnpeekedError(f"{problem.full_key} has no value. Give it one.") from None
    except (OmegaConfBaseException, TypeError) as problem:
        key = getattr(problem, "full_key", None) or "The configuration"
        reason = str(problem).splitlines()[0].rstrip(".")
        raise UnpeekedError(f"{key} has a value of the wrong type: {reason}. Correct it.") from None
    result: Config = dataclasses.replace(config, **verbatim)
    check(result)
    return result


def sweeps(overrides: Sequence[str]) -> list[list[str]]:
    """The runs of a --multirun: every combination of the swept values."""
    return [list(run) for run in itertools.product(*map(_choices, overrides))]


def named_protocols(folder: Path = CONF) -> dict[str, Protocol]:
    named = {}
    for file in sorted((folder / "protocol").glob("*.yaml")):
        try:
            cells = ProtocolConfig(**read_values(file)).cells()
        except TypeError:
            raise UnpeekedError(f"{file} must hold selection, deadline and cores only.") from None
        if len(cells) == 1:
            named[file.stem] = cells[0]
    return named


def _choices(override: str) -> Iterator[str]:
    key, _, value = override.partition("=")
    if key in VERBATIM and not _is_list(key, value):
        quoted = _unquoted(value) != value
        yield from (f"{key}={part}" for part in ([value] if quoted else value.split(",")))
    elif (parsed := _parse(override)).is_discrete_sweep():
        yield from (f"{key}={choice}" for choice in parsed.sweep_string_iterator())
    else:
        yield override


def _parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        raise UnpeekedError(
            f'"{override}" is not an override. Write KEY=VALUE, and quote list items that have '
            "spaces or brackets, as in \"systems=[flaml,'my system.py']\"."
        ) from None


def _is_list(key: str, value: str) -> bool:
    return key in ("data", "target") and value.startswith("[") and value.endswith("]")


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value


def _composition_error(problem: Exception, name: str, folder: Path) -> UnpeekedError:
    text = str(problem)
    if isinstance(problem, MissingConfigException) and problem.options:
        group, _, wrong = str(problem.missing_cfg_file).rpartition("/")
        return UnpeekedError(f'There is no {group} "{wrong}". {hint(wrong, problem.options)}')
    if match := re.match(r"Could not override '([^']+)'", text):
        section = compose_values([], name, folder)
        for part in match[1].split(".")[:-1]:
            section = section[part] if isinstance(section.get(part), dict) else section
        return _unknown_key(match[1], match[1].rpartition(".")[2], [*section, "suite"])
    if match := re.match(r"Ambiguous value for argument '(.+)'", text):
        return UnpeekedError(f'"{match[1]}" has several values. Add --multirun to run each.')
    return UnpeekedError(f"The configuration cannot be composed: {' '.join(text.split())[:300]}")


def _unknown_key(full: str, last: str, known: list[str]) -> UnpeekedError:
    return UnpeekedError(f'There is no setting "{full}". {hint(last, known)}')
