"""`unpeeked gate`."""

import argparse
import json

from unpeeked.cli import reading
from unpeeked.core.errors import UnpeekedError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--system", required=True, metavar="A", help="the system to judge")
    add("--reference", required=True, metavar="H", help="the baseline")
    add("--margin", type=float, default=0.0, metavar="M", help="scale-free; default 0")
    add(
        "--rule",
        choices=("mean", "rank"),
        default="mean",
        help="Student's interval of the mean (the default), or a one-sided Wilcoxon test",
    )
    reading.add_options(parser)
    parser.epilog = "It exits with 0 if the system passes, with 1 if not, and with 2 on bad input."


def execute(options: argparse.Namespace) -> int:
    from unpeeked.compare.duel import make_duel
    from unpeeked.compare.gate import Rule, hold_gate
    from unpeeked.report.gate import gate_json, gate_summary

    if not -1 < options.margin < 1:
        raise UnpeekedError(
            f"--margin is {options.margin:g}. It is scale-free: give one between -1 and 1."
        )
    loaded = reading.load(options)
    names = (options.system, options.reference)
    duel = make_duel(loaded.runs, *names, loaded.standards, options.grace, options.supersede)
    gate = hold_gate(duel, options.margin, Rule(options.rule))
    gate.notes.extend(loaded.notes)
    if options.json:
        print(json.dumps(gate_json(gate, loaded.formats), indent=2))
    else:
        print(gate_summary(gate, *names, loaded.formats))
    return 0 if gate.passed else 1
