"""Drafts a file through any OpenAI-compatible chat endpoint, with the official client.

The client reads OPENAI_API_KEY and OPENAI_BASE_URL. The cost comes from the reported tokens. Where
a request may have been billed but reported none, no cost is printed and the ceiling is charged.
"""

import argparse
import os
import re
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

_INSTRUCTIONS = """You improve one file of a machine-learning pipeline. Make one change that should
{aim} its score on unseen rows. Keep its interface. It runs without a network. Do not repeat a
change that was killed. Reply with the whole new file in one fenced code block."""
_LESSON_CHARACTERS, _FRAMING_TOKENS, _FEWEST_TOKENS = 12_000, 32, 64


def main() -> None:
    options = _options()
    try:
        import openai
    except ImportError:
        _give_up("the chat operator needs the openai package: install unpeeked's [chat] extra", 0)
    if not options.file.is_file():
        _give_up(f"the node has no {options.file}: name the file to edit with --file", 0)
    aim = {"min": "lower", "max": "raise"}.get(os.environ.get("UNPEEKED_DIRECTION", ""), "improve")
    instructions = _INSTRUCTIONS.format(aim=aim)
    request = (
        f"Task: {os.environ.get('UNPEEKED_TASK', 'see the file')}\n\n"
        f"{options.file}:\n```\n{options.file.read_text(encoding='utf-8')}\n```\n\n"
        f"Killed so far:\n{sys.stdin.read()[-_LESSON_CHARACTERS:] or 'nothing'}"
    )
    most_tokens = _affordable(options, len((instructions + request).encode()) + _FRAMING_TOKENS)
    limit = {"max_tokens" if options.legacy_max_tokens else "max_completion_tokens": most_tokens}
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": request}]
    try:
        client = openai.OpenAI(timeout=options.timeout, max_retries=0)
        reply = _ask(client, options, {"model": options.model, "messages": messages, **limit})
    except openai.APIStatusError as problem:
        reason = f"the endpoint answered {problem.status_code}: {_providers_words(problem.body)}"
        if "max_completion_tokens" in reason and not options.legacy_max_tokens:
            reason += ". Add --legacy-max-tokens"
        _give_up(reason, 0 if problem.status_code < 500 else None)
    except openai.APITimeoutError:
        _give_up("the endpoint timed out", None)
    except openai.APIError as problem:
        _give_up(f"the endpoint failed: {problem}", None)
    except openai.OpenAIError:
        _give_up("there is no key: set OPENAI_API_KEY", 0)

    usage, choices = getattr(reply, "usage", None), getattr(reply, "choices", None)
    usd = None
    if (tokens := _billed_tokens(usage)) is not None:
        usd = (tokens[0] * options.usd_in + tokens[1] * options.usd_out) / 1e6
        if tokens[1] > most_tokens:
            _stop_the_search(options, tokens[1], most_tokens, usd)
    text = (choices[0].message.content if choices else None) or ""
    blocks = re.findall(r"^```[^\n]*\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    if not blocks or not max(blocks, key=len).strip():
        _give_up("the draft is empty or has no complete code block", usd)
    options.file.write_text(max(blocks, key=len), encoding="utf-8")
    _report(usd)


def _billed_tokens(usage: Any) -> tuple[int, int] | None:
    """Of the prompt and of the reply. Some providers count reasoning only in the total."""
    if not usage or usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    reply = usage.completion_tokens
    reasoning = getattr(usage.completion_tokens_details, "reasoning_tokens", None) or 0
    if usage.total_tokens is None and reasoning > reply:
        reply += reasoning
    return usage.prompt_tokens, max(reply, (usage.total_tokens or 0) - usage.prompt_tokens)


def _stop_the_search(options: argparse.Namespace, used: int, cap: int, usd: float) -> NoReturn:
    """The next reply could cost anything."""
    fix = "Leave out" if options.legacy_max_tokens else "Add"
    print("STOP=1")
    _give_up(
        f"the provider ignored the cap of {cap} reply tokens and billed {used}. {fix} "
        "--legacy-max-tokens, which decides whether the cap is sent as max_tokens",
        usd,
    )


def _providers_words(body: object) -> str:
    """They reach the ledger and later prompts, so the key must not be among them."""
    words = str(body.get("message", body) if isinstance(body, dict) else body)
    key = os.environ.get("OPENAI_API_KEY")
    return " ".join((words.replace(key, "<key>") if key else words).split())[:200].rstrip(".")


def _ask(client: Any, options: argparse.Namespace, request: dict[str, Any]) -> Any:
    """Only a rate limit is tried again. The client's own retries could bill a time-out twice."""
    import openai

    for attempt in range(options.retries):
        try:
            return client.chat.completions.create(**request)
        except openai.RateLimitError as problem:
            asked = problem.response.headers.get("retry-after", "")
            time.sleep(min(float(asked) if asked.isdecimal() else 2**attempt, 60))
    return client.chat.completions.create(**request)


def _affordable(options: argparse.Namespace, most_prompt_tokens: int) -> int:
    """The longest reply that keeps the call under its ceiling. A token is a byte or more."""
    left = (
        1e6 * float(os.environ.get("UNPEEKED_MAX_CALL_USD", "inf"))
        - most_prompt_tokens * options.usd_in
    )
    tokens = min(
        options.max_tokens, left / options.usd_out if options.usd_out else options.max_tokens
    )
    if left < 0 or tokens < _FEWEST_TOKENS:
        _give_up("the prompt alone could pass max_call_usd: raise it", 0)
    return int(tokens)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="chat", description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--usd-in", type=float, required=True, help="for a million prompt tokens")
    parser.add_argument("--usd-out", type=float, required=True, help="for a million reply tokens")
    parser.add_argument("--file", type=Path, default=Path("pipeline.py"))
    parser.add_argument("--max-tokens", type=int, default=4096)
    parser.add_argument(
        "--legacy-max-tokens", action="store_true", help="send the cap as max_tokens"
    )
    parser.add_argument("--timeout", type=float, default=120)
    parser.add_argument("--retries", type=int, default=3, help="after a rate limit")
    try:
        return parser.parse_args()
    except SystemExit:
        _report(0)
        raise


def _report(usd: float | None) -> None:
    if usd is not None:
        print(f"COST={usd:.10g}")


def _give_up(reason: str, usd: float | None) -> NoReturn:
    _report(usd)
    sys.exit(reason)


if __name__ == "__main__":
    main()
