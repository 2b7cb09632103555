"""Whether a job has a score, and if not, why. docs/records.md defines each status."""

from enum import StrEnum

HEALTHY_ENDINGS = ("finished", "stopped")


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    CRASHED = "crashed"
    OUT_OF_MEMORY = "out_of_memory"
    TIMEOUT = "timeout"
    NO_HAND_IN = "no_hand_in"
    IMPORT_ERROR = "import_error"
    IMPORT_TIMEOUT = "import_timeout"
    WRONG_LENGTH = "wrong_length"
    NOT_FINITE = "not_finite"
    UNKNOWN_LABELS = "unknown_labels"
    NO_PROBABILITIES = "no_probabilities"
    BAD_PROBABILITIES = "bad_probabilities"
    OVERSIZED = "oversized"
    GARBLED = "garbled"


# The system could not be loaded, and never saw its task.
SET_UP_FAULTS = (Status.IMPORT_ERROR, Status.IMPORT_TIMEOUT)
