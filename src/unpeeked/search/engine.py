"""The rules of the search. docs/search.md numbers them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from unpeeked.core.errors import UnpeekedError
from unpeeked.search.folders import Files, Killed, changes, fingerprint, read_folder, write_folder
from unpeeked.search.ledger import FIXED, PAIRED, START, Ledger, Node
from unpeeked.search.policies import POLICIES
from unpeeked.search.settings import Settings

# A gap this many margins wider than the start's is flagged as overfit.
OVERFIT_MARGINS = 2
_NOT_CONFIRMED = "it won on dev, but held-out data did not confirm it"
_WITHIN_THE_MARGIN = "on held-out data it was better, but by less than the margin"


class Arena(Protocol):
    """Where candidates run and are graded. Both calls raise Killed."""

    @property
    def higher_is_better(self) -> bool: ...

    def execute(self, files: Files, folder: Path, attempt: int) -> None:
        """Runs a candidate afresh, leaving in `folder` what the graders read."""

    def grade(self, split: str, folder: Path) -> float: ...

    def margin(self, start: Path) -> float:
        """The gain that luck could give a node whose errors are independent of the start's."""

    def paired_margin(self, node: Path, baseline: Path) -> float:
        """The gain that luck could give this node, from where it differs from the baseline."""


@dataclass(frozen=True)
class Draft:
    """`files` is None where the operator failed, and `usd` where it reported no cost."""

    files: Files | None
    usd: float | None
    failure: str = ""
    # The operator has found that its calls have no ceiling.
    stop: bool = False
    # The operator cannot work as it is set up, so this was no attempt at a node.
    halt: bool = False


Operator = Callable[[Files, str, int], Draft]
"""Given the parent's files, the lessons and the node's number."""


