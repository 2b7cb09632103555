"""Puts the study into the wheel, for `unpeeked run` and `unpeeked init`."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StudyHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install reads the checkout itself, where records may have been removed.
        if version != "editable":
            for name in Path(self.root, "src/unpeeked/study/files.txt").read_text().split():
                build_data["force_include"][name] = f"unpeeked/_study/{name}"
