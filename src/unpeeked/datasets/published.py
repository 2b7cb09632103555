"""Gets the study's six log files, and checks them against their pinned hashes."""

import hashlib
import http.client
import threading
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from unpeeked.errors import UnpeekedError
from unpeeked.resources import mirror, offline

ADDRESS = "https://raw.githubusercontent.com/orcetra/orcetra/{commit}/experiments/results/{name}"
TIMEOUT_S = 10
_EARLY, _LATE = (
    "f87c1d86f122891b299faf32f1b950cdc8d1968c",
    "c9e337aacca433b6c93e4938d1f85dcf1512ff7d",
)


@dataclass(frozen=True)
class Log:
    name: str
    series: str
    commit: str
    sha256: str

    def matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


LOGS = (
    Log(
        "flaml_strict30s_20260328_1231.jsonl",
        "30s",
        _EARLY,
        "900144dcaca41a1cdadef241f88995d87df947cf305cb4364ede24a18925ded5",
    ),
    Log(
        "flaml_strict30s_20260328_1500.jsonl",
        "30s",
        _EARLY,
        "8d6594b599a9c21ffb8655e150ce91aef73254e0d74f97559d279f24f01f9859",
    ),
    Log(
        "multi_framework_20260328_1739.jsonl",
        "60s",
        _EARLY,
        "ab83dd2bb8e0a7a2a1e71672f42e01f182220c054bb77c494b20d218ad6fb6d6",
    ),
    Log(
        "multi_framework_20260328_1841.jsonl",
        "60s",
        _EARLY,
        "637ed6d1c0ca4d8167f3995d3d42309f6227ea07802972597b7f80ee785e4794",
    ),
    Log(
        "multi_framework_20260330_2124.jsonl",
        "60s",
        _LATE,
        "8a61c560bdf3f425d41ecaf45eb5f6baf73a59189c19300a8d88f5365330e825",
    ),
    Log(
        "multi_framework_20260331_1917_regression_only_orcetra_improved.jsonl",
        "rerun",
        _LATE,
        "7ae497d11d50309ef789d2ed6930c549c3b585a6456c05786248c812868bf460",
    ),
)
HOW_TO_GET = (
    "Connect to the network, or set UNPEEKED_MIRROR to a folder that has the six files of "
    "github.com/orcetra/orcetra (experiments/results) under orcetra/, and run the command again."
)


def have_logs(folder: Path) -> bool:
    """A file that is there must be intact."""
    present = [log for log in LOGS if (folder / log.name).exists()]
    for log in present:
        _intact(log, folder / log.name, "Delete it, and it is fetched again.")
    return len(present) == len(LOGS)


def fetch_logs(folder: Path, save: Callable[[Path, bytes], None], address: str = ADDRESS) -> str:
    """Saves the files that `folder` lacks. Returns why some are still missing, or ""."""
    if have_logs(folder):
        return ""
    obstacle = "UNPEEKED_OFFLINE forbids downloads" if offline() else ""
    for log in (log for log in LOGS if not (folder / log.name).exists()):
        if (root := mirror()) and (copy := root / "orcetra" / log.name).is_file():
            save(folder / log.name, _intact(log, copy, "Replace it, or unset UNPEEKED_MIRROR."))
        elif not obstacle:
            # One failure ends the downloads, so that a machine with no network waits only once.
            content = _download(address.format(commit=log.commit, name=log.name))
            if isinstance(content, str):
                obstacle = f"the download failed: {content}"
            elif not log.matches(content):
                obstacle = f"the download of {log.name} has the wrong SHA-256"
            else:
                save(folder / log.name, content)
    return "" if have_logs(folder) else obstacle


def _intact(log: Log, file: Path, fix: str) -> bytes:
    if not log.matches(content := file.read_bytes()):
        raise UnpeekedError(f"{file} is damaged: its SHA-256 is not the published one. {fix}")
    return content


def _download(url: str) -> bytes | str:
    """The content, or what went wrong. A thread bounds the name look-up, which has no time-out."""
    result: list[bytes | str] = ["no answer in time"]

    def get() -> None:
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_S) as response:
                result[0] = response.read(1 << 24)
        except (OSError, http.client.HTTPException) as problem:
            result[0] = str(problem)

    thread = threading.Thread(target=get, daemon=True)
    thread.start()
    thread.join(TIMEOUT_S + 5)
    return result[0]
