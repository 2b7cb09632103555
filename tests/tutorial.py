"""Follows docs/tutorial.md as a reader would: saves its files and types its commands."""

import re
import subprocess

_FILE = re.compile(r"Save\s+(?:this|it)\s+as\s+`([^`]+)`:\n\n```\w+\n(.*?)```", re.DOTALL)
_COMMAND = re.compile(r"```console\n\$ ([^\n]+)\n(.*?)```", re.DOTALL)


def follow(page, folder, env):
    """Yields each command, the output that the page shows, and the output that it gave."""
    for name, content in _FILE.findall(page):
        (folder / name).write_text(content)
    for command, shown in _COMMAND.findall(page):
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=env | {"TQDM_DISABLE": "1", "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        yield command, shown, done.stdout


def without_times(output):
    """A row of a summary ends in its median time and its count of runs over the budget."""
    return re.sub(r"(?m) +[\d.e-]+ +(\d+)$", r" \1", output).split()
