"""One self-contained HTML page: the verdict, then figures and sortable tables."""

import base64
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
import seaborn as sns
from matplotlib.figure import Figure

from unpeeked.compare.audit import Audit
from unpeeked.core.text import number, span
from unpeeked.data.table import Column
from unpeeked.report import style

_MOST_ROWS, _MOST_DRAWN = 2000, 12


def audit_page(title: str, audit: Audit) -> str:
    """It has a section for each budget, the largest first."""
    sections = {"": audit}
    if audit.by_budget:
        budgets = audit.by_budget | {max(audit.by_budget): audit}
        sections = {f"At {s:g} s": budgets[s] for s in sorted(budgets, reverse=True)}
    return comparison_page(title, sections, [str(own) for own in audit.formats])


def comparison_page(
    title: str,
    audits: Mapping[str, Audit],
    remarks: Sequence[str] = (),
    columns: Mapping[str, Sequence[Column]] | None = None,
) -> str:
    """`remarks` stand above all the audits, and `columns` say how each table was read."""
    sections = [
        {
            "name": name,
            "audit": audit,
            "figures": embedded(_figures(audit)),
            "failures": _failures(audit),
        }
        for name, audit in audits.items()
    ]
    return fill_template(
        "comparison.html", title=title, sections=sections, remarks=remarks, columns=columns or {}
    )


def fill_template(name: str, **values: Any) -> str:
    return _templates().get_template(name).render(**values, most_rows=_MOST_ROWS)


def embedded(figures: Iterator[Figure]) -> list[dict[str, str]]:
    # A name in a script that the font lacks is still right in the tables.
    with style.styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return [
            {"alt": f.get_suptitle(), "data": base64.b64encode(style.render(f, "svg")).decode()}
            for f in figures
        ]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("unpeeked.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals |= {"number": number, "span": span}
    return environment


def _figures(audit: Audit) -> Iterator[Figure]:
    systems = audit.systems.head(_MOST_DRAWN)
    names, height = list(systems.system), 1.1 + 0.27 * len(systems)
    runs = audit.runs[audit.runs.system.isin(names)]
    runs = runs.sample(min(len(runs), 20_000), random_state=0)
    by_system = {"y": "system", "hue": "system", "order": names, "palette": style.colours(names)}
    if audit.n_datasets > 1:
        most = systems.loc[systems.wins.idxmax()]
        message = f"{most.system[:48]} wins the most: {most.wins} of {audit.n_datasets} data sets"
        figure, axes = style.canvas(message, height, "Data sets won outright (%), with intervals")
        style.draw_intervals(axes, systems, "win_rate", "system", "system")
        axes.set_xlim(0, 100)
        yield figure
    elif runs.score.notna().any():
        metric = audit.datasets.iloc[0]["about", "metric"]
        figure, axes = style.canvas(
            f"{names[0][:48]} ranks first; each dot is one split", height, ""
        )
        sns.stripplot(runs, x="score", jitter=False, alpha=0.7, legend=False, ax=axes, **by_system)
        axes.set_yticks(range(len(names)), [style.label(name)[:48] for name in names])
        axes.set(xlabel=metric, ylabel="")
        yield figure
    timed = runs.eval("ratio = wall_s / budget_s").query("ratio > 0 and ratio < 1e9")
    if len(timed):
        over, total = audit.systems.over_budget.sum(), audit.systems.timed.sum()
        figure, axes = style.canvas(f"{over} of {total} timed runs are over the budget", height, "")
        sns.boxplot(timed, x="ratio", fill=False, fliersize=2, legend=False, ax=axes, **by_system)
        sns.stripplot(
            timed.head(300), x="ratio", jitter=False, size=3, legend=False, ax=axes, **by_system
        )
        style.budget_scale(axes)
        axes.set_yticks(range(len(names)), [style.label(name)[:48] for name in names])
        axes.set(xlabel="Wall time (budgets)", ylabel="")
        yield figure


def _failures(audit: Audit) -> list[dict[str, Any]]:
    failed = audit.runs[audit.runs.error.isna()].head(200)
    wanted = ["dataset", "system", "repeat", "fold", "status", "message"]
    return (
        failed.reindex(columns=wanted)
        .astype(object)
        .where(lambda t: t.notna(), "")
        .to_dict("records")
    )
