"""Typesets the paper. Every result reaches Typst as JSON data, never as markup."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from unpeeked.core.errors import UnpeekedError


def typeset(source: Path, findings: Mapping[str, pd.DataFrame], **extras: Any) -> bytes:
    try:
        import typst
    except ImportError:
        raise UnpeekedError("The paper needs typst. Install unpeeked's [study] extra.") from None
    # Round-tripping through pandas would cut a tiny p-value to 0.
    tables = {
        name: table.astype(object).where(table.notna(), None).to_dict("records")
        for name, table in findings.items()
    }
    data = json.dumps({"findings": tables, **extras}, allow_nan=False)
    try:
        pdf = typst.compile(str(source), sys_inputs={"data": data}, ignore_system_fonts=True)
    except typst.TypstError as problem:
        place = " ".join(str(getattr(problem, "diagnostic", "") or problem).split())[:400]
        raise UnpeekedError(f"{source} does not compile: {place}. Fix the source.") from None
    return bytes(pdf)
