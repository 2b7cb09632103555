"""Finds out what this machine can enforce, by confining an empty job."""

from pathlib import Path

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.guarantees import EVERY_GUARANTEE, Guarantee
from unpeeked.sandbox.client import CannotConfine, Sandbox
from unpeeked.sandbox.cores import physical_cores
from unpeeked.sandbox.messages import Ending, JobSpec, SandboxSpec

_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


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


def known_fix() -> str:
    """A sentence on what to do, if this machine has a known obstacle to user namespaces."""
    if not _APPARMOR_SWITCH.exists() or _APPARMOR_SWITCH.read_text().strip() != "1":
        return ""
    return (
        "AppArmor restricts user namespaces here, as it does on Ubuntu 24.04. To lift that until "
        "the next boot, run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
    )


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
        f"{waiver((EVERY_GUARANTEE - wanted) | set(missing))}; the records will say so. "
        f"{known_fix()}".rstrip()
    )


def _obstacle(guards: frozenset[Guarantee]) -> str | None:
    cpus = physical_cores()[0]
    spec = JobSpec(
        entry="unpeeked.sandbox.channel:idle",
        argument=None,
        cpus=cpus,
        limit_s=30,
        import_limit_s=30,
        memory_mb=1024,
        max_processes=16,
        max_hand_in_bytes=4096,
    )
    sandbox = Sandbox(SandboxSpec(guards), cpus)
    try:
        outcome = sandbox.run(spec, b"")
    except CannotConfine as refusal:
        return str(refusal)
    finally:
        sandbox.close()
    return None if outcome.ending is Ending.FINISHED else outcome.message or str(outcome.ending)
