"""Where downloads come from, and where they are kept."""

import os
from pathlib import Path

import platformdirs


def mirror() -> Path | None:
    """The folder that is tried before any download."""
    folder = os.environ.get("UNPEEKED_MIRROR")
    return Path(folder) if folder else None


def offline() -> bool:
    return os.environ.get("UNPEEKED_OFFLINE", "") not in ("", "0")


def cache_folder() -> Path:
    folder = os.environ.get("UNPEEKED_CACHE") or platformdirs.user_cache_dir("unpeeked")
    return Path(folder).absolute()
