"""The register of suites: named sets of tables."""

from collections.abc import Sequence

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.data.suites.embedded import CATALOGUES, embedded_sources
from unpeeked.data.suites.published import SUITES, published_sources
from unpeeked.data.suites.study106 import study106_sources
from unpeeked.data.table import Source

OPENML_513, STUDY_106 = "openml513", "study106"


def suite_sources(
    catalogue: str, tables: list[str], subset: int | None, subset_seed: int, timeout_s: float
) -> Sequence[Source]:
    if catalogue in CATALOGUES:
        return embedded_sources(catalogue, tables)
    if catalogue in SUITES:
        return published_sources(catalogue, tables, timeout_s)
    if catalogue == STUDY_106:
        return study106_sources(tables, timeout_s)
    if catalogue == OPENML_513:
        # It imports an HTTP client, which no other suite needs.
        from unpeeked.data.suites.openml513 import openml513_sources

        return openml513_sources(tables, subset, subset_seed, timeout_s)
    choices = hint(catalogue, [*CATALOGUES, *SUITES, STUDY_106, OPENML_513])
    raise UnpeekedError(f'suite.catalogue cannot be "{catalogue}". {choices}')
