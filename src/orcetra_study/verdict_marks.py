"""How the figures draw an estimate, its verdict and the published value."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from orcetra_study.rules import estimate_in
from unpeeked.study.analysis import Estimate, Verdict
from unpeeked.study.figures import GREY

BLUE, RED = "#0173b2", "#d55e00"
PUBLISHED: dict[str, Any] = {"color": "black", "lw": 1, "ls": "--"}
_LOOKS: dict[str, dict[str, Any]] = {
    Verdict.CONSISTENT: {"color": BLUE, "marker": "o"},
    Verdict.INCONCLUSIVE: {"color": GREY, "marker": "o", "markerfacecolor": "white"},
    Verdict.INCONSISTENT: {"color": RED, "marker": "X"},
}


def draw_estimate(axes: Axes, place: int, estimate: Estimate, look: Mapping[str, Any]) -> None:
    axes.hlines(place, estimate.low, estimate.high, color=look["color"], lw=1.6)
    axes.plot(estimate.value, place, ms=4.5, **look)


def draw_ruling(axes: Axes, place: int, row: pd.Series) -> None:
    """The thin line is the wider interval, which the claim was held against."""
    look = _LOOKS[row.verdict]
    axes.hlines(place, row.wide_low, row.wide_high, color=look["color"], lw=0.6)
    draw_estimate(axes, place, estimate_in(row, "measured"), look)


def verdict_keys() -> list[Line2D]:
    published = Line2D([], [], label="published value", **PUBLISHED)
    verdicts = [Line2D([], [], ms=4.5, label=verdict, **look) for verdict, look in _LOOKS.items()]
    return [published, *verdicts]
