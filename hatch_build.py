"""Puts conf/ into the wheel for `unpeeked run`, and the whole study for `unpeeked init`."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StudyHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install reads the checkout itself, where records may have been removed.
        if version == "editable":
            return
        included = build_data["force_include"]
        for name in Path(self.root, "src/orcetra_study/files.txt").read_text().split():
            included[name] = f"orcetra_study/_unpeeked_study/{name}"
        # Hatch takes each source once, so the library's copy of conf/ is named file by file.
        conf = Path(self.root, "conf")
        for file in conf.rglob("*.yaml"):
            included[str(file)] = f"unpeeked/_conf/{file.relative_to(conf)}"
