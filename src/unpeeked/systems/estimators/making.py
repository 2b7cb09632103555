"""Makes an estimator with its parameters, inside a job."""

import inspect
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone
from sklearn.utils import get_tags

from unpeeked.core.errors import hint
from unpeeked.core.task import Kind
from unpeeked.systems.estimators.space import extremes, for_kind

_SEEDS = ("random_state", "random_seed", "seed")
_CORES = ("n_jobs", "thread_count", "num_threads")


class WrongKind(TypeError):
    """The estimator is not for this kind of task."""


def make(template: Any, parameters: Mapping[str, Any], seed: int, cores: int) -> Any:
    """From a class or an estimator. It gets the seed and the cores, unless it has its own."""
    is_class = inspect.isclass(template)
    known = _parameters_of(template)
    ours: dict[str, int] = {}
    for names, value in ((_SEEDS, seed), (_CORES, cores)):
        found = [name for name in known if name.rpartition("__")[2] in names]
        if is_class and not set(found) & set(parameters):
            ours |= dict.fromkeys(sorted(found, key=names.index)[:1], value)
        elif not is_class:
            ours |= {name: value for name in found if known[name] is None}
    if is_class:
        return template(**ours | dict(parameters))
    return clone(template).set_params(**ours | dict(parameters))


def _parameters_of(template: Any) -> dict[str, Any]:
    if not inspect.isclass(template):
        return dict(template.get_params())
    # A class that passes its **keywords on takes those of its parents too.
    known: dict[str, Any] = {}
    parents: Any = template.__mro__[:-1]
    for parent in parents:
        own = inspect.signature(parent.__init__).parameters.values()
        known |= {p.name: p.default for p in own if p.kind is not p.VAR_KEYWORD}
        if not _takes_any_keyword(parent):
            break
    return known


def _takes_any_keyword(template: Any) -> bool:
    own = inspect.signature(template.__init__).parameters.values()
    return inspect.isclass(template) and any(p.kind is p.VAR_KEYWORD for p in own)


def takes_gaps(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.allow_nan


def check(templates: Mapping[str, Any], kind: str, settings: Mapping[str, Any]) -> None:
    """Raises for a class, a parameter or a value that could not work."""
    if kind not in templates:
        raise WrongKind(f"It names no class for {kind}")
    template = templates[kind]
    if not hasattr(template, "fit") or not hasattr(template, "predict"):
        raise TypeError(f"{template!r} is no estimator, since it lacks fit or predict")
    fixed, space = (for_kind(settings[part], kind) for part in ("parameters", "space"))
    known = [name for name in _parameters_of(template) if name != "self"]
    for name in (*fixed, *space):
        if name not in known and not _takes_any_keyword(template):
            raise TypeError(f'It has no parameter "{name}". {hint(name, known)}')
    changes = [{name: value} for name, values in space.items() for value in extremes(values)]
    for change in ({}, *changes):
        estimator = make(template, fixed | change, seed=0, cores=1)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    other = "regressor" if kind == Kind.CLASSIFICATION else "classifier"
    if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).estimator_type == other:
        raise WrongKind(
            f"It is a {other}, and a table is a {kind} task. Name a class for each kind, as in "
            "estimator={classification:A,regression:B}"
        )
