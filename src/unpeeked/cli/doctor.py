"""`unpeeked doctor`."""

import argparse

from unpeeked.guarantees import EVERY_GUARANTEE, MEANING, Guarantee, in_force
from unpeeked.records.provenance import package_versions, this_machine
from unpeeked.referee.cores import physical_cores
from unpeeked.referee.doctor import missing_guarantees, waiver


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exits with 1 if a guarantee is missing."


def execute(_options: argparse.Namespace) -> int:
    missing = missing_guarantees()
    holding = in_force(EVERY_GUARANTEE - set(missing))
    print(f"Machine: {this_machine()}, {this_machine().system}")
    print(f"Physical cores on offer: {len(physical_cores())}")
    print("Packages:", ", ".join(f"{name} {v}" for name, v in package_versions().items()), "\n")
    for guarantee in Guarantee:
        why = missing.get(guarantee, "it rests on a guarantee that is missing")
        answer, text = ("yes", MEANING[guarantee]) if guarantee in holding else ("NO", why)
        print(f"{answer:4}{guarantee:19}{text}")
    if missing:
        print(f"\nA run refuses to start. To go on without these, add {waiver(set(missing))}.")
    return 1 if missing else 0
