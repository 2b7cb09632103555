"""The figures that need a rerun on the study's own tables."""

from collections.abc import Mapping

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from orcetra_study import SUBJECT
from orcetra_study.against_logs import DEFAULTS
from orcetra_study.sizes import LOGGED
from unpeeked.study.figures import GREY, canvas, colours, label

Findings = Mapping[str, pd.DataFrame]
_SIZE_COLOURS = dict(zip(LOGGED.index, sns.color_palette("viridis", len(LOGGED)), strict=True))
_BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1)}


def overruns(findings: Findings) -> Figure:
    runs = findings["against_logs"]
    runs = runs[runs.system != DEFAULTS]
    counts = findings["log_agreement"].set_index("system").loc[SUBJECT]
    figure, axes = canvas(
        f"Orcetra overruns on {counts.logged_overruns:.0f} tables in the logs, and on "
        f"{counts.shared_overruns:.0f} of those in our rerun",
        2.9,
        "Time in the logs (budgets)",
        "Our time under original (budgets)",
    )
    palette = colours(list(runs.system))
    for system, own in runs.groupby("system"):
        colour, name = palette[system], label(system)
        axes.scatter(
            own.logged_budgets, own.budgets, s=11, color=colour, alpha=0.7, lw=0, label=name
        )
    axes.set_xscale("log", base=2)
    axes.set_yscale("log", base=2)
    axes.axline((1, 1), (2, 2), color=GREY, lw=1, ls="--", label="equal times")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:.3g}")
    axes.legend(**_BESIDE)
    return figure


def grace(findings: Findings) -> Figure:
    table, published = findings["grace"], findings["sample"].published_win_rate.iloc[0]
    own = table[table.system == SUBJECT]
    first, last = own.iloc[0], own.iloc[-1]
    figure, axes = canvas(
        f"Under corrected, Orcetra wins {first.wins} of {first.datasets} tables with no grace, "
        f"and {last.wins} with {last.grace_s:g} s",
        2.2,
        "Grace period (s)",
        "Tables won outright (%)",
    )
    palette = colours(list(table.system))
    low, high = own.win_rate_low, own.win_rate_high
    axes.fill_between(own.grace_s, low, high, step="post", color=palette[SUBJECT], alpha=0.18, lw=0)
    for system, curve in table.groupby("system", sort=False):
        colour, name = palette[system], label(system)
        axes.step(curve.grace_s, curve.win_rate, where="post", color=colour, label=name)
    axes.axhline(published, color=GREY, lw=1, ls="--", label=f"published, {published:g}%")
    axes.set(xlim=(0, last.grace_s or 1), ylim=(0, 100))
    axes.legend(**_BESIDE)
    return figure


def bias_by_candidates(findings: Findings) -> Figure:
    figure, axes = canvas(
        "Selection bias against the number of candidates, for each size of table",
        2.4,
        "Candidates, K",
        "Bias (accuracy points)",
    )
    for size, curve in findings["bias_by_size"].groupby("size_class", sort=False):
        name = f"{size} ({curve.datasets.iloc[0]})"
        axes.plot(curve.k, curve.bias, color=_SIZE_COLOURS[size], label=name)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(**_BESIDE)
    return figure


def bias_by_rows(findings: Findings) -> Figure:
    ends, published = findings["bias_ends"], findings["sample"].published_bias.iloc[0]
    figure, axes = canvas(
        "Selection bias at the end of the search, against the number of rows",
        2.4,
        "Rows that the candidate was chosen on",
        "Bias (accuracy points)",
    )
    for size, colour in _SIZE_COLOURS.items():
        own = ends[ends.size_class == size]
        axes.scatter(own.chosen_on, own.bias, color=colour, label=size, s=13, lw=0)
    axes.axhline(published, color=GREY, lw=1, ls="--", label=f"published, {published:g}")
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend(**_BESIDE)
    return figure
