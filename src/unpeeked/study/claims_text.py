"""paper/claims.json, for the terminal."""

from typing import Any

from unpeeked.core.text import number, span, text_table

Claim = dict[str, Any]


def claims_text(claims: list[Claim]) -> str:
    columns = {
        "claim": [claim["id"] for claim in claims],
        "claimed": [number(claim["claimed"]) for claim in claims],
        "measured": [number(claim["measured"]) for claim in claims],
        "interval": [span(claim["low"], claim["high"]) for claim in claims],
        "verdict": [claim["verdict"] for claim in claims],
    }
    notes = [
        f"{claim['verdict']}: {claim['reason']}"
        for claim in claims
        if claim["verdict"] in ("unchecked", "inconclusive")
    ]
    if any(claim.get("robust") is not None for claim in claims):
        words = {True: "yes", False: "no", None: "-"}
        columns["robust"] = [words[claim.get("robust")] for claim in claims]
        columns["turns on"] = [", ".join(claim.get("turns_on", [])) or "-" for claim in claims]
        notes.append(
            "robust: the verdict is the same under each post hoc analysis that these records allow"
        )
    table = text_table(list(columns), list(zip(*columns.values(), strict=True)))
    return "\n".join(["", table, "", *dict.fromkeys(notes)])
