"""The look that all figures share."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import fill

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unpeeked.systems.built_in import APART, FRAMEWORKS

WIDTH = 6.6
GREY = "#555555"
_PALETTE = sns.color_palette("colorblind").as_hex()
_KNOWN = FRAMEWORKS | APART
_FIXED = {name: _PALETTE[framework.colour] for name, framework in _KNOWN.items()}
_ACCENT = _PALETTE[3]
_MOST_DISTINCT_FIRST = (0, 1, 2, 4, 7, 9, 3, 5, 8, 6)
_SETTINGS = {
    "font.family": "DejaVu Sans",
    "font.size": 8.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "svg.hashsalt": "unpeeked",
    # A name with dollar signs is not a formula.
    "text.parse_math": False,
}


def label(system: str) -> str:
    return _KNOWN[system].title if system in _KNOWN else system


def colours(systems: Sequence[str]) -> dict[str, str]:
    taken = {_FIXED[name] for name in systems if name in _FIXED}
    spare = [_PALETTE[i] for i in _MOST_DISTINCT_FIRST if _PALETTE[i] not in taken]
    others = sorted(set(systems) - set(_FIXED))
    return _FIXED | {name: spare[i % len(spare)] for i, name in enumerate(others)}


@contextmanager
def styled() -> Iterator[None]:
    with sns.axes_style("whitegrid"), mpl.rc_context(_SETTINGS):  # type: ignore[arg-type]
        yield


def canvas(message: str, height: float, xlabel: str, ylabel: str = "") -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(fill(message, 84), x=0.01, ha="left", fontsize=9.5, fontweight="bold")
    axes.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


def draw_intervals(
    axes: Axes, table: pd.DataFrame, value: str, row: str, hue: str | None = None
) -> None:
    """A dot with its interval for each row of `table`, and one colour for each system in `hue`."""
    rows = list(dict.fromkeys(table[row]))
    groups = list(dict.fromkeys(table[hue])) if hue else [""]
    palette, dodging = colours(groups), hue is not None and hue != row
    for index, group in enumerate(groups):
        part = table[table[hue] == group] if hue else table
        shift = 0.66 * (index - (len(groups) - 1) / 2) / len(groups) if dodging else 0
        places = [rows.index(name) + shift for name in part[row]]
        colour = palette[group] if hue else _ACCENT
        axes.hlines(places, part[f"{value}_low"], part[f"{value}_high"], color=colour, lw=1.4)
        axes.plot(part[value], places, "o", color=colour, ms=4.5, label=label(group), clip_on=False)
    axes.set_yticks(range(len(rows)), [label(str(name))[:48] for name in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(False, axis="y")
    if dodging:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def budget_scale(axes: Axes) -> None:
    """A logarithmic axis of time in budgets, with the budget marked."""
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:.3g}")
    axes.axvline(1, color=GREY, lw=1, ls="--")


def render(figure: Figure, kind: str) -> bytes:
    """Without a date or a version, so that the same figure is the same bytes."""
    buffer = io.BytesIO()
    stamps = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    figure.savefig(buffer, format=kind, dpi=170, metadata=stamps)
    return buffer.getvalue()
