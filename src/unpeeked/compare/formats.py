"""How a result file was understood, so that its user can check that."""

import re
from dataclasses import dataclass
from typing import Any

from unpeeked.core.text import listed


@dataclass(frozen=True)
class Format:
    """`columns` names the column of each role, and `better` is higher or lower for each metric."""

    name: str
    columns: dict[str, str]
    better: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        columns = {role: plain_name(name) for role, name in self.columns.items()}
        return {"format": self.name, "columns": columns, "better": self.better}

    def __str__(self) -> str:
        columns = ", ".join(
            name if name == role else f'{role} from "{name}"' for role, name in self.columns.items()
        )
        sentences = [f"Read as {self.name}. Columns used: {columns}."]
        for direction in ("higher", "lower"):
            if metrics := [name for name, own in self.better.items() if own == direction]:
                sentences.append(f"{direction.capitalize()} is better for {listed(metrics)}.")
        return " ".join(sentences)


def plain_name(name: str) -> str:
    """`Wall (s)`, `wallS` and `wall_s` are one name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", words).strip("_").lower()
