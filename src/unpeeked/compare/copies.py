"""One table, or one system, under several names."""

import pandas as pd

from unpeeked.core.text import listed

_PLACE = ["dataset", "repeat", "fold", "system", "budget_s"]


def count_tables_once(runs: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Copies get one name. Where a system ran on several of them, neither a name nor a score
    decides which one counts."""
    if runs.table_id.isna().all():
        return runs, []
    # The rows of an earlier release have only the table's id.
    content = runs.groupby("table_id").content_id.transform("first")
    table = content.where(content.notna(), runs.table_id)
    names = runs.dataset.groupby(table).unique().map(sorted)
    copied = names[names.map(len) > 1]
    if copied.empty:
        return runs, []
    first_names = table.map(copied.str[0])
    renamed = runs.assign(dataset=first_names.where(first_names.notna(), runs.dataset))
    in_order = runs.sort_values(["table_id", "split_id", "timestamp"], kind="stable")
    place = [renamed[column] for column in _PLACE]
    chosen = in_order.dataset.groupby(place, dropna=False).transform("first")
    notes = [f"{listed(own)} are one table, which counts once." for own in copied]
    return renamed[runs.dataset == chosen.reindex(runs.index)].reset_index(drop=True), notes


def copied_systems(runs: pd.DataFrame) -> dict[str, str]:
    """Each name whose jobs are all those of another name, with that other name."""
    firsts: dict[frozenset[str], str] = {}
    copies = {}
    for system, keys in runs[runs.key.notna()].groupby("system").key:
        first = firsts.setdefault(frozenset(keys), system)
        if first != system:
            copies[system] = first
    return copies