class Engine:
    def __init__(
        self, settings: Settings, arena: Arena, operator: Operator, ledger: Ledger
    ) -> None:
        self.settings, self.arena, self.operator, self.ledger = settings, arena, operator, ledger
        self.state, self.out = ledger.state, Path(settings.out).absolute()
        self.sign = 1 if arena.higher_is_better else -1

    def begin(self, start: Files, terms: dict[str, Any]) -> None:
        """Measures the start, which tries both graders before any money is spent."""
        write_folder(self.folder(START), start)
        try:
            dev = self._run_and_grade(START, start, 0)
            heldout = self._grade("heldout", START, 0)
        except Killed as reason:
            raise UnpeekedError(
                f"The start cannot be scored: {reason}. Fix that and run again."
            ) from None
        node = Node(
            name=START,
            parent=None,
            kept=True,
            reason="the start",
            fingerprint=fingerprint(start),
            dev=dev,
            heldout=heldout,
            gap=self.sign * (dev - heldout),
        )
        margin = self.settings.margin
        if margin is None:
            margin = self.arena.margin(self.executed(START, 0))
        rule = PAIRED if self.settings.margin is None else FIXED
        self.ledger.write("begin", terms=terms, margin=margin, rule=rule, node=node)

    def advance(self, say: Callable[[str], None]) -> str:
        """Drafts and judges nodes until it meets a wall, and says which."""
        if self.state.unfinished:
            self._settle(
                Node(*self.state.unfinished, False, "the search was stopped before it was judged"),
                "",
            )
        while not (wall := self._wall()):
            node = self._next_node()
            say(
                f"{node.name} (from {node.parent}): "
                f"{'kept' if node.kept else 'killed'}: {node.reason}"
            )
        return wall

    def folder(self, name: str) -> Path:
        return self.out / "nodes" / name

    def executed(self, name: str, attempt: int) -> Path:
        return self.out / "graded" / str(attempt + 1) / name

    def last_executed(self, kept: Node) -> Path:
        """Where the run is that gave a kept node its scores."""
        return self.executed(kept.name, 0 if kept.name == START else 1)

    def _wall(self) -> str:
        settings, state = self.settings, self.state
        if state.stop:
            return state.stop
        if any(usd > settings.max_call_usd for usd in state.charges.values()):
            return "a call cost more than max_call_usd, so no ceiling can be trusted"
        if len(state.nodes) > settings.max_nodes:
            return "max_nodes was reached"
        if state.spent_usd + Decimal(str(settings.max_call_usd)) > Decimal(
            str(settings.budget_usd)
        ):
            return "another call could pass budget_usd"
        if not self._has_time(settings.max_call_s + settings.max_run_s):
            return "another call could pass budget_s"
        if state.looks + 2 > settings.max_looks:
            return "max_looks leaves too few looks to keep another node"
        return ""

    def _has_time(self, ceiling_s: float) -> bool:
        return self.ledger.elapsed_s + ceiling_s <= (self.settings.budget_s or math.inf)

    def _next_node(self) -> Node:
        state, number = self.state, len(self.state.nodes)
        parent = POLICIES[self.settings.policy](state)
        node = Node(f"node-{number:03}", parent.name, False, "")
        before = read_folder(self.folder(parent.name))
        if fingerprint(before) != parent.fingerprint:
            raise UnpeekedError(
                f"{self.folder(parent.name)} was changed after it was graded. Restore it."
            )
        lessons = "".join(earlier.lesson for earlier in state.nodes)
        self.ledger.write(
            "call", name=node.name, parent=parent.name, ceiling_usd=self.settings.max_call_usd
        )
        draft = self.operator(before, lessons, number)
        if draft.usd is not None:
            self.ledger.write("cost", name=node.name, usd=draft.usd)
        if draft.halt and draft.usd == 0:
            self.ledger.write("withdrawn", name=node.name)
            raise UnpeekedError(
                f"The search is paused, since {draft.failure.rstrip('.')}. Run the same command "
                f"again to go on, or with max_nodes={number - 1} to end it."
            )
        if draft.stop:
            self.ledger.write("stop", reason=draft.failure)
        if draft.files is None:
            return self._settle(replace(node, reason=draft.failure), "")
        write_folder(self.folder(node.name), draft.files)
        node = replace(node, fingerprint=fingerprint(draft.files))
        twin = next((n.name for n in state.nodes if n.fingerprint == node.fingerprint), None)
        node = (
            replace(node, reason=f"it is identical to {twin}")
            if twin
            else self._judge(node, draft.files)
        )
        return self._settle(node, changes(before, draft.files))

    def _judge(self, node: Node, files: Files) -> Node:
        """A node must win twice. The second, fresh measurement becomes the baseline."""
        baseline, start = self.state.kept[-1], self.state.nodes[0]
        for attempt, when in enumerate(("", "measured afresh, ")):
            try:
                node = replace(node, dev=self._run_and_grade(node.name, files, attempt))
            except Killed as reason:
                return replace(node, reason=f"{when}{reason}")
            if self._gain(node.dev, baseline.dev) <= 0:
                return replace(
                    node,
                    reason=f"{when}its dev score {node.dev:.6g} does not beat {baseline.dev:.6g}",
                )
            try:
                self.ledger.write("look", name=node.name)
                heldout = self._grade("heldout", node.name, attempt)
            except Killed as reason:
                # What the held-out grader said could hold a held-out figure.
                self.ledger.write("held-out failure", name=node.name, reason=str(reason))
                return replace(node, reason=f"{when}the held-out grader gave no score")
            gap = self._gain(node.dev, heldout)
            overfit = gap - (start.gap or 0) > OVERFIT_MARGINS * self.state.margin + 1e-12
            node = replace(node, heldout=heldout, gap=gap, overfit=overfit)
            gain = self._gain(heldout, baseline.heldout)
            if gain <= 0:
                return replace(node, reason=when + _NOT_CONFIRMED, margin=None)
            margin = self._margin(self.executed(node.name, attempt), baseline)
            node = replace(node, margin=margin if math.isfinite(margin) else None)
            if not gain >= margin:
                return replace(node, reason=when + _WITHIN_THE_MARGIN)
        return replace(node, kept=True, reason="it won on dev and on held-out data, twice")

    def _margin(self, executed: Path, baseline: Node) -> float:
        if self.state.rule == PAIRED:
            return self.arena.paired_margin(executed, self.last_executed(baseline))
        return self.state.margin

    def _gain(self, score: float | None, over: float | None) -> float:
        """In decimals, so that a gain of exactly the margin is not lost to rounding."""
        return self.sign * float(Decimal(str(score)) - Decimal(str(over)))

    def _run_and_grade(self, name: str, files: Files, attempt: int) -> float:
        self._need_time()
        self.arena.execute(files, self.executed(name, attempt), attempt)
        return self._grade("dev", name, attempt)

    def _grade(self, split: str, name: str, attempt: int) -> float:
        self._need_time()
        return self.arena.grade(split, self.executed(name, attempt))

    def _need_time(self) -> None:
        if not self._has_time(self.settings.max_run_s):
            raise Killed("a run of max_run_s could pass budget_s")

    def _settle(self, node: Node, change: str) -> Node:
        node = replace(node, change=change or None)
        if not node.kept:
            # Which side of the baseline it fell on is more than an operator may learn.
            reason = " ".join(node.reason.replace(_WITHIN_THE_MARGIN, _NOT_CONFIRMED).split())
            indented = "".join(f"    {line}\n" for line in change.splitlines())
            node = replace(node, lesson=f"{node.name} was killed: {reason}.\n{indented}")
        self.ledger.write("node", node=node)
        return node
