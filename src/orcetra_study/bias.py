"""Selection bias on the study's own tables, whose searches differ in length."""

import numpy as np
import pandas as pd

from unpeeked.study import Standards
from unpeeked.study.analysis import Strata, mean


def analyse(by_table: pd.DataFrame, sizes: Strata, standards: Standards) -> dict[str, pd.DataFrame]:
    ends = at_the_ends(by_table)
    ends = ends.assign(size_class=sizes.classes, chosen_on=ends.test_rows // 2)
    summary = {
        "datasets": len(ends),
        "median_k": ends.k.median(),
        "most_k": ends.k.max(),
        **mean(ends.bias, standards).named("unweighted"),
        **sizes.mean(on_all_rows(ends) / 100, standards).times(100).named("bias"),
        **mean(fractions_of_the_bound(ends), standards).named("fraction"),
    }
    return {
        "final_bias": pd.DataFrame([summary]),
        "bias_ends": ends.reset_index(),
        "bias_by_size": _bias_by_size(by_table, sizes),
    }


def at_the_ends(by_table: pd.DataFrame) -> pd.DataFrame:
    """Each table at the largest K that its search reached."""
    ends = by_table.sort_values("k").drop_duplicates("dataset", keep="last")
    return ends.set_index("dataset").sort_index()


def on_all_rows(ends: pd.DataFrame) -> pd.Series:
    """The study chose on all the test rows, and we choose on half of them."""
    return ends.bias / np.sqrt(2)


def fractions_of_the_bound(ends: pd.DataFrame) -> pd.Series:
    """The bound is 0 for a lone candidate, and for candidates that make no errors."""
    return (ends.bias / ends.bound)[ends.bound > 0]


def _bias_by_size(by_table: pd.DataFrame, sizes: Strata) -> pd.DataFrame:
    """A search that ended before K keeps its last bias, so each curve is of the same tables."""
    curves = []
    for name in sizes.weights:
        own = by_table[by_table.dataset.map(sizes.classes) == name]
        bias = own.pivot(index="k", columns="dataset", values="bias").ffill()
        curve = bias.mean(axis=1).reset_index(name="bias")
        curves.append(curve.assign(size_class=name, datasets=bias.shape[1]))
    return pd.concat(curve for curve in curves if len(curve))
