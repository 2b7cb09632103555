"""What `unpeeked gate` prints."""

import json
import math
from collections.abc import Sequence
from typing import Any

from unpeeked.compare.formats import Format
from unpeeked.compare.gate import Gate
from unpeeked.compare.row_gate import RowDifference
from unpeeked.core.text import number, paragraph, text_table

_HEAD = ("data set", "its error", "reference's", "difference", "scale-free", "failed or late")


def gate_summary(gate: Gate, system: str, reference: str, formats: Sequence[Format]) -> str:
    rows = [
        (
            row.Index,
            number(row.system_error),
            number(row.reference_error),
            number(row.difference),
            number(row.scale_free),
            f"{row.system_failures} and {row.reference_failures}",
        )
        for row in gate.datasets.itertuples()
    ]
    lines = [*(paragraph(own) for own in formats), "", text_table(_HEAD, rows), ""]
    lines += [paragraph(f"note: {note}") for note in gate.notes]
    score = gate.score
    if math.isfinite(score.value):
        lines.append(
            paragraph(
                f"{system} minus {reference}: {score.value:+.4f} (95% interval {score.low:+.4f} to "
                f"{score.high:+.4f}) on {len(gate.datasets)} data sets."
            )
        )
    lines.append(paragraph(f"{'PASS' if gate.passed else 'FAIL'}: {gate.reason}"))
    return "\n".join(lines)


def gate_json(gate: Gate, formats: Sequence[Format]) -> dict[str, Any]:
    figures = gate.score.named("score") | {"p": gate.p}
    return {
        "passed": bool(gate.passed),
        "reason": gate.reason,
        "rule": str(gate.rule),
        "margin": gate.margin,
        **{name: value if math.isfinite(value) else None for name, value in figures.items()},
        "datasets": json.loads(gate.datasets.to_json(orient="index", double_precision=15)),
        "notes": gate.notes,
        "formats": [own.to_json() for own in formats],
    }


def row_gate_summary(found: RowDifference, margin: float, notes: Sequence[str]) -> str:
    word = "PASS" if found.clears(margin) else "FAIL"
    lines = [*(f"note: {note}" for note in notes), f"{word}: {found.ruling(margin)}"]
    return "\n".join(map(paragraph, lines))


def row_gate_json(
    found: RowDifference, margin: float, notes: Sequence[str], formats: Sequence[Format]
) -> dict[str, Any]:
    figures = found.estimate.named("score")
    return {
        "passed": found.clears(margin),
        "reason": found.ruling(margin),
        "rule": "rows",
        "margin": margin,
        **{name: value if math.isfinite(value) else None for name, value in figures.items()},
        "dataset": found.dataset,
        "metric": found.metric,
        "method": found.method,
        "notes": list(notes),
        "formats": [own.to_json() for own in formats],
    }
