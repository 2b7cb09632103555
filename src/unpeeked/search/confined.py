"""Runs `run=CMD` on a copy of a node. This is inside the sandbox."""

import subprocess
from pathlib import Path

from unpeeked.sandbox.channel import Channel
from unpeeked.search.folders import pack, read_folder, unpack, write_folder


def execute(channel: Channel, words: list[str]) -> None:
    folder = Path("node").absolute()
    write_folder(folder, unpack(channel.start_clock()))
    if code := subprocess.run(words, cwd=folder).returncode:
        raise RuntimeError(f"it exited with code {code}")
    channel.hand_in(pack(read_folder(folder)))
