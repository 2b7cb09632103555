"""ROC AUC without each unit of rows, in one pass for each class and not one for each unit.

A class's area is the share of the pairs of one row of it and one of another that are in the right
order. Leaving a unit out takes away the pairs that its rows are in.
"""

import numpy as np

from unpeeked.core.metrics import Array


def areas_leaving_out(truth: Array, probabilities: Array, units: Array) -> Array:
    """The mean over the classes that are left, or NaN where only one is."""
    areas = np.array(
        [_of_a_class(truth == c, probabilities[:, c], units) for c in np.unique(truth)]
    )
    classes = np.isfinite(areas).sum(axis=0)
    return np.where(classes > 1, np.nansum(areas, axis=0) / np.maximum(classes, 1), np.nan)


def _of_a_class(is_own: Array, scores: Array, units: Array) -> Array:
    def by_unit(rows: Array, weights: Array | None = None) -> Array:
        return np.bincount(units[rows], weights, minlength=units.max() + 1)

    own, others = by_unit(is_own), by_unit(~is_own)
    right_of_own = _below(scores[is_own], scores[~is_own])
    right_of_others = own.sum() - _below(scores[~is_own], scores[is_own])
    # In this order, every row of a unit comes after all those of the units before it.
    places = units * len(scores) + np.unique(scores, return_inverse=True)[1]
    in_earlier_units = own * (others.cumsum() - others)
    within = by_unit(is_own, _below(places[is_own], places[~is_own])) - in_earlier_units

    # A pair within one unit is among those of both its rows, and must be taken away only once.
    lost = by_unit(is_own, right_of_own) + by_unit(~is_own, right_of_others) - within
    pairs = (own.sum() - own) * (others.sum() - others)
    return np.where(pairs > 0, (right_of_own.sum() - lost) / np.maximum(pairs, 1), np.nan)


def _below(values: Array, among: Array) -> Array:
    """For each value, how many of `among` are lower. A tie is half."""
    ordered = np.sort(among)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2
