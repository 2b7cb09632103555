"""When two class labels are the same label."""

import re

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0*")


def label_text(value: object) -> str:
    """One spelling for `1`, `1.0` and `"1"`, and one for `True`, `"TRUE"` and `"true"`."""
    text = str(value).strip()
    if text in ("TRUE", "true", "FALSE", "false"):
        return text.capitalize()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text
