"""Runs `run=CMD` on a copy of a node. This is inside the sandbox."""

import subprocess
from pathlib import Path

from unpeeked.referee.sandbox.line import Line
from unpeeked.search.folders import pack, read_folder, unpack, write_folder


def execute(line: Line, words: list[str]) -> None:
    folder = Path("node").absolute()
    write_folder(folder, unpack(line.start_clock()))
    if code := subprocess.run(words, cwd=folder).returncode:
        raise RuntimeError(f"it exited with code {code}")
    line.hand_in(pack(read_folder(folder)))
