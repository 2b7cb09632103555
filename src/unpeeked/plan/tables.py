"""Finds the tables that a configuration names, and takes their fingerprints."""

from unpeeked.datasets.embedded import CATALOGUES, embedded_sources
from unpeeked.datasets.table import Source
from unpeeked.errors import UnpeekedError, hint
from unpeeked.plan.config import Config
from unpeeked.plan.job import Dataset


def survey(config: Config) -> tuple[list[Dataset], dict[str, str]]:
    """The data sets, and the reason for each that is left out. No table stays in memory."""
    if config.suite is None:
        raise UnpeekedError("No data was named. Add suite=smoke.")
    catalogue = config.suite.catalogue
    if catalogue not in CATALOGUES:
        raise UnpeekedError(
            f'suite.catalogue cannot be "{catalogue}". {hint(catalogue, CATALOGUES)}'
        )
    return [describe(s) for s in embedded_sources(catalogue, config.suite.tables)], {}


def describe(source: Source) -> Dataset:
    table = source.load()
    rows, features = table.X.shape
    return Dataset(source.name, source, table.fingerprint(), table.kind, rows, features)
