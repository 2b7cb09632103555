"""The conditions on what the systems had in common. Only `fairness.judge` calls these."""

import numpy as np
import pandas as pd

from unpeeked.compare.copies import copied_systems
from unpeeked.compare.findings import Finding, cannot_tell, no, unstated, yes
from unpeeked.compare.runs import SPLIT
from unpeeked.core.text import listed, plural


def tables(runs: pd.DataFrame) -> Finding:
    if len(unlike := _differing(runs, "table_id")):
        return no(
            f"The systems had different tables under one name: {listed(unlike)}.",
            "Run them on the same files.",
        )
    return _if_stated(runs, "table_id", "tables")


def splits(runs: pd.DataFrame) -> Finding:
    if len(unlike := _differing(runs, "split_id").union(_by_constant_predictor(runs))):
        return no(
            f"The systems were tested on different rows of {listed(unlike)}.",
            "Run them with the same data, split_seed, folds and test_share.",
        )
    return _if_stated(runs, "split_id", "splits")


def positive_class(runs: pd.DataFrame) -> Finding:
    if len(unlike := _differing(runs, "positive_class")):
        return no(
            f"The scores are about different classes on {listed(unlike)}.",
            "Run the systems with the same positive=.",
        )
    if (known := runs[runs.positive_class.notna()].drop_duplicates("dataset")).empty:
        return yes()
    named = listed(f'"{own.positive_class}" in {own.dataset}' for own in known.itertuples())
    reason = f"The positive class of {known.metric.iloc[0]} is {named}."
    if (is_silent := runs.positive_class.isna() & runs.dataset.isin(known.dataset)).any():
        silent = listed(runs.system[is_silent].unique())
        return cannot_tell(f"{reason} The results of {silent} do not say which theirs is.")
    return yes(reason)


def aims(runs: pd.DataFrame) -> Finding:
    """After `unpeeked score`, a system is scored on another metric than it was told."""
    if runs.optimised_metric.isna().all():
        return yes()
    told = runs.assign(aim=runs.optimised_metric.fillna(runs.metric))
    if len(unlike := _differing(told, "aim")):
        metrics = told.aim[told.dataset == unlike[0]].dropna().unique()
        return no(
            f"The systems were told to optimise different metrics on "
            f"{plural(len(unlike), 'data set')}: {listed(metrics)} on {unlike[0]}.",
            "Run them with the same metric.",
        )
    return yes()


def budgets(runs: pd.DataFrame) -> Finding:
    if runs.budget_s.isna().all():
        return cannot_tell("The results state no budget.", "Give it with --budget SECONDS.")
    for column, what in (("budget_s", "budgets"), ("stopped_at_s", "deadlines")):
        if len(unlike := _differing(runs, column)):
            seconds = runs[column][runs.dataset == unlike[0]]
            return no(
                f"The {what} are unequal on {plural(len(unlike), 'data set')}: {seconds.min():g} s "
                f"and {seconds.max():g} s on {unlike[0]}.",
                "Run the systems with the same budget_s and grace_s.",
            )
    if absent := int(runs.budget_s.isna().sum()):
        return cannot_tell(
            f"The results state no budget for {plural(absent, 'run')}.",
            "Give it with --budget SECONDS.",
        )
    return yes()


def spending(runs: pd.DataFrame) -> Finding:
    """A system that calls no model needs no allowance, so only those that do are compared."""
    is_agent = (runs.cost_usd > 0) | runs.budget_usd.notna() | runs.budget_tokens.notna()
    if not is_agent.any():
        return yes()
    agents = runs[is_agent]
    if (is_unlimited := agents.budget_usd.isna() & (agents.cost_usd > 0)).any():
        return cannot_tell(
            f"{listed(agents.system[is_unlimited].unique())} spent money, and the results state no "
            "budget in dollars.",
            "Add a column budget_usd.",
        )
    for column in ("budget_usd", "budget_tokens"):
        allowed = agents.fillna({"budget_tokens": np.inf})
        if len(unlike := _differing(allowed, column)):
            own = allowed[column][allowed.dataset == unlike[0]]
            return no(
                f"The allowances for a model are unequal on {plural(len(unlike), 'data set')}: "
                f"{column} is {own.min():g} and {own.max():g} on {unlike[0]}.",
                f"Run the systems with the same {column}.",
            )
    return yes()


