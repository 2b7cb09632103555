"""The provider's key, which only the gateway reads."""

import os

from unpeeked.core.packages import installed_version
from unpeeked.core.secrets import learn_secrets
from unpeeked.referee.gateway.refusals import UnusableModel
from unpeeked.systems.configuration import ModelConfig


def key_for(model: ModelConfig) -> str:
    """Raises if this installation cannot call the model."""
    if not all(map(installed_version, ("openai", "httpx2", "aiohttp"))):
        raise UnusableModel("Calling a model needs unpeeked's [chat] extra. Install it.")
    if not (key := os.environ.get(model.key_env, "").strip()):
        raise UnusableModel(
            f"There is no key for {model.name}. Set {model.key_env}, to any word if the server "
            "asks for none."
        )
    if not (key.isascii() and key.isprintable()):
        raise UnusableModel(f"{model.key_env} holds a letter that no key has. Set it again.")
    learn_secrets({"api_key": key})
    return key
