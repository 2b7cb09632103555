"""What a job asked of its language model, and what that cost. docs/records.md has the fields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Said:
    role: str
    text: str


@dataclass(frozen=True)
class Call:
    """`asked` leaves out the `repeated` messages, which an earlier call or reply holds."""

    at_s: float
    seconds: float
    asked: tuple[Said, ...]
    repeated: int
    reply: str
    # The provider's finish_reason, or why there was no reply.
    ending: str
    tokens_in: int
    tokens_out: int
    usd: float
    # The provider reported no usage, so the tokens are the most that it could have billed.
    is_ceiling: bool


@dataclass(frozen=True)
class Chat:
    """The totals are of every call, also where the transcript has reached its limit."""

    cost_usd: float = 0.0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    wait_s: float = 0.0
    # The calls that the gateway did not pass on, and those that failed at the provider.
    refused: int = 0
    provider_faults: int = 0
    transcript: tuple[Call, ...] = ()
