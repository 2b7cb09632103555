"""ARFF, through liac-arff, after smoothing the dialects that Weka takes and it does not."""

import re
from pathlib import Path

import arff
import pandas as pd

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.textfile import read_text

_ATTRIBUTE = r"""(?im)^\s*(@attribute)\s+('[^']*'|"[^"]*"|[^\s{]+)\s*"""


def read_arff(file: Path) -> pd.DataFrame:
    """Nominal attributes become categories, in their declared order."""
    parts = re.split(r"(?im)^\s*@data\b.*$", read_text(file), maxsplit=1)
    if len(parts) < 2:
        raise UnpeekedError(f"{file} has no @data line. Check that it is ARFF.")
    head, body = parts
    dates = {match[2].strip("'\"") for match in re.finditer(_ATTRIBUTE + r"date\b", head)}
    head = re.sub(_ATTRIBUTE + r"(?:integer|real|numeric)\b.*$", r"\1 \2 numeric", head)
    head = re.sub(_ATTRIBUTE + r"date\b.*$", r"\1 \2 string", head)
    head = re.sub(_ATTRIBUTE + r"\{", r"\1 \2 {", head)
    rows = [row.strip().rstrip(",") for row in body.split("\n") if row.strip()[:1] not in ("", "%")]
    if not any(re.search("[,'\"{]", row) for row in rows[:100]):
        rows = [",".join(row.split()) for row in rows]
    try:
        parsed = arff.loads("\n".join([head, "@data", *rows]))
    except (arff.ArffException, ValueError) as problem:
        reason = re.sub(r",? (at|in) line -?\d+", "", str(problem)).rstrip(".")
        raise UnpeekedError(f"{file} is not valid ARFF: {reason[:200]}. Repair the file.") from None
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    for name, kind in parsed["attributes"]:
        if isinstance(kind, list):
            frame[name] = pd.Categorical(frame[name], list(dict.fromkeys(kind)))
        elif kind != "STRING":
            frame[name] = frame[name].astype(float)
        elif name in dates:
            stamps = pd.to_datetime(frame[name], errors="coerce", format="ISO8601", utc=True)
            frame[name] = stamps if stamps.count() == frame[name].count() else frame[name]
    return frame
