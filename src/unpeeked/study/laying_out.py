"""Lays out a study in a new folder, as a git repository."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.output import notice
from unpeeked.core.packages import installed_version

_TEMPLATE = Path(__file__).parent / "template"
FIRST_COMMIT = Path(__file__).parent / "first_commit.sh"
# In the template, these keep git and DVC from acting on their own files.
_DOT, _INERT = "dot_", ".inert"


def lay_out(folder: Path, write_files: Callable[[Path], None]) -> None:
    """`write_files` fills the folder. `dvc exp run` then needs a repository with a commit."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UnpeekedError(f"{folder} exists and is not empty. Name a new or empty folder.")
    if not shutil.which("git"):
        raise UnpeekedError("DVC needs git, which is not installed. Install it first.")
    try:
        write_files(folder)
    except OSError as problem:
        raise UnpeekedError(
            f"Cannot write to {folder}: {problem.strerror or problem}. Name another folder."
        ) from None
    done = subprocess.run(["sh", FIRST_COMMIT], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise UnpeekedError(
            f"The study is in {folder}, but git could not commit it: {done.stderr.strip()[-300:]} "
            "Commit it yourself."
        )


def lay_out_own_study(folder: Path) -> None:
    lay_out(folder, _write_own_study)
    if not installed_version("dvc") or not installed_version("typst"):
        notice("The study needs DVC and Typst. Install unpeeked with its [study] extra.")


def _write_own_study(folder: Path) -> None:
    from sklearn.datasets import load_wine

    for file in _TEMPLATE.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            name = str(file.relative_to(_TEMPLATE))
            target = folder / name.replace(_DOT, ".").removesuffix(_INERT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    (folder / "tables").mkdir()
    wine = load_wine(as_frame=True).frame.rename(columns={"target": "grape"})
    wine["grape"] = wine.grape.map(dict(enumerate("ABC")))
    wine.to_csv(folder / "tables/wine.csv", index=False)
    (folder / ".python-version").write_text(f"{sys.version_info.major}.{sys.version_info.minor}\n")
    lines = [_where_unpeeked_is(folder), *_pinned_dependencies()]
    (folder / "requirements.txt").write_text("\n".join(lines) + "\n")


def _where_unpeeked_is(folder: Path) -> str:
    """Never its bare name, which on a package index could be a stranger's."""
    origin = json.loads(metadata.distribution("unpeeked").read_text("direct_url.json") or "{}")
    url = urlparse(origin.get("url", ""))
    if "vcs_info" in origin:
        return f"unpeeked[study] @ git+{url.geturl()}@{origin['vcs_info']['commit_id']}"
    local = Path(url2pathname(url.path))
    if url.scheme == "file" and local.suffix == ".whl" and local.is_file():
        (folder / "wheels").mkdir()
        shutil.copyfile(local, folder / "wheels" / local.name)
        return f"./wheels/{local.name}[study]"
    if url.scheme.startswith("http"):
        return f"unpeeked[study] @ {url.geturl()}"
    notice(
        "Before you use the GitHub workflow, put the address of unpeeked's repository in the "
        "first line of requirements.txt."
    )
    return "unpeeked[study] @ git+ADDRESS"


def _pinned_dependencies() -> list[str]:
    """As they are installed here. With other versions, stored records would not count."""
    pins, seen, waiting = set(), set(), [("unpeeked", "study")]
    while waiting:
        name, extra = waiting.pop()
        seen.add((name, extra))
        for needed in map(Requirement, metadata.requires(name) or ()):
            applies = needed.marker is None or needed.marker.evaluate({"extra": extra})
            if applies and (version := installed_version(needed.name)):
                own = canonicalize_name(needed.name)
                pins.add(f"{own}=={version}")
                waiting += {(own, option) for option in ("", *needed.extras)} - seen
    return sorted(pins)
