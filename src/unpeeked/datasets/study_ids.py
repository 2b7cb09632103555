"""The study's own OpenML data sets, read from its logs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from unpeeked.datasets.published import LOGS
from unpeeked.errors import UnpeekedError
from unpeeked.task import Kind


def study_ids(logs: Path, subset: int | None, seed: int) -> dict[int, Kind]:
    """A subset is stratified by task type and by size: a systematic sample from a seeded start."""
    files = (logs / log.name for log in LOGS if log.series == "60s")
    lines = pd.DataFrame(json.loads(line) for f in files for line in f.read_text().splitlines())
    lines = lines.drop_duplicates("dataset_id")
    if subset is not None:
        if not 0 < subset <= len(lines):
            raise UnpeekedError(f"suite.subset is {subset}. Set it between 1 and {len(lines)}.")
        rng = np.random.default_rng(seed)
        size = pd.qcut(lines.n_samples, 4, labels=False, duplicates="drop")
        lines = lines.assign(size=size, lot=rng.random(len(lines)))
        picks = (np.arange(subset) + rng.random()) * len(lines) / subset
        lines = lines.sort_values(["task_type", "size", "lot"]).iloc[picks.astype(int)]
    return {
        int(row.dataset_id): Kind(row.task_type)
        for row in lines.sort_values("dataset_id").itertuples()
    }
