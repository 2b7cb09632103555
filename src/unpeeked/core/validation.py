"""Checks settings with pydantic, and puts its findings into our own words."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from unpeeked.core.errors import UnpeekedError, hint

Seed = Annotated[int, Field(ge=0, lt=2**31)]

_RANGES = {
    "greater_than": "above {gt:g}",
    "greater_than_equal": "{ge:g} or more",
    "less_than": "below {lt:.10g}",
    "finite_number": "finite",
}


class Schema(BaseModel):
    """Settings with no unknown key, no NaN and no infinity."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


Checked = TypeVar("Checked", bound=Schema)


def validated(schema: type[Checked], values: Mapping[str, Any]) -> Checked:
    try:
        settings = schema.model_validate(values)
    except ValidationError as problem:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        faults = sorted(problem.errors(), key=lambda fault: fault["type"] == "missing")
        raise UnpeekedError(_explain(faults[0], schema)) from None
    _refuse_booleans_as_numbers(values, settings.model_dump())
    return settings


def as_list(value: object) -> list[str]:
    """For the keys that take one name or a list of them."""
    values = value if isinstance(value, list) else [value]
    return [str(item) for item in values if item is not None]


def unknown_key(key: str, known: list[str]) -> UnpeekedError:
    last_part = key.rpartition(".")[2]
    return UnpeekedError(f'There is no setting "{key}". {hint(last_part, known)}')


def _explain(fault: ErrorDetails, schema: type[Schema]) -> str:
    key = ".".join(str(part) for part in fault["loc"])
    value, kind = fault["input"], fault["type"]
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return str(unknown_key(key, _keys_at(schema, fault["loc"][:-1])))
    if kind == "missing" or value == "???":
        return f"{key} has no value. Give it one."
    if kind in _RANGES:
        wanted = _RANGES[kind].format(**fault.get("ctx", {}))
        return f"{key} is {value}. Set it to a number that is {wanted}."
    if kind in ("literal_error", "enum"):
        choices = fault["ctx"]["expected"].split("'")[1::2]
        return f'{key} cannot be "{value}". {hint(str(value), choices)}'
    return f'{key} has a value of the wrong type: "{value}". {fault["msg"]}.'


def _keys_at(section: Any, path: tuple[int | str, ...]) -> list[str]:
    """The keys of the section that `path` leads to."""
    for part in path:
        # A part that is no key is a name, as `flaml` is in system.flaml.settings.
        if part in (types := _types_in(section)):
            section = _section_in(types[part])
    return list(_types_in(section))


def _types_in(section: Any) -> dict[Any, Any]:
    if dataclasses.is_dataclass(section):
        return {field.name: field.type for field in dataclasses.fields(section)}
    return {name: field.annotation for name, field in section.model_fields.items()}


def _section_in(annotation: Any) -> Any:
    """The class of settings inside a type such as `dict[str, Side] | None`."""
    if dataclasses.is_dataclass(annotation) or hasattr(annotation, "model_fields"):
        return annotation
    sections = [_section_in(inner) for inner in get_args(annotation)]
    return next((section for section in sections if section), None)


def _refuse_booleans_as_numbers(given: Any, taken: Any, key: str = "") -> None:
    """pydantic takes `true` for 1, but `folds=true` does not ask for one fold."""
    if isinstance(given, Mapping) and isinstance(taken, Mapping):
        for name, value in given.items():
            _refuse_booleans_as_numbers(value, taken.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(given, bool) and type(taken) in (int, float):
        raise UnpeekedError(f'{key} has a value of the wrong type: "{given}". Give a number.')
