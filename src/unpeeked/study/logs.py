"""Offers a study the published logs behind suite=openml513, through their reader."""

from pathlib import Path

import pandas as pd

from unpeeked.compare.readers.orcetra_logs import read_log
from unpeeked.data.suites.openml513 import LOGS, fetch_logs, have_logs

__all__ = ["fetch_logs", "have_logs", "read_logs"]


def read_logs(folder: Path) -> pd.DataFrame:
    """A row for each system on each logged line. `series` is 60s, 30s or rerun."""
    logs = [read_log(folder / log.name).assign(series=log.series) for log in LOGS]
    return pd.concat(logs, ignore_index=True)
