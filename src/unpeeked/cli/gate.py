"""`unpeeked gate`."""

import argparse
import json

from unpeeked.cli import reading
from unpeeked.core.errors import UnpeekedError
from unpeeked.core.text import number, printable, text_table


def configure(parser: argparse.ArgumentParser) -> None:
    reading.add_options(parser)
    parser.add_argument("--system", required=True, metavar="A", help="the system to judge")
    parser.add_argument("--reference", required=True, metavar="H", help="the baseline")
    parser.add_argument(
        "--margin", type=float, default=0.0, metavar="M", help="scale-free; default 0"
    )
    parser.epilog = (
        "Exits with 0 if the interval's lower end clears the margin, 1 if not, 2 on bad input."
    )


def execute(options: argparse.Namespace) -> int:
    from unpeeked.compare.gate import gate_runs

    if not -1 < options.margin < 1:
        raise UnpeekedError(
            f"--margin is {options.margin:g}. It is scale-free: give one between -1 and 1."
        )
    system, reference = options.system, options.reference
    gate = gate_runs(reading.runs_from(options), system, reference, options.margin, options.grace)
    if options.json:
        datasets = json.loads(gate.datasets.to_json(orient="index", double_precision=15))
        verdict = {"passed": gate.passed, "margin": gate.margin, **gate.score.named("score")}
        print(json.dumps(verdict | {"datasets": datasets}, indent=2))
    else:
        head = (
            "data set",
            "its error",
            "reference's",
            "difference",
            "scale-free",
            "failed or late",
        )
        rows = (
            (name, *map(number, row.iloc[:4]), f"{row.iloc[4]:.0f} and {row.iloc[5]:.0f}")
            for name, row in gate.datasets.iterrows()
        )
        score = gate.score
        print(text_table(head, rows))
        word, clears = ("PASS", "clears") if gate.passed else ("FAIL", "does not clear")
        print(
            f"\n{printable(system)} less {printable(reference)}: {score.value:+.4f} (95% interval "
            f"{score.low:+.4f} to {score.high:+.4f}) on {len(gate.datasets)} data sets.\n"
            f"{word}: the lower end {clears} the margin of {gate.margin:g}."
        )
    return 0 if gate.passed else 1
