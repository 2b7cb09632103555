"""Where the study's own files are, in a checkout or in an installed wheel."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
STUDY = PACKAGE / "_study" if (PACKAGE / "_study").is_dir() else PACKAGE.parents[1]
CONF = STUDY / "conf"


def mirror() -> Path | None:
    """The folder that is tried before any download."""
    folder = os.environ.get("UNPEEKED_MIRROR")
    return Path(folder) if folder else None


def offline() -> bool:
    return os.environ.get("UNPEEKED_OFFLINE", "") not in ("", "0")


def cache_folder() -> Path:
    """Where downloads are kept."""
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("UNPEEKED_CACHE") or Path(home, "unpeeked")).absolute()
