"""Which node the next draft starts from. The rules are the same under every policy."""

from collections.abc import Callable

from unpeeked.search.ledger import Node, State

_PATIENCE = 5


def tree(state: State) -> Node:
    """The last kept node. After each run of kills, one draft goes back to an earlier kept one."""
    kept = state.kept
    kills = len(state.nodes) - 1 - state.nodes.index(kept[-1])
    back = kills // _PATIENCE if kills % _PATIENCE == 0 else 0
    return kept[-1 - back % len(kept)]


def linear(state: State) -> Node:
    """The control: each draft retries from the one before it, whatever became of that."""
    return next(node for node in reversed(state.nodes) if node.fingerprint)


POLICIES: dict[str, Callable[[State], Node]] = {"tree": tree, "linear": linear}
