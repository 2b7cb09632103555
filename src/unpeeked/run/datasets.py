"""Finds the tables that a configuration names, checks them and takes their fingerprints."""

import dataclasses
from collections import Counter
from itertools import product

from unpeeked.core.errors import UnpeekedError, choose
from unpeeked.core.metrics import DEFAULT_METRIC, METRICS, metric_named
from unpeeked.core.task import Kind
from unpeeked.data.checks import inspect
from unpeeked.data.encoding import PUBLISHED_FEWEST_ROWS, Preprocess
from unpeeked.data.files import DataFile, names_several_files, table_files
from unpeeked.data.openml_source import OpenML, openml_sources
from unpeeked.data.reading import DECIMAL_MARKS, FileOptions
from unpeeked.data.roles import Roles
from unpeeked.data.splits import Split
from unpeeked.data.suites import suite_sources
from unpeeked.data.suites.embedded import Embedded
from unpeeked.data.suites.study106 import StudyTable
from unpeeked.data.table import Source, Table
from unpeeked.referee.job import Dataset
from unpeeked.run.config import Config, as_list


def load_datasets(
    sources: list[Source], config: Config, download: bool = True, as_catalogued: bool = False
) -> tuple[list[Dataset], dict[str, str]]:
    """The data sets, and the reason for each that is left out. No table stays in memory.

    Without `download`, a data set that is not here yet gets a fingerprint that no record has.
    With `as_catalogued`, a table whose fingerprint is in a catalogue is not opened.
    """
    datasets, skipped = [], {}
    for source in sources:
        try:
            if isinstance(source, OpenML) and not source.cached and not download:
                asked = [metric_named(name).kind for name in as_list(config.metric)]
                kind = source.roles.kind or next(iter(asked), Kind.CLASSIFICATION)
                datasets.append(Dataset(source.name, source, f"absent {source.name}", kind, 0, 0))
            elif isinstance(source, StudyTable) and (as_catalogued or not source.origin):
                datasets.append(_as_catalogued(source))
            elif isinstance(source, StudyTable):
                datasets.append(_against_the_catalogue(source, config))
            else:
                datasets.append(_checked(source, config))
        except UnpeekedError as problem:
            # A user can mend their own file, but not one of hundreds on a server.
            if len(sources) == 1 or not isinstance(source, OpenML):
                raise
            skipped[source.name] = str(problem)
    if not datasets:
        raise UnpeekedError(
            f"None of {len(sources)} data sets loaded. {next(iter(skipped.values()))}"
        )
    name, count = Counter(dataset.name for dataset in datasets).most_common(1)[0]
    if count > 1:
        raise UnpeekedError(f'Two data sets are called "{name}". Remove or rename one.')
    return datasets, skipped


def describe(source: Source, table: Table | None = None) -> Dataset:
    table = table or source.load()
    rows, features = table.X.shape
    return Dataset(
        source.name,
        source,
        table.fingerprint(),
        table.kind,
        rows,
        features,
        free_text=table.free_text,
    )


def splits_of(config: Config) -> list[Split]:
    stratify = config.preprocess != Preprocess.PUBLISHED
    return [
        Split(config.split_seed, config.test_share, stratify, config.folds, repeat, fold)
        for repeat, fold in product(range(config.repeats), range(config.folds))
    ]


def metric_for(config: Config, name: str, kind: Kind) -> str:
    """A suite of both kinds can name a metric for each."""
    asked = [metric_named(metric) for metric in as_list(config.metric)]
    fitting = [metric.name for metric in asked if metric.kind is kind]
    if len(fitting) > 1:
        raise UnpeekedError(f"metric= names several for {kind}. Keep one, or use --multirun.")
    if asked and not fitting and _names_one_table(config):
        choices = ", ".join(known for known, metric in METRICS.items() if metric.kind is kind)
        raise UnpeekedError(
            f"{name} is a {kind} task, which {asked[0].name} cannot score. Use {choices}."
        )
    return fitting[0] if fitting else DEFAULT_METRIC[kind]


def find_sources(config: Config) -> list[Source]:
    data, targets = as_list(config.data), as_list(config.target)
    if not data:
        if config.suite is None:
            raise UnpeekedError("No data was named. Add data=FILE target=COLUMN, or suite=smoke.")
        if stray := [k for k in ("target", "group", "time", "drop", "kind") if getattr(config, k)]:
            raise UnpeekedError(f"{stray[0]}= goes with data=, and a suite has its own. Remove it.")
        suite, timeout_s = config.suite, config.download_timeout_s
        return list(
            suite_sources(suite.catalogue, suite.tables, suite.subset, suite.subset_seed, timeout_s)
        )
    if config.suite is not None:
        raise UnpeekedError(
            "data= and suite= both name data. Keep one; '~suite' removes a default suite."
        )
    if len(targets) not in (0, 1, len(data)):
        raise UnpeekedError(
            f"There are {len(targets)} targets for {len(data)} tables. Give one, or one each."
        )
    options = FileOptions(DECIMAL_MARKS.get(config.decimal or ""), config.encoding, config.sheet)
    sources: list[Source] = []
    for index, name in enumerate(data):
        roles = _roles(config, targets[index % len(targets)] if targets else None)
        if name.startswith(("openml:", "openml-task:", "openml-suite:")):
            sources += openml_sources(name, roles, config.download_timeout_s)
        else:
            sources += [DataFile(path, roles, options) for path in table_files(name)]
    return sources


def _names_one_table(config: Config) -> bool:
    first, *others = as_list(config.data) or [""]
    return bool(first) and not others and not names_several_files(first)


def _roles(config: Config, target: str | None) -> Roles:
    asked = {metric_named(name).kind for name in as_list(config.metric)}
    implied = asked.pop() if len(asked) == 1 and _names_one_table(config) else None
    kind = choose(Kind, config.kind, "kind") if config.kind else implied
    return Roles(
        target, kind, config.group, config.time, tuple(config.drop), tuple(config.categorical)
    )


def _as_catalogued(source: StudyTable) -> Dataset:
    """This is enough to find the table's records."""
    sizes = (source.rows, source.features)
    return Dataset(source.name, source, source.fingerprint, source.kind, *sizes)


def _against_the_catalogue(source: StudyTable, config: Config) -> Dataset:
    dataset = _checked(source, config)
    if dataset.fingerprint == source.fingerprint:
        return dataset
    warning = (
        f"the copy from {source.origin} differs from the catalogued table, so it is other data: "
        "its jobs run anew, and their scores cannot be compared with the study's logs"
    )
    return dataclasses.replace(dataset, warnings=(warning, *dataset.warnings))


def _checked(source: Source, config: Config) -> Dataset:
    table = source.load()
    dataset = describe(source, table)
    if isinstance(source, Embedded | StudyTable) and config.folds == 1 and config.metric is None:
        return dataclasses.replace(dataset, columns=table.describe_columns())
    metric = metric_for(config, source.name, table.kind)
    try:
        if config.preprocess == Preprocess.PUBLISHED and dataset.rows < PUBLISHED_FEWEST_ROWS:
            raise UnpeekedError(
                f"the study skips tables under {PUBLISHED_FEWEST_ROWS} rows. Use preprocess=typed."
            )
        warnings = inspect(table, splits_of(config), metric)
    except UnpeekedError as problem:
        raise UnpeekedError(f"{source.name}: {problem}") from None
    return dataclasses.replace(dataset, warnings=tuple(warnings), columns=table.describe_columns())
