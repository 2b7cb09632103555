"""The figures of a comparison. Each has a name for its file and a caption for its terms."""

from collections.abc import Iterator

from unpeeked.compare.audit import Audit
from unpeeked.report.figures import ranking, timing
from unpeeked.report.style import Picture

FIGURE_NAMES = (
    *("scores", "elo", "critical_difference", "win_rates", "error_over_time", "rank_by_grace"),
    *("pareto_training", "pareto_inference", "pareto_cost", "clock"),
)


def figures_of(audit: Audit) -> Iterator[Picture]:
    """Those that the results allow. Draw them within `style.styled`."""
    yield from ranking.figures(audit)
    yield from timing.figures(audit)
