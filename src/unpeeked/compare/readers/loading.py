"""From result files to an audit. Nothing on this path imports a framework."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path

import pandas as pd

from unpeeked.compare.audit import Audit, audit_runs
from unpeeked.compare.readers.tidy import Reading, read_runs
from unpeeked.core.errors import UnpeekedError, choose, hint
from unpeeked.core.output import notice
from unpeeked.core.protocol import CORRECTED
from unpeeked.core.standards import Standards, Supersede


def audit(
    *files: str | PathLike[str] | pd.DataFrame,
    budget_s: float | None = None,
    grace_s: float | None = None,
    columns: Mapping[str, str] | None = None,
    higher_is_better: bool | None = None,
    decimal: str | None = None,
    protocol: str | None = None,
    supersede: str = "first",
) -> Audit:
    """What `unpeeked audit` computes; the arguments are its options."""
    reading = Reading(columns or {}, higher_is_better, decimal)
    runs = load_runs(
        [f if isinstance(f, pd.DataFrame) else Path(f) for f in files], reading, budget_s, protocol
    )
    check_seconds("The grace", grace_s, zero_allowed=True)
    return audit_runs(runs, Standards(), grace_s, choose(Supersede, supersede, "supersede"))


def load_runs(
    files: Sequence[Path | pd.DataFrame],
    reading: Reading,
    budget_s: float | None,
    protocol: str | None,
) -> pd.DataFrame:
    """The runs of one protocol. A budget that the user states replaces the file's."""
    if not files:
        raise UnpeekedError("No result file was named. Give at least one.")
    check_seconds("The budget", budget_s, zero_allowed=False)
    runs = read_runs(files, reading)
    names = list(runs.protocol.dropna().unique())
    if protocol is None and len(names) > 1:
        fair = runs[(runs.deadline == CORRECTED.deadline) & (runs.cores == CORRECTED.cores)]
        peeking = set(fair.protocol[fair.selection_rows == "test"])
        protocol = [names[-1], *(n for n in fair.protocol.unique() if n not in peeking)][-1]
        notice(
            f"The results hold {len(names)} protocols. This is {protocol}; "
            "--protocol picks another."
        )
    if protocol is not None:
        if protocol not in names:
            choices = hint(protocol, names) if names else "They name none."
            raise UnpeekedError(f'The results have no protocol "{protocol}". {choices}')
        runs = runs[runs.protocol == protocol]
    if budget_s is None:
        return runs
    if len(stated := set(runs.budget_s.dropna())) > 1:
        listed = ", ".join(f"{seconds:g} s" for seconds in sorted(stated)[:5])
        raise UnpeekedError(f"The results state unequal budgets ({listed}). Leave --budget out.")
    return runs.assign(budget_s=float(budget_s))


def check_seconds(subject: str, seconds: float | None, zero_allowed: bool) -> None:
    if seconds is not None and not (
        isinstance(seconds, Real)
        and math.isfinite(seconds)
        and (seconds > 0 or (zero_allowed and seconds == 0))
    ):
        least = "0 or more" if zero_allowed else "above 0"
        raise UnpeekedError(f"{subject} is {seconds!r}. Give a number of seconds that is {least}.")
