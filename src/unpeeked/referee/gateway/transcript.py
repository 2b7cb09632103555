"""Keeps what was said, within a limit. An agent sends its whole history with every call."""

from dataclasses import replace

from unpeeked.core.secrets import without_secrets
from unpeeked.referee.gateway.replies import text_of
from unpeeked.referee.gateway.requests import Message
from unpeeked.store.chat import Call, Said

MOST_CHARACTERS, MOST_CALLS = 1_000_000, 2000
_CUT = "[The transcript has reached its limit.]"


class Transcript:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self._seen: set[Said] = set()
        self._characters = 0

    def add(self, call: Call, messages: list[Message]) -> None:
        """`call` comes without its messages."""
        if len(self.calls) >= MOST_CALLS:
            return
        new = [said for said in map(_said, messages) if said not in self._seen]
        asked = []
        for said in new:
            if self._characters < MOST_CHARACTERS:
                asked.append(self._kept(said))
        reply = self._kept(Said("assistant", call.reply)).text
        repeated = len(messages) - len(new)
        self.calls.append(replace(call, asked=tuple(asked), repeated=repeated, reply=reply))

    def _kept(self, said: Said) -> Said:
        text, room = without_secrets(said.text), max(0, MOST_CHARACTERS - self._characters)
        self._characters += len(said.role) + len(text) + 1
        if len(text) > room:
            return Said(said.role, text[:room] + _CUT)
        self._seen.add(said)
        return Said(said.role, text.encode(errors="replace").decode())


def _said(message: Message) -> Said:
    plain = message.model_dump()
    return Said(message.role, text_of(plain["content"], plain["tool_calls"]))
