"""Finds out what this machine can enforce, by confining an empty job."""

from unpeeked.errors import UnpeekedError
from unpeeked.guarantees import EVERY_GUARANTEE, Guarantee
from unpeeked.referee.cores import physical_cores
from unpeeked.referee.sandbox.client import CannotConfine, Sandbox
from unpeeked.referee.sandbox.terms import Ending, Order, Setting


def missing_guarantees(wanted: frozenset[Guarantee] = EVERY_GUARANTEE) -> dict[Guarantee, str]:
    """The guards that cannot be put up here, each with the reason."""
    if _obstacle(wanted) is None:
        return {}
    missing: dict[Guarantee, str] = {}
    working: frozenset[Guarantee] = frozenset()
    for guard in (guard for guard in Guarantee if guard in wanted):
        if reason := _obstacle(working | {guard}):
            missing[guard] = reason
        else:
            working |= {guard}
    return missing


def waiver(guards: set[Guarantee] | frozenset[Guarantee]) -> str:
    return f"'waive=[{','.join(guard for guard in Guarantee if guard in guards)}]'"


def explain_refusal(wanted: frozenset[Guarantee], refusal: CannotConfine) -> UnpeekedError:
    missing = missing_guarantees(wanted)
    if not missing:
        return UnpeekedError(
            f"A job could not be confined ({refusal}). Check the paths in expose=."
        )
    reasons = "; ".join(dict.fromkeys(missing.values()))
    return UnpeekedError(
        f"This machine cannot enforce {', '.join(missing)} ({reasons}). To go on without, add "
        f"{waiver((EVERY_GUARANTEE - wanted) | set(missing))}; the records will say so."
    )


def _obstacle(guards: frozenset[Guarantee]) -> str | None:
    cpus = physical_cores()[0]
    order = Order("unpeeked.referee.sandbox.line:idle", None, cpus, 30, 30, 1024, 16, 4096)
    sandbox = Sandbox(Setting(guards), cpus)
    try:
        outcome = sandbox.run(order, b"")
    except CannotConfine as refusal:
        return str(refusal)
    finally:
        sandbox.close()
    return None if outcome.ending is Ending.FINISHED else outcome.message or str(outcome.ending)
