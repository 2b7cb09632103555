"""The figures of a comparison. Each has a name for its file and a caption for its terms."""

from collections.abc import Iterator

from unpeeked.compare.audit import Audit
from unpeeked.report.figures import ranking, timing
from unpeeked.report.style import Picture


def figures_of(audit: Audit) -> Iterator[Picture]:
    """Those that the results allow. Draw them within `style.styled`."""
    yield from ranking.figures(audit)
    yield from timing.figures(audit)
