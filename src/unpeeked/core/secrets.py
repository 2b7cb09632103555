"""Keeps keys and passwords out of records, reports and messages."""

import hashlib
import os
import re
from typing import Any, TypeVar

Plain = TypeVar("Plain")

_NAME = re.compile(r"(?i)(api_?key|access_key|private_key|token|secret|passw(or)?d|credentials?)$")
# Anything shorter under such a name is rather a word, as in pad_token="<pad>".
_SHORTEST = 12
_IN_AN_ADDRESS = re.compile(r"(?i)(?<=://)[^/\s:@]+:[^/\s@]+(?=@)|(?<=[?&]api_key=)[^&\s'\"]+")
_HIDDEN = "<secret"
_known: set[str] = set()


def learn_secrets(settings: Any = None) -> None:
    """Notes those of the environment, and those in these nested settings."""
    pending = [dict(os.environ), settings]
    while pending:
        holder = pending.pop()
        if isinstance(holder, list):
            pending += holder
        elif isinstance(holder, dict):
            pending += holder.values()
            _known.update(value for name, value in holder.items() if _is_secret(name, value))


def _is_secret(name: object, value: object) -> bool:
    is_long_text = isinstance(value, str) and len(value) >= _SHORTEST
    is_a_path = str(value).startswith(("/", "~", _HIDDEN))
    return is_long_text and not is_a_path and bool(_NAME.search(str(name)))


def without_secrets(value: Plain) -> Plain:
    """In text, and in lists and dictionaries of it. Another secret gives another stand-in."""
    cleaned: Any = value
    if isinstance(value, dict):
        cleaned = {name: without_secrets(own) for name, own in value.items()}
    elif isinstance(value, list):
        cleaned = [without_secrets(own) for own in value]
    elif type(value) is str:
        for secret in sorted((own for own in _known if own in cleaned), key=len, reverse=True):
            mark = hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:8]
            cleaned = cleaned.replace(secret, f"{_HIDDEN} {mark}>")
        if "://" in cleaned or "api_key=" in cleaned:
            cleaned = _IN_AN_ADDRESS.sub(f"{_HIDDEN}>", cleaned)
    return cleaned
