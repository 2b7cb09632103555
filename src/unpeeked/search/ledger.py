"""The append-only ledger of a search. The search's state is nothing but a replay of it."""

import time
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from unpeeked.core.output import notice
from unpeeked.store.journal import Journal, read_entries

# Format 2 adds a search's `rule`, and a node's `change` and `margin`. Format 3 adds the event
# `withdrawn`. Earlier formats are read as they are.
FORMAT = 3
START = "start"
# Each node has a margin of its own, from its differences from the baseline. Or one holds for all.
PAIRED, FIXED = "paired", "fixed"


@dataclass(frozen=True)
class Node:
    """For a kept node, `dev` and `heldout` are those of its fresh re-measurement."""

    name: str
    parent: str | None
    kept: bool
    reason: str
    fingerprint: str | None = None
    dev: float | None = None
    heldout: float | None = None
    gap: float | None = None
    overfit: bool = False
    lesson: str = ""
    # How it differs from its parent, and the gain on held-out data that it needed.
    change: str | None = None
    margin: float | None = None

    def to_json(self) -> dict[str, Any]:
        later = ("change", "margin")
        return {k: v for k, v in asdict(self).items() if v is not None or k not in later}


@dataclass
class State:
    terms: dict[str, Any] | None = None
    margin: float = 0.0
    # A search that began in format 1 has none, and its margin is fixed.
    rule: str | None = None
    nodes: list[Node] = field(default_factory=list)
    # A call is charged its ceiling before it starts, and its reported cost once it has ended.
    charges: dict[str, float] = field(default_factory=dict)
    unfinished: tuple[str, str] | None = None
    looks: int = 0
    elapsed_s: float = 0.0
    final: dict[str, Any] | None = None
    # Why the operator called the search off.
    stop: str = ""

    @property
    def kept(self) -> list[Node]:
        """The start comes first, and the last one is the baseline and the answer."""
        return [node for node in self.nodes if node.kept]

    @property
    def spent_usd(self) -> Decimal:
        return sum((Decimal(str(usd)) for usd in self.charges.values()), Decimal(0))

    def apply(self, entry: dict[str, Any]) -> None:
        self.elapsed_s = entry["elapsed_s"]
        match entry["event"]:
            case "begin":
                self.terms, self.margin = entry["terms"], entry["margin"]
                self.rule = entry.get("rule")
                self.nodes, self.looks = [Node(**entry["node"])], 1
            case "call":
                self.charges[entry["name"]] = entry["ceiling_usd"]
                self.unfinished = (entry["name"], entry["parent"])
            case "cost":
                self.charges[entry["name"]] = entry["usd"]
            case "look":
                self.looks += 1
            case "node":
                self.nodes.append(Node(**entry["node"]))
                self.unfinished = None
            case "withdrawn":
                self.unfinished = None
            case "stop":
                self.stop = entry["reason"]
            case "final":
                self.final = entry


class Ledger:
    """Each sitting adds a file, so no line is ever written after a torn one."""

    def __init__(self, folder: Path) -> None:
        self.state = State()
        files = sorted(folder.glob("*.jsonl"))
        for file in files:
            for _, entry in read_entries(file, FORMAT, notice):
                self.state.apply(entry)
        self._began = time.monotonic() - self.state.elapsed_s
        self._journal = Journal(folder / f"{len(files) + 1:04}.jsonl", FORMAT)

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self._began

    def write(self, event: str, **fields: Any) -> None:
        plain = {key: v.to_json() if isinstance(v, Node) else v for key, v in fields.items()}
        entry = {"event": event, "elapsed_s": self.elapsed_s, **plain}
        self._journal.append(entry)
        self.state.apply(entry)

    def close(self) -> None:
        self._journal.close()
