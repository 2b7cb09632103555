"""Reads a provider's reply, whole or in chunks."""

import json
from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError

from unpeeked.referee.gateway.purse import Tokens
from unpeeked.referee.gateway.refusals import CutOff

# The rest can tell what the provider has cached, and so what an earlier job sent.
_PASSED_ON = ("id", "object", "created", "model", "choices", "system_fingerprint")


class _Details(BaseModel):
    reasoning_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    completion_tokens_details: _Details | None = None

    def billed(self) -> Tokens | None:
        """Some providers count reasoning only in the total. No prompt has 0 tokens."""
        if not self.prompt_tokens or self.completion_tokens is None:
            return None
        reply = self.completion_tokens
        reasoning = (self.completion_tokens_details or _Details()).reasoning_tokens or 0
        if self.total_tokens is None and reasoning > reply:
            reply += reasoning
        return Tokens(self.prompt_tokens, max(reply, (self.total_tokens or 0) - self.prompt_tokens))


class _Words(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    tool_calls: list[dict[str, Any]] | None = None


class _Choice(BaseModel):
    index: int = 0
    message: _Words | None = None
    delta: _Words | None = None
    finish_reason: str | None = None


class _Part(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class Reply:
    """Gathers the text of each choice, and the usage."""

    def __init__(self) -> None:
        self.finish_reason = ""
        self.billed: Tokens | None = None
        self._pieces: dict[int, list[str]] = {}

    @property
    def text(self) -> str:
        return "\n\n".join("".join(pieces) for _, pieces in sorted(self._pieces.items()))

    def add(self, part: Any) -> dict[str, Any]:
        """Returns what the caller may see of it."""
        try:
            read = _Part.model_validate(part)
        except ValidationError:
            raise CutOff("the provider's reply is no chat completion") from None
        for choice in read.choices or []:
            words = choice.message or choice.delta or _Words()
            pieces = self._pieces.setdefault(choice.index, [])
            pieces.append(text_of(words.content, words.tool_calls))
            self.finish_reason = choice.finish_reason or self.finish_reason
        shown = {name: part[name] for name in _PASSED_ON if name in part}
        if read.usage:
            self.billed = read.usage.billed()
            shown["usage"] = read.usage.model_dump(exclude_none=True)
        return shown


def text_of(content: str | list[Any] | None, tool_calls: list[Any] | None) -> str:
    """The pieces of a stream add up to the text of the whole message."""
    if isinstance(content, list):
        content = "".join(str(own.get("text", "")) for own in content if own.get("type") == "text")
    return (content or "") + "".join(map(_tool_call_text, tool_calls or []))


def _tool_call_text(call: dict[str, Any]) -> str:
    function = call.get("function")
    if not isinstance(function, dict):
        return json.dumps(call)
    name = f"\n[calls {function['name']}] " if function.get("name") else ""
    return f"{name}{function.get('arguments') or ''}"
