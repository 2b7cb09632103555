"""Numbers as people write them: with either decimal mark, thousands marks, currencies and so on."""

import re

import pandas as pd

_PLAIN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[iI]nf(?:inity)?)"
_PATTERNS = {
    ".": rf"(?:{_PLAIN}|[+-]?[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d*)?)",
    ",": "(?:" + _PLAIN.replace(r"\.", ",") + r"|[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?)",
}
CURRENCIES = "$€£¥"


def fit(bare: pd.Series, mark: str) -> pd.Series:
    """Which values are numbers if `mark` is the decimal mark."""
    return bare.str.fullmatch(_PATTERNS[mark])


def as_floats(bare: pd.Series, mark: str) -> pd.Series:
    thousands = "," if mark == "." else "."
    plain = bare.str.replace(thousands, "", regex=False).str.replace(",", ".", regex=False)
    return pd.Series(plain.to_numpy(dtype=object).astype(float), bare.index)


def bare_numbers(values: pd.Series) -> pd.Series:
    """Without currency and per cent signs and spaced thousands, and with a plain minus."""
    if values.str.fullmatch(r"[-+0-9.,eE]*").all():
        if not values.str.endswith("-").any():
            return values
    elif not values.head(1000).str.normalize("NFKC").str.contains("[0-9]").any():
        return values
    # The normal form has plain digits for wide ones, but also 102 for 10².
    is_raised = values.str.contains("[⁰¹²³⁴-⁹₀-₉]")
    values = values.str.normalize("NFKC").mask(is_raised, values).str.replace("\N{MINUS SIGN}", "-")
    # Accountants write (12.50) or 12.50- for a loss, but (1) and 1- are rather grades or notes.
    are_amounts = values.str.contains(rf"[.,{CURRENCIES}]|\d{{3}}").any()
    values = values.str.replace(r"^([-(]?)[$€£¥] ?| ?[$€£¥%]$", r"\1", regex=True)
    if are_amounts:
        values = values.str.replace(r"^\((.+)\)$|^([0-9.,]+)-$", r"-\1\2", regex=True)
    grouped = values.str.fullmatch(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?")  # noqa: RUF001
    return values.mask(grouped, values.str.replace("[ '’]", "", regex=True))  # noqa: RUF001


def have_a_unit(words: pd.Series) -> bool:
    """Many different numbers, each with the same unit after it."""
    matches = [re.fullmatch(r"-?[\d.,]+ ?([^\d\s.,]{1,8})", word) for word in words.head(50)]
    return len(matches) > 20 and all(matches) and len({m[1] for m in matches if m}) == 1
