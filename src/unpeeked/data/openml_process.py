"""Starts the process that downloads from OpenML, and ends it if it takes too long."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_STALL_S = 60


class _ParquetStalled(Exception):
    pass


def fetch(kind: str, number: int, folder: Path, timeout_s: float) -> str:
    """Fills the folder, or returns the reason why not. Raises subprocess.TimeoutExpired."""
    module = "unpeeked.data.openml_download"
    command = [sys.executable, "-P", "-m", module, kind, str(number), str(folder)]
    try:
        return _run(command, folder, timeout_s, skip_parquet=False)
    except _ParquetStalled:
        # The client would wait for half an hour before it tried ARFF.
        shutil.rmtree(folder)
        folder.mkdir()
        return _run(command, folder, timeout_s, skip_parquet=True)


def _run(command: list[str], folder: Path, timeout_s: float, skip_parquet: bool) -> str:
    variables = os.environ | ({"OPENML_SKIP_PARQUET": "true"} if skip_parquet else {})
    started = last_growth = time.monotonic()
    size, stall_s = 0, min(_LONGEST_STALL_S, timeout_s / 3)
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=variables
    ) as process:
        try:
            while (said := _output_if_ended(process)) is None:
                now = time.monotonic()
                if (new_size := _size(folder)) != size:
                    size, last_growth = new_size, now
                is_stalled = now - last_growth > stall_s
                if is_stalled and not skip_parquet and _awaits_parquet(folder):
                    raise _ParquetStalled
                if now - started > timeout_s:
                    raise subprocess.TimeoutExpired(command, timeout_s)
        finally:
            process.kill()
    if not process.returncode:
        return ""
    return [f"exit code {process.returncode}", *said.strip().splitlines()][-1]


def _output_if_ended(process: "subprocess.Popen[str]") -> str | None:
    try:
        return process.communicate(timeout=0.5)[1]
    except subprocess.TimeoutExpired:
        return None


def _size(folder: Path) -> int:
    total = 0
    for top, _, names in os.walk(folder):
        for name in names:
            # The client renames a file when it is whole.
            with suppress(FileNotFoundError):
                total += Path(top, name).stat().st_size
    return total


def _awaits_parquet(folder: Path) -> bool:
    """The client has the description of a data set, and neither of its files."""
    names = [name for _, _, own in os.walk(folder) for name in own]
    return "description.xml" in names and not any(
        n.endswith((".pq", "dataset.arff")) for n in names
    )
