"""The planned benchmark of why shared cores slow Orcetra. docs/second-split.md states its rule."""

import numpy as np
import pandas as pd

from orcetra_study.second_split import Outcome
from orcetra_study.shared_cores import THREADS
from unpeeked.study import Standards
from unpeeked.study.analysis import Estimate, mean

LEAST_RATIO = 2


def slowdowns(times: pd.DataFrame, standards: Standards) -> pd.DataFrame:
    """For each kind of threads, the time on shared cores over that in each other `arm`.

    `times` is what benchmarks/shared_cores.py writes. The unit of evidence is the table.
    """
    logs = times.assign(threads=times.model.map(THREADS), log_s=np.log(times.fit_s))
    by_arm = logs.pivot(index=["threads", "dataset", "repeat", "model"], columns="arm").log_s
    rows = []
    for arm in ("pinned", "passive"):
        gaps = (by_arm.shared - by_arm[arm]).dropna().groupby(["threads", "dataset"]).mean()
        for threads, own in gaps.groupby("threads"):
            ratio = Estimate(*np.exp(mean(own, standards)))
            row = {"threads": threads, "against": arm, "datasets": len(own)}
            rows.append(row | ratio.named("ratio"))
    return pd.DataFrame(rows)


def outcome(ratios: pd.DataFrame) -> Outcome:
    """Whether OpenMP's threads, which spin while they wait, are the cause."""
    of_openmp = ratios[ratios.threads == "OpenMP"]
    if (of_openmp.ratio_high < LEAST_RATIO).any():
        return Outcome.REFUTED
    if len(of_openmp) == 2 and (of_openmp.ratio_low > LEAST_RATIO).all():
        return Outcome.CONFIRMED
    return Outcome.INCONCLUSIVE
