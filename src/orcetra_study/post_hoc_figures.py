"""The figures of the post hoc analyses."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from orcetra_study import choices
from orcetra_study.rounding import fixed
from orcetra_study.verdict_marks import BLUE, PUBLISHED, RED, draw_ruling, verdict_keys
from unpeeked.study.figures import GREY, canvas

Findings = Mapping[str, pd.DataFrame]
_TIERS = (
    {
        choices.CORRECTED_RATE: "Win rate,\ncorrected (%)",
        choices.DROP: "Drop in win\nrate (points)",
        choices.COMPUTE: "Part due to\ncompute (points)",
        choices.PAIRWISE: "Larger lead over\na rival (scale-free)",
    },
    {
        choices.ORIGINAL_RATE: "Win rate,\noriginal (%)",
        choices.SELECTION: "Peeking in one\nsearch (points)",
        choices.BIAS: "Selection bias\n(accuracy points)",
        choices.BOUND: "Its bound over\nthe bias (times)",
    },
)
_ROW_HEIGHT = 0.128


def alternatives(findings: Findings) -> Figure:
    """A panel for each claim, and a row for each analysis."""
    table = findings["alternatives"]
    tiers = [tier for tier in _TIERS if table.claim.isin(tier).any()]
    labels = [list(table.label[table.claim.isin(tier)].unique()) for tier in tiers]
    heights = [len(own) + 1 for own in labels]
    height = 0.55 + 0.55 * len(tiers) + _ROW_HEIGHT * sum(heights)
    figure, unused = canvas(_message_of(table), height, "")
    unused.remove()
    grid = figure.subplots(len(tiers), 4, sharey="row", squeeze=False, height_ratios=heights)
    for tier, own_labels, panels in zip(tiers, labels, grid, strict=True):
        for (claim, title), axes in zip(tier.items(), panels, strict=True):
            _draw_claim(axes, table[table.claim == claim], own_labels)
            axes.set_title(title, fontsize=7.8)
        panels[0].set_yticks(range(len(own_labels)), own_labels, fontsize=7.5)
        panels[0].set_ylim(len(own_labels) - 0.4, -0.6)
        panels[0].get_yticklabels()[0].set_fontweight("bold")
    keys = verdict_keys()
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), fontsize=7.8)
    return figure


def _message_of(table: pd.DataFrame) -> str:
    by_claim = table.groupby("claim").verdict
    tried, changed = (by_claim.size() > 1).sum(), (by_claim.nunique() > 1).sum()
    if not tried:
        return "This build allows the planned analysis alone"
    return f"One other choice of analysis changes {changed} of {tried} verdicts (post hoc)"


def _draw_claim(axes: Axes, rows: pd.DataFrame, labels: list[str]) -> None:
    axes.grid(False)
    axes.tick_params(axis="x", labelsize=7.5, pad=1)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    for place in range(0, len(labels), 2):
        axes.axhspan(place - 0.5, place + 0.5, color="#f5f5f5" if place else "#e2e2e2", lw=0)
    if rows.empty:
        axes.set_xticks([])
        return
    if np.isfinite(claimed := rows.claimed.iloc[0]):
        axes.axvline(claimed, **PUBLISHED)
    else:
        axes.axvline(0, color="#bbbbbb", lw=0.8)
    for _, row in rows.iterrows():
        draw_ruling(axes, labels.index(row.label), row)


def peeking_by_size(findings: Findings) -> Figure:
    table = findings["peeking_by_size"]
    halves = table.query("setting == 'corrected' and grouping == 'half'")
    words = {"small": "under", "large": "of at least"}
    said = " and ".join(
        f"{half.decided} of {half.datasets} tables {words[half.size]} {half.small_below:,} rows"
        for half in halves.itertuples()
    )
    figure, axes = canvas(
        f"Under corrected, peeking decides {said} (post hoc)",
        2.0,
        "Tables that Orcetra wins only by picking on the test rows (%), with intervals",
    )
    classes = table[table.grouping == "class"]
    settings = {"original": "shared cores, no deadline", "corrected": "pinned cores, deadline"}
    for shift, colour, (setting, name) in zip(
        (-0.15, 0.15), (RED, BLUE), settings.items(), strict=True
    ):
        own = classes[classes.setting == setting]
        places = np.arange(len(own)) + shift
        axes.hlines(places, own.share_low, own.share_high, color=colour, lw=1.4)
        axes.plot(own.share, places, "o", color=colour, ms=4.5, label=name, clip_on=False)
    _name_rows(axes, [f"{row.size} ({row.datasets})" for row in own.itertuples()])
    axes.set_xlim(left=0)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def slowdowns(findings: Findings) -> Figure:
    table = findings["slowdowns"]
    models = table.drop_duplicates("model")
    figure, axes = canvas(
        f"On shared cores a fit takes {fixed(table.ratio.min())} to {fixed(table.ratio.max())} "
        "times as long, depending on the learner (post hoc)",
        2.3,
        "Time on shared over pinned cores: median and quartiles",
    )
    series = {"test": (-0.17, BLUE, "all training rows"), "validation": (0.17, RED, "fewer rows")}
    for selection, own in table.groupby("selection"):
        shift, colour, name = series[selection]
        places = own.model.map(list(models.model).index) + shift
        axes.hlines(places, own.lower_quartile, own.upper_quartile, color=colour, lw=1.2)
        axes.plot(own.ratio, places, "o", color=colour, ms=3.5, label=name)
    _name_rows(axes, [f"{row.model} ({row.threads})" for row in models.itertuples()])
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color=GREY, lw=1, ls="--")
    axes.legend(loc="lower right")
    return figure


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(False, axis="y")
