"""A race from start to end: overrides, a plan, its jobs, then results.csv and report.html."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from unpeeked.compare.audit import Audit, audit_runs
from unpeeked.compare.readers.ours import own_format
from unpeeked.compare.runs import runs_from_results
from unpeeked.core.csv_output import write_csv
from unpeeked.core.output import write_text
from unpeeked.data.parquet_file import save_parquet
from unpeeked.report.page import comparison_page
from unpeeked.run.compose import config_from_python, named_protocols
from unpeeked.run.plan import MAIN, Plan, make_plan
from unpeeked.run.registering import rule_on_plan
from unpeeked.run.results import results_table
from unpeeked.run.runner import run_missing
from unpeeked.store.journal import sole_writer
from unpeeked.store.registrations import latest_registration


@dataclass(frozen=True)
class Run:
    """`audits` has one entry for each protocol; `registration` is the ruling, if there is one."""

    results: pd.DataFrame
    audits: dict[str, Audit]
    warnings: list[str]
    registration: str | None
    report: Path

    def _repr_html_(self) -> str:
        page = html.escape(self.report.read_text(encoding="utf-8"))
        return f'<iframe srcdoc="{page}" style="width:100%;height:40rem;border:0"></iframe>'


def run(*overrides: str, rerun: str | Sequence[str] = (), **settings: Any) -> Run:
    """What `unpeeked run` does. Keywords are overrides too, and `data` may be a data frame."""
    config, frame = config_from_python(overrides, settings)
    if frame is not None:
        config.data = str(Path(config.out, "data.parquet").expanduser())
        save_parquet(frame, Path(config.data))
    plan = make_plan(config, named_protocols())
    return run_plan(plan, [rerun] if isinstance(rerun, str) else rerun)


def run_plan(plan: Plan, rerun: Sequence[str] = ()) -> Run:
    config = plan.config
    out, folder = Path(config.out).expanduser(), config.records_folder()
    registration = latest_registration(out)
    with sole_writer(folder):
        run_missing(plan, folder, rerun)
        results = _write_results(results_table(plan, folder), out)
        runs = runs_from_results(results)
        audits = {
            str(protocol): replace(
                audit_runs(own_runs, config.analysis), formats=[own_format(own_runs)]
            )
            for protocol, own_runs in runs.groupby("protocol", sort=False)
        }
        ruling = str(rule_on_plan(registration, plan, runs)) if registration else None
        columns = {dataset.name: dataset.columns for dataset in plan.datasets() if dataset.columns}
        page = comparison_page(_title(plan), audits, _remarks(plan, results, ruling), columns)
        write_text(out / "report.html", page)
    return Run(results, audits, plan.warnings(), ruling, out / "report.html")


def _write_results(table: pd.DataFrame, out: Path) -> pd.DataFrame:
    """Returns the rows of the main experiment."""
    is_main = table.experiment == MAIN
    write_csv(out / "results.csv", table[is_main])
    if not is_main.all():
        write_csv(out / "side_results.csv", table[~is_main])
    return table[is_main]


def _title(plan: Plan) -> str:
    first, *others = plan.datasets()
    where = f"{len(others) + 1} data sets" if others else f"{first.name} ({first.kind})"
    return f"A race on {where}, at {plan.config.budget_s:g} s"


def _remarks(plan: Plan, results: pd.DataFrame, ruling: str | None) -> Sequence[str]:
    remarks = [ruling] if ruling else []
    remarks += plan.warnings()
    if superseded := results.drop_duplicates("key").superseded.sum():
        rule = "latest rerun" if results.rerun.any() else plan.config.supersede
        remarks.append(f"{superseded} records are superseded: the {rule} of a job counts.")
    return remarks
