"""The report of a search, with its tree."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unpeeked.report import style
from unpeeked.report.page import embedded, fill_template
from unpeeked.report.tables import decimals_for

_ABOUT_THE_TREE = "Each draft is one step to the right of the node that it was made from."
_LOOKS = {
    "kept": {"color": "#029e73", "marker": "o"},
    "killed": {"color": "#949494", "marker": "X"},
    "killed, overfit": {"color": "#d55e00", "marker": "^"},
}


def search_page(verdict: dict[str, Any], summary: str, metric: str) -> str:
    """`metric` is empty where the graders are the user's own."""
    with style.styled():
        (tree,) = embedded([style.Picture("tree", "The tree", _ABOUT_THE_TREE, _tree(verdict))])
    return fill_template(
        "search.html",
        title=f"A guarded search, by {metric}" if metric else "A guarded search",
        verdict=verdict,
        summary=summary,
        tree=tree,
        metric=metric or "score",
        write=decimals_for([verdict["start_score"]], 4),
    )


def _tree(verdict: dict[str, Any]) -> Figure:
    """A row for each node in the order drafted, one step to the right of its parent."""
    nodes = verdict["nodes"][:200]
    message = (
        f"{len(verdict['kept'])} of {len(verdict['nodes']) - 1} drafts were kept; "
        f"the answer is {verdict['answer']}"
    )
    figure, axes = style.canvas(message, 1.2 + 0.17 * len(nodes), "Edits from the start")
    places: dict[str, tuple[int, int]] = {}
    for row, node in enumerate(nodes):
        above = places.get(node["parent"])
        depth, _ = places[node["name"]] = (above[0] + 1 if above else 0, row)
        if above:
            axes.plot(
                [above[0], above[0], depth], [above[1], row, row], color="#c4c4c4", lw=1, zorder=1
            )
        fate = "kept" if node["kept"] else "killed, overfit" if node["overfit"] else "killed"
        axes.scatter(depth, row, s=36, zorder=2, **_LOOKS[fate])  # type: ignore[arg-type]
    axes.set_yticks(range(len(nodes)), [node["name"] for node in nodes])
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_ylim(len(nodes) - 0.4, -0.6)
    axes.grid(False)
    keys = [Line2D([], [], ls="", label=fate, **look) for fate, look in _LOOKS.items()]  # type: ignore[arg-type]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
