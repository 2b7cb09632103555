"""`unpeeked gate`."""

import argparse
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unpeeked.cli import reading
from unpeeked.core.errors import UnpeekedError

if TYPE_CHECKING:
    from unpeeked.compare.duel import Duel
    from unpeeked.compare.formats import Format


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--system", required=True, metavar="A", help="the system to judge")
    add("--reference", required=True, metavar="H", help="the baseline")
    add(
        "--margin",
        type=float,
        default=0.0,
        metavar="M",
        help="scale-free, or on one table in the metric's units; default 0",
    )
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

    if not math.isfinite(options.margin):
        raise UnpeekedError(f"--margin is {options.margin:g}. Give a number.")
    loaded = reading.load(options)
    _check_against_records(options.files)
    names = (options.system, options.reference)
    duel = make_duel(loaded.runs, *names, loaded.standards, options.grace, options.supersede)
    duel.notes.extend(loaded.notes)
    hold = _on_one_table if duel.runs.dataset.nunique() == 1 else _on_several_tables
    passed, as_json, as_text = hold(duel, loaded.formats, options)
    print(json.dumps(as_json, indent=2) if options.json else as_text)
    return 0 if passed else 1


def _check_against_records(files: list[Path]) -> None:
    """Where the results of a run come with its records, a ruling need not trust them."""
    from unpeeked.results.stored import ABOUT, RESULTS, StoredRun

    for file in files:
        folder = file.parent if file.name == RESULTS else file
        if (folder / ABOUT).is_file() and (run := StoredRun(folder)).has_records:
            run.check_results()


def _on_several_tables(
    duel: "Duel", formats: list["Format"], options: argparse.Namespace
) -> tuple[bool, dict[str, Any], str]:
    from unpeeked.compare.gate import Rule, hold_gate
    from unpeeked.report.gate import gate_json, gate_summary

    if not -1 < options.margin < 1:
        raise UnpeekedError(
            f"--margin is {options.margin:g}. It is scale-free: give one between -1 and 1."
        )
    gate = hold_gate(duel, options.margin, Rule(options.rule))
    text = gate_summary(gate, duel.system, duel.reference, formats)
    return gate.passed, gate_json(gate, formats), text


def _on_one_table(
    duel: "Duel", formats: list["Format"], options: argparse.Namespace
) -> tuple[bool, dict[str, Any], str]:
    from unpeeked.report.gate import row_gate_json, row_gate_summary
    from unpeeked.results.one_table import ROWS_NOT_STORED, duel_on_rows
    from unpeeked.results.stored import ABOUT, StoredRun

    folders = [file if file.is_dir() else file.parent for file in options.files]
    stored = [StoredRun(folder) for folder in folders if (folder / ABOUT).is_file()]
    found = duel_on_rows(duel, stored)
    if not stored or found.obstacle == ROWS_NOT_STORED:
        raise UnpeekedError(ROWS_NOT_STORED)
    if found.is_lost:
        raise UnpeekedError(found.obstacle)
    if options.rule != "mean":
        raise UnpeekedError("--rule rank ranks data sets, and there is only one. Leave it out.")
    as_json = row_gate_json(found, options.margin, duel.notes, formats)
    return as_json["passed"], as_json, row_gate_summary(found, options.margin, duel.notes)
