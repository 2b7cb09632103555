"""The paper's figures. Each title is the figure's message, worked out from its data."""

from collections.abc import Callable, Iterator, Mapping

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from orcetra_study import SUBJECT
from orcetra_study.post_hoc_figures import alternatives, peeking_by_size, slowdowns
from orcetra_study.replication_figures import bias_by_candidates, bias_by_rows, grace, overruns
from orcetra_study.rounding import fixed
from orcetra_study.second_split_figure import second_split
from unpeeked.study import ORIGINAL
from unpeeked.study.analysis import rows_of
from unpeeked.study.figures import GREY, budget_scale, canvas, colours, draw_intervals, label

Findings = Mapping[str, pd.DataFrame]
_WINS = "Data sets won outright (%), with intervals"


def log_wins(findings: Findings) -> Figure:
    table = findings["log_standings"].sort_values("system", ascending=False, kind="stable")
    rate = table[table.system == SUBJECT].set_index("scope").win_rate
    scopes = table.scope.str.replace("s ", " s, ").str.replace(r"0s$", "0 s, all", regex=True)
    figure, axes = canvas(
        f"In the logs Orcetra wins {fixed(rate['60s'])}% at 60 s and {fixed(rate['30s'])}% at 30 s",
        2.3,
        _WINS,
    )
    draw_intervals(axes, table.assign(scope=scopes), "win_rate", "scope", "system")
    axes.set_xlim(0, 100)
    return figure


def log_times(findings: Findings) -> Figure:
    times = findings["log_times"].eval("ratio = wall_s / budget_s")
    medians = times.groupby("system").ratio.median().sort_values(ascending=False)
    said = ", ".join(f"{label(name)} {fixed(ratio, 2)}" for name, ratio in medians.items())
    figure, axes = canvas(f"Median time in the 60 s logs, in budgets: {said}", 2.4, "")
    for system in medians.index:
        ratios = times[times.system == system].ratio
        sns.ecdfplot(
            x=ratios, stat="percent", color=colours([])[system], label=label(system), ax=axes
        )
    budget_scale(axes)
    axes.set(xlabel="Wall time (budgets)", ylabel="Runs finished by then (%)")
    axes.legend()
    return figure


def log_sensitivity(findings: Findings) -> Figure:
    table = findings["log_sensitivity"].query("series == '60s'")
    figure, axes = canvas(
        f"Choices of analysis move the headline between {fixed(table.win_rate.min())}% and "
        f"{fixed(table.win_rate.max())}%",
        2.3,
        "Data sets that Orcetra wins outright at 60 s (%), with intervals",
    )
    draw_intervals(axes, table, "win_rate", "variant")
    axes.axvline(table.win_rate.iloc[0], color=GREY, lw=1, ls="--")
    return figure


def headline(findings: Findings) -> Figure:
    table = findings["standings"]
    named = table[~table.protocol.str.contains("+", regex=False)]
    table = named if named.protocol.nunique() > 2 else table
    lead = SUBJECT if SUBJECT in set(table.system) else table.system.iloc[0]
    first, last = (table[table.system == lead].iloc[at] for at in (0, -1))
    figure, axes = canvas(
        f"On {first.datasets} tables {label(lead)} wins {fixed(first.win_rate)}% under "
        f"{first.protocol} and {fixed(last.win_rate)}% under {last.protocol}",
        0.9 + 0.34 * table.protocol.nunique(),
        _WINS,
    )
    draw_intervals(axes, table, "win_rate", "protocol", "system")
    axes.set_xlim(0, 100)
    return figure


def attribution(findings: Findings) -> Figure:
    table = findings["attribution"].query("outcome == 'wins' and kind in ('total', 'shapley')")
    shares = table[table.kind == "shapley"]
    said = ", ".join(f"{row.part} {fixed(row['drop'])}" for _, row in shares.iterrows())
    if "within_search" in findings:
        within = findings["within_search"].head(1).assign(part="selection, within one search")
        table = pd.concat([table, within])
    figure, axes = canvas(
        f"The drop of {fixed(table['drop'].iloc[0])} points divides into {said}",
        1.9,
        "Drop in Orcetra's win rate (points), with paired bootstrap intervals",
    )
    draw_intervals(axes, table, "drop", "part")
    axes.axvline(0, color=GREY, lw=1)
    return figure


