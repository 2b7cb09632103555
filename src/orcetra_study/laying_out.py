"""What `unpeeked init DIR` does."""

import shutil
from pathlib import Path

import unpeeked
from unpeeked import study

_PACKAGE = Path(__file__).resolve().parent
_BUNDLE = _PACKAGE / "_unpeeked_study"
# hatch_build.py puts the same files into the wheel, as that bundle.
STUDY_FILES = (_PACKAGE / "files.txt").read_text().split()


def lay_out(folder: Path) -> None:
    study.lay_out(folder, _copy_study)


def _copy_study(folder: Path) -> None:
    top = _BUNDLE if _BUNDLE.is_dir() else _PACKAGE.parents[1]
    sources = {name: top / name for name in STUDY_FILES}
    # The code comes too: the stages run it, and DVC watches it for changes.
    sources["src/unpeeked"] = Path(unpeeked.__file__).parent
    sources["src/orcetra_study"] = _PACKAGE
    leftovers = shutil.ignore_patterns("__pycache__", _BUNDLE.name, "_conf", ".spare", ".lock")
    for name, source in sources.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, ignore=leftovers)
        else:
            shutil.copyfile(source, target)
