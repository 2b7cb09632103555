"""The order in which a job is shown the test rows.

A split's own order follows from its seed and from the classes, so a job could work it out and read
the labels off it. The order that a job sees comes from a secret instead.
"""

import hashlib

import numpy as np

from unpeeked.core.digest import canonical
from unpeeked.core.metrics import Array
from unpeeked.data.splits import Split
from unpeeked.data.table import Table, as_numbers


def secret_order(table: Table, split: Split, test: Array) -> Array:
    """Positions in `test`. The same table and split always give the same order.

    The secret is a hash of the whole table, which covers the test labels and which features go
    with them. It is another hash than the fingerprint, so no record gives it away.
    """
    secret = hashlib.sha256(table.secret + canonical(split.identity()).encode()).digest()
    order = np.random.default_rng(int.from_bytes(secret)).permutation(len(test))
    if table.times is None or table.times.name not in table.X:
        return order
    # The job sees the times anyway, so the rows can stay in their order. Ties must not.
    times = as_numbers(table.times)[test[order]]
    return order[np.argsort(times, kind="stable")]
