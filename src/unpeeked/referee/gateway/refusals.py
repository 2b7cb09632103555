"""The ways in which a call can go wrong."""

from unpeeked.core.errors import UnpeekedError


class ApiError(Exception):
    """The caller gets it as an ordinary error of the API, and may go on."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"message": str(self), "type": self.code, "code": self.code}}


class CutOff(ApiError):
    """The provider may have billed the call, although no whole reply came."""

    def __init__(self, why: str) -> None:
        super().__init__(502, "cut_off", f"The call was cut off, since {why}.")


class UnusableModel(UnpeekedError):
    """A fault of the set-up, which must stop the work and is no result."""


class BrokenWall(UnusableModel):
    """The provider billed more than a call could cost, so the next one could cost anything."""
