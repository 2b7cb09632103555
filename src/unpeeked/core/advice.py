"""Takes the advice out of a message, for a reader who cannot follow it, such as a paper's."""

import re

_BETWEEN_CLAUSES = re.compile(r"(?<=[.;]) ")
_ADVICE = re.compile(
    r"(?i)(if (it|they|that) (is|are)|add|check|correct|give|keep|leave|mend|name|remove|restore"
    r"|run|set|use)\b(?! (is|has|was)\b)|--[a-z]|positive="
)


def without_advice(message: str) -> str:
    """The first clause always states a fact, and stays."""
    first, *others = _BETWEEN_CLAUSES.split(message)
    facts = [first, *(clause for clause in others if not _ADVICE.match(clause))]
    text = re.sub(r";(?= [A-Z])", ".", " ".join(facts)).rstrip(".;")
    return f"{text}." if message.endswith(".") else text
