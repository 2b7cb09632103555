"""What a user may say about how to read a file, and the limits on a file's size."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from unpeeked.core.errors import UnpeekedError

MOST_BYTES = 1 << 30
MOST_CELLS = 100_000_000
DECIMAL_MARKS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class FileOptions:
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    # `audit` takes these as `--encoding NAME`, and `run` as `encoding=NAME`.
    on_command_line: bool = False

    def as_typed(self, option: str, value: str) -> str:
        """How the user would give this option, for a message."""
        if self.on_command_line:
            return f"--{option} {shlex.quote(value)}"
        return shlex.quote(f"{option}={value}")


def column_override(key: str, column: object) -> str:
    """An override such as +drop=NAME, to paste into a shell. It adds to what the key has."""
    name = str(column)
    if name != name.strip() or any(mark in name for mark in ",'\"[\\") or "${" in name:
        escaped = name.replace('"', '\\"').replace("${", "\\${")
        name = f'["{escaped}"]'
    return shlex.quote(f"+{key}={name}")


def check_size(file: Path) -> None:
    if not file.is_file():
        what = "is a folder" if file.is_dir() else "does not exist"
        raise UnpeekedError(f"{file} {what}. Give the path of a file.")
    check_bytes(file.stat().st_size, file)


def check_bytes(count: int, file: Path) -> None:
    if count > MOST_BYTES:
        raise UnpeekedError(
            f"{file} is over the limit of {MOST_BYTES >> 30} GB. Use a sample of it."
        )


def check_cells(count: int, name: str) -> None:
    if count > MOST_CELLS:
        raise UnpeekedError(
            f"{name} has more cells than the limit of {MOST_CELLS:,}. Use a sample of it."
        )
