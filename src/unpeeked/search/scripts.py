"""A search whose operator and graders are the user's own commands."""

import math
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from unpeeked.core.errors import UnpeekedError
from unpeeked.referee.job import Rules
from unpeeked.referee.referee import Referee
from unpeeked.sandbox.cores import Share
from unpeeked.sandbox.messages import Ending, JobSpec, Outcome, SandboxSpec
from unpeeked.search import commands
from unpeeked.search.engine import Draft, Operator
from unpeeked.search.folders import (
    MOST_BYTES,
    Files,
    Killed,
    pack,
    read_folder,
    unpack,
    write_folder,
)
from unpeeked.search.settings import Settings


def command_operator(settings: Settings, about: Mapping[str, str]) -> Operator:
    words = commands.words_of(
        "operator", settings.operator, Path(settings.start) if settings.start else None
    )

    def draft(parent: Files, lessons: str, number: int) -> Draft:
        variables = {
            "NODE": number,
            "SEED": settings.seed,
            "MAX_CALL_USD": settings.max_call_usd,
            **about,
        }
        env = {f"UNPEEKED_{name}": str(value) for name, value in variables.items()}
        # Away from out=, so that an agent that looks round its folder does not meet the ledger.
        with tempfile.TemporaryDirectory(prefix="unpeeked-draft-") as scratch:
            write_folder(folder := Path(scratch, "node"), parent)
            reply = commands.call(words, settings.max_call_s, folder, lessons, env)
            costs = reply.values("COST")
            usd = costs[0] if len(costs) == 1 and 0 <= costs[0] < math.inf else None
            try:
                reply.require_success("the operator")
                return Draft(read_folder(folder), usd)
            except (Killed, OSError) as reason:
                return Draft(
                    None,
                    usd,
                    str(reason),
                    stop=bool(reply.values("STOP")),
                    halt=bool(reply.values("HALT")),
                )

    return draft


def grader_files(settings: Settings) -> list[str]:
    """The files and folders that the graders' commands name, less any interpreter."""
    words = [
        word
        for key in ("dev", "heldout")
        for word in commands.words_of(key, getattr(settings, key))
    ]
    named = (word.partition("=")[2] if word.startswith("-") else word for word in words)
    found = [os.path.realpath(path) for path in named if os.path.exists(path) and not _binary(path)]
    start = Path(settings.start).resolve()
    if inside := [path for path in found if Path(path).is_relative_to(start)]:
        raise UnpeekedError(
            f"{inside[0]} is inside start=, where every candidate could read it. Move it out."
        )
    return found


def _binary(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


class ScriptArena:
    def __init__(self, settings: Settings, referee: Referee, rules: Rules, share: Share) -> None:
        self.settings, self.referee, self.rules, self.share = settings, referee, rules, share
        self.higher_is_better = settings.direction == "max"
        self.graders = {
            key: commands.words_of(key, getattr(settings, key)) for key in ("dev", "heldout")
        }
        self.run = (
            commands.words_of("run", settings.run, Path(settings.start)) if settings.run else []
        )

    def execute(self, files: Files, folder: Path, attempt: int) -> None:
        if self.run:
            rules = self.rules
            named = [word for word in self.run if os.path.isabs(word) and os.path.isfile(word)]
            sandbox_spec = SandboxSpec(
                rules.guards,
                len(self.share.cores),
                ("unpeeked.search.confined",),
                (*rules.expose, *named),
            )
            spec = JobSpec(
                entry="unpeeked.search.confined:execute",
                argument=self.run,
                cpus=self.share.cpus,
                limit_s=self.settings.max_run_s,
                import_limit_s=rules.import_limit_s,
                memory_mb=rules.memory_mb,
                max_processes=rules.max_processes,
                max_hand_in_bytes=MOST_BYTES + (16 << 20),
            )
            outcome = self.referee.confine(sandbox_spec, spec, pack(files))
            if outcome.ending is not Ending.FINISHED or not outcome.hand_ins:
                raise Killed(f"its run failed: {_why(outcome)}")
            files = unpack(outcome.hand_ins[-1].body)
        try:
            write_folder(folder, files)
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise Killed("it sent back a file and a folder of one name") from None

    def grade(self, split: str, folder: Path) -> float:
        reply = commands.call([*self.graders[split], str(folder)], self.settings.max_run_s)
        return commands.score_in(reply, f"the {split} grader")

    def margin(self, start: Path) -> float:
        raise UnpeekedError("Script graders need margin=. Set it before the search starts.")

    def paired_margin(self, node: Path, baseline: Path) -> float:
        return self.margin(baseline)


def _why(outcome: Outcome) -> str:
    if outcome.ending is Ending.STOPPED:
        return "it took longer than max_run_s"
    # The last traceback in the log is our own, about the exit code.
    own_words = outcome.log.rpartition("Traceback (most recent call last)")[0].strip().splitlines()
    message = outcome.message.partition(": ")[2] or outcome.message or str(outcome.ending)
    return message + (f" ({own_words[-1][:300]})" if own_words else "")
