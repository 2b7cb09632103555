"""The figure of the planned test on the second split."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from orcetra_study import choices
from orcetra_study.mechanism import LEAST_RATIO
from orcetra_study.rounding import fixed
from orcetra_study.rules import estimate_in
from orcetra_study.verdict_marks import PUBLISHED, draw_estimate, draw_ruling, verdict_keys
from unpeeked.study.figures import GREY, canvas

Findings = Mapping[str, pd.DataFrame]
_RUNS = ("First run", "Second split", "Second split, refit")
_CLAIMS = {
    choices.ORIGINAL_RATE: "Win rate, original (%)",
    choices.CORRECTED_RATE: "Win rate, corrected (%)",
    choices.DROP: "Drop in win rate (points)",
}
_EFFECTS = {
    "refit_wins": "The refit adds\nwins (points)",
    "refit_error": "The refit lowers\nthe error (%)",
    "peeking_by_size": "Peeking decides more\nsmall tables (points)",
}
_ARMS = {"pinned": "against pinned", "passive": "against sleeping"}
_PLAIN: dict[str, Any] = {"color": "black", "marker": "s"}
_TESTED: dict[str, Any] = {"color": "#7b4ea3", "marker": "D"}
_SUGGESTED: dict[str, Any] = {"color": GREY, "lw": 1.2, "ls": ":"}
_TO_EXCEED: dict[str, Any] = {"color": "black", "lw": 0.8}


def second_split(findings: Findings) -> Figure:
    """Above are both runs against the study, and below are the effects that were tested."""
    rates = findings["second_rates"].set_index("setting").win_rate
    figure, unused = canvas(
        f"On a second split Orcetra wins {fixed(rates.original)}% under original and "
        f"{fixed(rates.corrected)}% under corrected, or {fixed(rates.refitted)}% with a refit",
        3.3,
        "",
    )
    unused.remove()
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.15, 1]).flat
    panels = above.subplots(1, len(_CLAIMS), sharey=True, gridspec_kw={"wspace": 0.08})
    for claim, axes in zip(_CLAIMS, panels, strict=True):
        _draw_claim(axes, claim, findings)
    panels[0].set_yticks(range(len(_RUNS)), _RUNS, fontsize=7.5)
    panels[0].set_ylim(len(_RUNS) - 0.4, -0.6)
    keys = [*verdict_keys(), Line2D([], [], ms=4.5, label="no verdict planned", **_PLAIN)]
    above.legend(handles=keys, loc="outside lower center", ncols=len(keys), fontsize=7.5)

    *panels, last = below.subplots(1, len(_EFFECTS) + 1)
    for axes, (_, effect) in zip(panels, findings["second_effects"].iterrows(), strict=True):
        _prepare(axes, f"{_EFFECTS[effect.effect]}:\n{effect.outcome}")
        axes.axvline(0, **_TO_EXCEED)
        axes.axvline(effect.suggested, **_SUGGESTED)
        draw_estimate(axes, 0, estimate_in(effect, "size"), _TESTED)
        axes.set_yticks([])
    _draw_mechanism(last, findings["mechanism"])
    keys = [
        Line2D([], [], label="what the effect had to exceed", **_TO_EXCEED),
        Line2D([], [], label="what the first run suggested", **_SUGGESTED),
    ]
    below.legend(handles=keys, loc="outside lower center", ncols=len(keys), fontsize=7.5)
    return figure


def _draw_claim(axes: Axes, claim: str, findings: Findings) -> None:
    _prepare(axes, _CLAIMS[claim])
    first = findings["alternatives"]
    planned = first[(first.claim == claim) & (first.choice == choices.PLANNED)]
    axes.axvline(planned.claimed.item(), **PUBLISHED)
    refitted = findings["second_claims"]
    for place, judged in {0: planned, 2: refitted[refitted.claim == claim]}.items():
        for _, row in judged.iterrows():
            draw_ruling(axes, place, row)
    unplanned = findings["second_unplanned"]
    for _, row in unplanned[unplanned.claim == claim].iterrows():
        draw_estimate(axes, 1, estimate_in(row, "measured"), _PLAIN)


def _draw_mechanism(axes: Axes, ratios: pd.DataFrame) -> None:
    own = ratios[ratios.threads == "OpenMP"]
    _prepare(axes, f"Spinning threads\nslow a fit (times):\n{own.outcome.iloc[0]}")
    axes.axvline(LEAST_RATIO, **_TO_EXCEED)
    for place, (_, row) in enumerate(own.iterrows()):
        draw_estimate(axes, place, estimate_in(row, "ratio"), _TESTED)
    axes.set_yticks(range(len(own)), [_ARMS[arm] for arm in own.against], fontsize=7.5)
    axes.set_ylim(len(own) - 0.4, -0.6)
    axes.set_xlim(left=0)


def _prepare(axes: Axes, title: str) -> None:
    axes.set_title(title, fontsize=7.8)
    axes.grid(False)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="x", labelsize=7.5, pad=1)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
