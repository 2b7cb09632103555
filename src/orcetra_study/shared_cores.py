"""What sharing cores does to each kind of learner, and to the repairs. It is post hoc."""

from dataclasses import replace

import pandas as pd

from orcetra_study.rerun import VALIDATION_ONLY, experiment, of_orcetra
from orcetra_study.what_if import SPLIT, NotRecorded, WhatIf
from unpeeked.study import CORRECTED, ORIGINAL
from unpeeked.study.analysis import paired_bootstrap, rows_of

PINNED_ONLY = replace(ORIGINAL, cores=CORRECTED.cores)
# Orcetra's default models, by what their libraries use to work on several cores.
THREADS = {
    "LogisticRegression": "BLAS",
    "LinearRegression": "BLAS",
    "Ridge": "BLAS",
    "GradientBoosting": "one thread",
    "RandomForest": "joblib",
    "ExtraTrees": "joblib",
    "HistGradientBoosting": "OpenMP",
    "LightGBM": "OpenMP",
    "XGBoost": "OpenMP",
}


def slowdowns(what_if: WhatIf) -> pd.DataFrame:
    """Each default model's time on shared cores over its time on pinned ones, on the same rows."""
    own = of_orcetra(what_if.candidates)
    own = own[(own.deadline == ORIGINAL.deadline) & (own.searched == 0)].sort_values("position")
    # A candidate takes from the hand-in before it to its own.
    own = own.assign(fit_s=own.at_s - own.groupby("key").at_s.shift(fill_value=0))
    times = own.pivot(index=[*SPLIT, "selection", "model"], columns="cores", values="fit_s")
    if times.shape[1] < 2:
        raise NotRecorded
    each_ratio = (times[ORIGINAL.cores] / times[CORRECTED.cores]).dropna()
    ratios = each_ratio.groupby(["selection", "model"])
    table = pd.DataFrame(
        {
            "pairs": ratios.size(),
            "ratio": ratios.median(),
            "lower_quartile": ratios.quantile(0.25),
            "upper_quartile": ratios.quantile(0.75),
        }
    ).reset_index()
    table["threads"] = table.model.map(THREADS)
    return table.sort_values(["selection", "ratio"], ascending=[True, False])


def models_fitted(what_if: WhatIf, last_hand_ins: pd.DataFrame) -> pd.DataFrame:
    """The median number of models that AutoGluon fitted, apart from its ensemble of them."""
    medians = {}
    for protocol in (ORIGINAL, PINNED_ONLY):
        cell = rows_of(experiment(last_hand_ins, "main"), protocol)
        is_counted = cell.key.isin(what_if.cell(protocol).key) & (cell.system == "autogluon")
        lists = [notes.get("fitted") for notes in cell.notes[is_counted]]
        counts = [
            sum(not name.startswith("WeightedEnsemble") for name in names)
            for names in lists
            if names is not None
        ]
        if not counts:
            raise NotRecorded
        medians[protocol.cores.value] = pd.Series(counts).median()
    return pd.DataFrame([medians])


def steps(what_if: WhatIf) -> pd.DataFrame:
    """What pinning costs Orcetra in wins while it still peeks, and once it no longer does."""
    rows = []
    for shared in (ORIGINAL, VALIDATION_ONLY):
        losses = what_if.wins(shared) - what_if.wins(replace(shared, cores=CORRECTED.cores))
        drop = paired_bootstrap(losses, what_if.standards).times(100)
        rows.append({"selection": shared.selection.value} | drop.named("drop"))
    return pd.DataFrame(rows)
