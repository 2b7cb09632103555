"""From a configuration to results.csv and report.html."""

import html
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from unpeeked.analysis.audit import Audit, audit_runs
from unpeeked.output import replacing, write_csv, write_text
from unpeeked.plan.compose import VERBATIM, compose_config, named_protocols
from unpeeked.plan.planner import MAIN, Plan, make_plan
from unpeeked.race import complete, records_folder
from unpeeked.records.journal import sole_writer
from unpeeked.registration import latest, rule_on, terms_of
from unpeeked.report.page import comparison_page
from unpeeked.results.foreign import Reading, read_runs
from unpeeked.results.ours import results_table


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


def run(*overrides: str, **settings: Any) -> Run:
    """What `unpeeked run` does. Keywords are overrides too, and `data` may be a data frame."""
    frame = settings.pop("data") if isinstance(settings.get("data"), pd.DataFrame) else None
    given = [*overrides, *(_override(key, value) for key, value in settings.items())]
    config = compose_config(given)
    if frame is not None:
        config.data = str(Path(config.out, "data.parquet").expanduser())
        _save(frame, Path(config.data))
    return carry_out(make_plan(config, named_protocols()))


def carry_out(plan: Plan) -> Run:
    config = plan.config
    out, folder = Path(config.out).expanduser(), records_folder(config)
    registration = latest(out)
    with sole_writer(folder):
        complete(plan, folder)
        table = results_table(plan, folder)
        results = table[table.experiment == MAIN]
        write_csv(out / "results.csv", results)
        if len(results) < len(table):
            write_csv(out / "side_results.csv", table[table.experiment != MAIN])
        # Our own results go the same way as anyone's, so the report and an audit cannot disagree.
        runs = read_runs([out / "results.csv"], Reading(decimal="."))
        cells = runs.groupby("protocol", sort=False)
        audits = {str(name): audit_runs(rows, config.analysis) for name, rows in cells}
        ruling = None
        if registration:
            terms = terms_of(plan, registration.system, registration.reference)
            ruling = str(rule_on(registration, terms, runs))
        remarks = [*filter(None, [ruling]), *plan.warnings()]
        if superseded := results.drop_duplicates("key").superseded.sum():
            remarks.append(
                f"{superseded} records are superseded: the {config.supersede} of a job counts."
            )
        write_text(out / "report.html", comparison_page(_title(plan), audits, remarks))
    return Run(results, audits, plan.warnings(), ruling, out / "report.html")


def _title(plan: Plan) -> str:
    first, *others = plan.datasets()
    where = f"{len(others) + 1} data sets" if others else f"{first.name} ({first.kind})"
    return f"A race on {where}, at {plan.config.budget_s:g} s"


def _override(key: str, value: Any) -> str:
    if key in VERBATIM and isinstance(value, str | PathLike):
        return f"{key}='{value}'"
    if isinstance(value, list | tuple):
        items = (str(item).replace("'", "\\'").replace("${", "\\${") for item in value)
        return key + "=[" + ",".join(f"'{item}'" for item in items) + "]"
    return f"{key}={json.dumps(value) if value is None or isinstance(value, bool) else value}"


def _save(frame: pd.DataFrame, file: Path) -> None:
    """Parquet takes one type for a column, so a mixed one is stored as text."""
    frame = frame.rename(columns=str)
    mixed = [
        n for n, c in frame.items() if pd.api.types.infer_dtype(c) in ("mixed", "mixed-integer")
    ]
    texts = {name: frame[name].map(str, na_action="ignore") for name in mixed}
    with replacing(file) as draft:
        frame.assign(**texts).to_parquet(draft, index=False)
