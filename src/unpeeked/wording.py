"""Small matters of English."""


def several(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
