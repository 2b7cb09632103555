"""A run's stored predictions beside the true values, for any metric of the user's."""

import numpy as np
import pandas as pd

from unpeeked.core.errors import UnpeekedError, hint
from unpeeked.results.rows import Row
from unpeeked.results.stored import StoredRun


def predictions_table(stored: StoredRun, system: str | None, dataset: str | None) -> pd.DataFrame:
    rows = stored.rows
    for role, wanted in (("system", system), ("dataset", dataset)):
        known = dict.fromkeys(getattr(row.label, role) for row in rows)
        if wanted is not None and wanted not in known:
            raise UnpeekedError(f'The run has no {role} "{wanted}". {hint(wanted, known)}')
        rows = [row for row in rows if wanted in (None, getattr(row.label, role))]
    parts = [_one_run(stored, row) for row in rows if row.record.score is not None]
    if not parts:
        raise UnpeekedError("None of these runs has a score, so there are no predictions.")
    return pd.concat(parts, ignore_index=True)


def _one_run(stored: StoredRun, row: Row) -> pd.DataFrame:
    kept, key = stored.predictions(row), stored.answer_key(row)
    truth, guesses = key.truth, np.asarray(kept.guesses())
    shares = {}
    if key.labels is not None:
        classes = np.asarray(key.table.y.cat.categories)
        truth, guesses = classes[truth], classes[guesses]
        if (probabilities := kept.for_metric(key.metric("log_loss"))) is not None:
            shares = {
                f"p_{label}": own for label, own in zip(classes, probabilities.T, strict=True)
            }
    label, split = row.label, row.record.job["split"]
    columns: dict[str, object]
    columns = {"dataset": label.dataset, "system": label.system, "protocol": label.protocol_name}
    columns |= {"repeat": split["repeat"], "fold": split["fold"]}
    columns |= {"row": key.test, "truth": truth, "prediction": guesses, **shares}
    return pd.DataFrame(columns).sort_values("row")