def times(findings: Findings) -> Figure:
    runs = findings["times"].eval("ratio = wall_s / budget_s")
    runs["cell"] = runs.deadline + ", " + runs.cores
    medians = rows_of(runs, ORIGINAL).groupby("system").ratio.median()
    said = ", ".join(f"{label(name)} {fixed(ratio, 2)}" for name, ratio in medians.items())
    message = f"Median time in budgets, original: {said}" if said else "Time against the budget"
    figure, axes = canvas(message, 2.7, "")
    palette = {label(name): colour for name, colour in colours(list(runs.system)).items()}
    named = runs.assign(system=runs.system.map(label)).drop_duplicates(["key", "cell"])
    sns.boxplot(
        named, x="ratio", y="cell", hue="system", palette=palette, fill=False, fliersize=2, ax=axes
    )
    budget_scale(axes)
    axes.set(xlabel="Wall time (budgets)", ylabel="")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def critical_difference(findings: Findings) -> Figure:
    test = findings["friedman"].iloc[-1]
    ranks = findings["standings"].query("protocol == @test.protocol").sort_values("mean_rank")
    places, gap = list(ranks.mean_rank), test.critical_difference
    spans = {(low, max(p for p in places if p - low < gap)) for low in places}
    joined = sorted(
        (low, high)
        for low, high in spans
        if high > low and not any(a <= low and high <= b for a, b in spans - {(low, high)})
    )
    apart = sum(b - a >= gap for i, a in enumerate(places) for b in places[i + 1 :])
    pairs = len(places) * (len(places) - 1) // 2
    figure, axes = canvas(
        f"Under {test.protocol}, {apart or 'none'} of the {pairs} pairs of mean ranks differ by "
        f"{fixed(gap, 2)} or more",
        1.8,
        "Mean rank (1 is best); a bar joins systems that cannot be told apart",
    )
    palette = colours(list(ranks.system))
    # Labels run to the right, so the leftmost line is the tallest and no label crosses a line.
    for level, row in zip(range(len(ranks), 0, -1), ranks.itertuples(), strict=True):
        axes.plot([row.mean_rank] * 2, [0, level], color=palette[row.system], marker="o", ms=3)
        axes.text(
            row.mean_rank + 0.02,
            level,
            f"{label(row.system)} {fixed(row.mean_rank, 2)}",
            va="center",
        )
    for level, span in enumerate(joined):
        axes.plot(span, [0.3 + 0.25 * level] * 2, color="black", lw=3)
    top = len(places) + 0.9
    axes.errorbar(1 + gap / 2, top, xerr=gap / 2, color=GREY, capsize=3)
    axes.text(1.02, top - 0.55, "critical difference", color=GREY, va="center")
    axes.set(xlim=(0.97, max(len(places), 1 + gap) + 0.03), ylim=(0, top + 0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    return figure


def selection_bias(findings: Findings) -> Figure:
    curve, colour = findings["bias"], colours([])[SUBJECT]
    last = curve.iloc[-1]
    figure, axes = canvas(
        f"At {last.k:.0f} candidates selection bias is {fixed(last.bias, 2)} points, and its bound "
        f"{fixed(last.bound, 2)}",
        2.5,
        "",
    )
    for _, table in findings["bias_by_table"].groupby("dataset"):
        axes.plot(table.k, table.bias, color=colour, lw=0.5, alpha=0.35)
    axes.fill_between(curve.k, curve.bias_low, curve.bias_high, color=colour, alpha=0.18, lw=0)
    mean = f"mean over {last.datasets:.0f} tables (thin lines), with its interval"
    sns.lineplot(curve, x="k", y="bias", color=colour, label=mean, ax=axes)
    sns.lineplot(curve, x="k", y="bound", color=GREY, ls="--", label="σ √(2 ln K)", ax=axes)  # noqa: RUF001
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Candidates, K", ylabel="Bias (accuracy points)")
    return figure


_NEEDS: dict[Callable[[Findings], Figure], str] = {
    log_wins: "log_standings",
    log_times: "log_times",
    log_sensitivity: "log_sensitivity",
    headline: "standings",
    attribution: "attribution",
    times: "times",
    critical_difference: "friedman",
    selection_bias: "bias",
    overruns: "against_logs",
    grace: "grace",
    bias_by_candidates: "bias_by_size",
    bias_by_rows: "bias_ends",
    alternatives: "alternatives",
    peeking_by_size: "peeking_by_size",
    slowdowns: "slowdowns",
    second_split: "second_rates",
}


def drawn_by() -> dict[str, str]:
    """The code behind each figure, for its caption."""
    return {
        draw.__name__: f"{draw.__module__.replace('.', '/')}.py: {draw.__name__}" for draw in _NEEDS
    }


def draw_all(findings: Findings) -> Iterator[tuple[str, Figure]]:
    """The figures whose data is there."""
    for draw, table in _NEEDS.items():
        if table in findings:
            yield draw.__name__, draw(findings)