def resource(runs: pd.DataFrame, column: str, what: str) -> Finding:
    if len(unlike := _differing(runs, column)):
        own = runs[column][runs.dataset == unlike[0]]
        return no(
            f"The systems had different {what} on {plural(len(unlike), 'data set')}: {column} is "
            f"{own.min():g} and {own.max():g} on {unlike[0]}.",
            f"Run them with the same {column}.",
        )
    return _if_stated(runs, column, what)


def machines(runs: pd.DataFrame) -> Finding:
    """`constraint` is the AutoML Benchmark's name for a budget and a number of cores."""
    for column, what in (("machine", "hardware"), ("constraint", "constraints")):
        if column in runs and len(unlike := _differing(runs, column)):
            values = runs[column][runs.dataset == unlike[0]].dropna().unique()
            return cannot_tell(
                f"On {plural(len(unlike), 'data set')} the compared runs had different {what} "
                f"({listed(values)}), which may favour one."
            )
    return yes()


def overlap(runs: pd.DataFrame) -> Finding:
    if runs.system.nunique() > 1 and not runs.duplicated(SPLIT).any():
        return no(
            "No two systems were run on the same split of the same data set.",
            "Run them on the same data sets, with the same names, folds and repeats.",
        )
    return yes()


def pairing(runs: pd.DataFrame) -> Finding:
    """An absent run has failed, as in files that give a failure no row, unless that is absurd."""
    systems = runs.system.nunique()
    if systems < 2:
        return cannot_tell("There is only one system.")
    by_split = runs.groupby(SPLIT).size()
    missing = len(by_split) - runs.system.value_counts().sort_index()
    if not missing.any():
        datasets = plural(runs.dataset.nunique(), "data set")
        return yes(f"Every system has a row for every split of {datasets}.")
    counts = listed(f"{system} ({count})" for system, count in missing[missing > 0].items())
    reason = f"Runs that others have are missing for {counts}. They count as lost."
    has_all = runs.groupby("dataset").system.nunique() == systems
    is_uneven = (by_split < systems).groupby("dataset").any()
    if has_all.sum() < 2 or not is_uneven[has_all].all():
        return no(reason)
    return no(
        f"{reason} The systems have different folds, repeats or seeds on every data set.",
        "Give them the same ones, with an empty score for a run that failed.",
    )


def one_version_each(runs: pd.DataFrame) -> Finding:
    if len(changing := _differing(runs, "system_id", within="system")):
        return cannot_tell(
            f"The code, settings or library of {listed(changing)} differ from run to run, so that "
            "name stands for several systems."
        )
    return yes()


def distinct_systems(runs: pd.DataFrame) -> Finding:
    if copies := copied_systems(runs):
        pairs = listed(f"{first} and {copy}" for copy, first in copies.items())
        return no(f"These are one system under two names, with the same jobs: {pairs}.")
    return yes()


def distinct_tables(runs: pd.DataFrame) -> Finding:
    """A file that does not identify its tables can still show a copy, by its scores."""
    unknown = runs[runs.table_id.isna()]
    unknown = unknown[unknown.groupby("dataset").score.transform("nunique") > 1]
    cells = pd.util.hash_pandas_object(unknown[["system", "repeat", "fold", "score"]], index=False)
    scores = cells.groupby(unknown.dataset).sum()
    if len(alike := scores.index[scores.duplicated(keep=False)]):
        return cannot_tell(
            f"{listed(alike)} have the same scores as another data set in every run. If they are "
            "copies of one table, remove all but one."
        )
    return yes()


def _differing(runs: pd.DataFrame, column: str, within: str = "dataset") -> pd.Index:
    if runs[column].nunique() < 2:
        return pd.Index([])
    counts = runs.groupby(within)[column].nunique()
    return counts.index[counts > 1]


def _if_stated(runs: pd.DataFrame, column: str, what: str) -> Finding:
    is_absent = runs[column].isna()
    if is_absent.all():
        return unstated(what)
    if is_absent.any():
        systems = listed(runs.system[is_absent].unique())
        return cannot_tell(f"The results do not identify the {what} of {systems}.")
    return yes()


def _by_constant_predictor(runs: pd.DataFrame) -> pd.Index:
    """The data sets where it scores differently on what is called one split."""
    known = runs[runs.constant_error.notna()]
    ends = known.groupby(SPLIT).constant_error.agg(["min", "max"])
    return ends[~np.isclose(ends["min"], ends["max"], atol=0)].index.unique("dataset")
