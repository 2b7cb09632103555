"""The answer to one condition of a fair comparison."""

from dataclasses import dataclass
from enum import StrEnum


class Answer(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    CANNOT_TELL = "cannot tell"


@dataclass(frozen=True)
class Finding:
    answer: Answer
    reason: str = ""
    # With a fix, no ruling can be made until it is applied.
    fix: str = ""
    # What the results say nothing of, as those of most other tools do.
    unstated: str = ""


def yes(reason: str = "") -> Finding:
    return Finding(Answer.PASS, reason)


def no(reason: str, fix: str = "") -> Finding:
    return Finding(Answer.FAIL, reason, fix)


def cannot_tell(reason: str, fix: str = "") -> Finding:
    return Finding(Answer.CANNOT_TELL, reason, fix)


def unstated(what: str) -> Finding:
    return Finding(Answer.CANNOT_TELL, unstated=what)
