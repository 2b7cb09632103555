"""Figures of quality against time and cost."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unpeeked.compare.audit import Audit
from unpeeked.compare.over_time import error_over_time, pareto_front, ranks_by_grace, timeline
from unpeeked.report import style
from unpeeked.report.style import Picture

_MOST_CLOCKED = 20
_MARKERS = "osD^vPX*"


def figures(audit: Audit) -> Iterator[Picture]:
    events = timeline(audit.runs, audit.hand_ins)
    curves = error_over_time(audit.runs, events)
    # A single result on a single table draws no curve.
    if curves.notna().any(axis=None) and (audit.n_datasets > 1 or events.run.duplicated().any()):
        yield _error_over_time(audit, curves)
    if len(audit.systems) > 1 and audit.board:
        ranks = ranks_by_grace(audit.runs, events, audit.board.standards)
        if len(ranks):
            yield _ranks_by_grace(audit, ranks)
    for column, what in (("wall_s", "training"), ("infer_s", "inference")):
        # An imputed row has the time of another system.
        seconds = audit.runs[~audit.runs.imputed].groupby("system")[column].median()
        points = pd.DataFrame({"quality": _quality(audit), "price": seconds[seconds > 0]})
        if len(points := points.dropna()) > 1:
            yield _against_time(audit, points, what)
    costs = audit.runs[~audit.runs.imputed].groupby("system").cost_usd.mean()
    points = pd.DataFrame({"quality": _quality(audit), "price": costs}).dropna()
    if len(points) > 1 and points.price.any():
        yield _against_cost(audit, points)
    ratios = (audit.runs.wall_s / audit.runs.budget_s).where(lambda r: (r > 0) & (r < 1e9))
    if ratios.notna().any():
        yield _clock(audit, ratios)


def _error_over_time(audit: Audit, curves: pd.DataFrame) -> Picture:
    names = [name for name in audit.systems.system if name in curves][: style.MOST_COLOURS]
    if audit.n_datasets > 1:
        curves, ylabel = 100 * curves, "Mean regret (%)"
        terms = (
            "Regret is the share of a run's error that the best final result on its split avoids. "
            "It is 100% while a run has handed nothing in."
        )
    else:
        ylabel = f"Error under {audit.datasets.iloc[0]['about', 'metric']}"
        terms = "The error is the distance from a perfect score, averaged over the splits."
    figure, axes = style.canvas("Error if stopped at t", 3.2, "t (s)", ylabel)
    palette = style.ranked_colours(audit.systems.system)
    for name in names:
        look: dict[str, Any] = {"color": palette[name], "label": style.short(name, 30)}
        axes.step(
            curves.index, curves[name], where="post", marker="o", ms=3, markevery=[-1], **look
        )
    style.seconds_scale(axes)
    if audit.n_datasets > 1:
        axes.set_ylim(bottom=0)
    style.legend(axes)
    caption = (
        f"{terms} A system plans for its whole budget, so this is not how it would do with a "
        "budget of t. Where only a run's final result is known, that arrives when the run ends. "
        f"{style.the_best(len(names), len(audit.systems))}"
    )
    return Picture("error_over_time", "Error against time", caption, figure)


def _ranks_by_grace(audit: Audit, ranks: pd.DataFrame) -> Picture:
    ranks = ranks[audit.systems.system]
    moves = len(ranks.round(9).rank(axis="columns").drop_duplicates()) > 1
    message = f"The ranking {'changes' if moves else 'does not change'} with the grace period"
    figure, axes = style.canvas(message, 3.2, "Grace after the budget (s)", "Mean rank")
    style.draw_ranks(axes, ranks)
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", nbins=5)
    caption = (
        "The grace is the time that a run may take beyond its budget. Here each run is stopped "
        "when that ends, and loses if it has handed nothing in. Rank 1 is best. "
        f"{style.the_best(style.MOST_COLOURS, len(audit.systems))}"
    )
    return Picture("rank_by_grace", "Ranking by grace period", caption, figure)


def _quality(audit: Audit) -> pd.Series:
    """Elo, or on one data set the error with its sign changed. Higher is better."""
    if audit.n_datasets > 1 or audit.board is None:
        # Equal ratings must not differ by what is left over from fitting them.
        return audit.systems.set_index("system").elo.round()
    return -audit.board.errors.mask(audit.board.failed).where(audit.board.has_size, axis=0).iloc[0]


def _pareto(audit: Audit, points: pd.DataFrame, what: str, xlabel: str) -> tuple[Figure, Axes]:
    front = points.loc[pareto_front(points.quality, points.price)]
    sign, ylabel = (1, "Elo rating (points)") if audit.n_datasets > 1 else (-1, "Error")
    message = f"On the Pareto front for {what}: {len(front)} of {len(points)} systems"
    figure, axes = style.canvas(message, 3.4, xlabel, ylabel)
    axes.step(front.price, sign * front.quality, where="post", color=style.GREY, lw=1, ls="--")
    few = len(points) <= style.MOST_COLOURS
    named = points.loc[points.quality.sort_values().index] if few else front
    others = points.drop(named.index)
    axes.plot(others.price, sign * others.quality, "o", color="#bbbbbb", ms=3.5)
    palette = style.ranked_colours(audit.systems.system)
    for own in named[::-1].itertuples():
        # Beyond the best systems, colours repeat, and so the shape changes.
        place = list(audit.systems.system).index(own.Index)
        marker = _MARKERS[place // style.MOST_COLOURS % len(_MARKERS)]
        look: dict[str, Any] = {"color": palette[own.Index], "label": style.short(own.Index, 30)}
        axes.plot(own.price, sign * own.quality, marker, ms=5.5, **look)
    style.legend(axes)
    return figure, axes


def _against_time(audit: Audit, points: pd.DataFrame, what: str) -> Picture:
    figure, axes = _pareto(audit, points, f"{what} time", f"Median {what} time (s)")
    style.seconds_scale(axes)
    caption = (
        "The dashed line is the Pareto front: the systems that no other beats in both quality and "
        "time. These are the times that runs really took, and not their budgets. In a race of "
        "ours the training time includes predicting."
    )
    return Picture(f"pareto_{what}", f"Quality against {what} time", caption, figure)


def _against_cost(audit: Audit, points: pd.DataFrame) -> Picture:
    figure, _ = _pareto(audit, points, "cost", "Mean cost of a run (dollars)")
    caption = (
        "The dashed line is the Pareto front: the systems that no other beats in both quality and "
        "cost. The cost is what a run spent on a language model, and leaves out its computer."
    )
    return Picture("pareto_cost", "Quality against cost", caption, figure)


def _clock(audit: Audit, ratios: pd.Series) -> Picture:
    names = list(audit.systems.system.head(_MOST_CLOCKED))
    message = f"{(ratios > 1).sum()} of {ratios.count()} timed runs are over the budget"
    figure, axes = style.canvas(message, 1.1 + 0.24 * len(names), "Wall time (budgets)")
    palette = style.ranked_colours(audit.systems.system)
    for place, name in enumerate(names):
        own = ratios[audit.runs.system == name].dropna()
        shown = own.quantile(np.linspace(0, 1, 100)) if len(own) > 100 else own
        axes.plot(shown, np.full(len(shown), place), "o", color=palette[name], ms=3.5, alpha=0.5)
    style.name_rows(axes, names)
    style.seconds_scale(axes)
    axes.axvline(1, color=style.GREY, lw=1, ls="--")
    caption = (
        "Each dot is a run, or a percentile where there are over 100. The dashed line is the "
        f"budget. {style.the_best(len(names), len(audit.systems))}"
    )
    return Picture("clock", "Real time against the budget", caption, figure)
