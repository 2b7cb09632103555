"""The user's own commands: the operator and the graders. No shell ever sees them."""

import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from unpeeked.core.errors import UnpeekedError
from unpeeked.search.folders import Killed

_SHIPPED = ("mutate", "chat")


@dataclass(frozen=True)
class Reply:
    """`code` is None after a time-out."""

    code: int | None
    output: str
    last_error: str

    def values(self, name: str) -> list[float]:
        """Of each `NAME=<n>` line. One that is no number counts as NaN."""
        found = []
        for text in re.findall(rf"(?<![\w.]){name}=(\S*)", self.output):
            try:
                found.append(float(text))
            except ValueError:
                found.append(math.nan)
        return found

    def require_success(self, who: str) -> None:
        if self.code is None:
            raise Killed(f"{who} ran out of time")
        if self.code:
            raise Killed(
                f"{who} exited with code {self.code}"
                + (f": {self.last_error}" if self.last_error else "")
            )


def words_of(key: str, command: str, inside: Path | None = None) -> list[str]:
    """A word that names a file here becomes absolute, unless the folder `inside` has it too."""
    try:
        words = shlex.split(command)
    except ValueError as problem:
        raise UnpeekedError(
            f"{key}= cannot be split into words: {problem}. Close its quotes."
        ) from None
    if not words:
        raise UnpeekedError(f"{key}= is empty. Give a command.")
    if key == "operator" and words[0] in _SHIPPED:
        return [sys.executable, "-P", "-m", f"unpeeked.search.operators.{words[0]}", *words[1:]]

    def own(word: str) -> bool:
        return inside is not None and not os.path.isabs(word) and os.path.exists(inside / word)

    words = [os.path.abspath(w) if os.path.isfile(w) and not own(w) else w for w in words]
    if not own(words[0]) and not shutil.which(words[0]):
        raise UnpeekedError(
            f'{key}= cannot run: "{words[0]}" is not an executable program. Check its path, or put '
            "its interpreter in front."
        )
    return words


def call(
    words: list[str],
    limit_s: float,
    cwd: Path | None = None,
    text: str = "",
    env: Mapping[str, str] | None = None,
) -> Reply:
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as errors,
    ):
        given.write(text.encode(errors="replace"))
        given.seek(0)
        try:
            process = subprocess.Popen(
                words,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=given,
                stdout=out,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as problem:
            return Reply(126, "", f"{words[0]}: {problem.strerror}")
        code = None
        try:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(limit_s)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        out.seek(0)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 2000))
        said = errors.read().decode(errors="replace").strip().splitlines()
        return Reply(code, out.read().decode(errors="replace"), said[-1][:500] if said else "")


def score_in(reply: Reply, who: str) -> float:
    reply.require_success(who)
    scores = reply.values("SCORE")
    if len(scores) != 1:
        raise Killed(f"{who} printed {len(scores) or 'no'} SCORE= lines, and exactly one counts")
    if not math.isfinite(scores[0]):
        raise Killed(f"{who} printed a score that is not a finite number")
    return scores[0]
