"""One function for each stage. Each imports what it needs, so that the light ones are quick."""

import dataclasses
import json
import os
import shutil
from collections.abc import Iterator
from typing import Any

import pandas as pd

from unpeeked.datasets.published import HOW_TO_GET, fetch_logs, have_logs
from unpeeked.errors import UnpeekedError
from unpeeked.output import notice, read_csv, write_bytes, write_csv, write_json
from unpeeked.plan.compose import compose_config
from unpeeked.plan.planner import MAIN
from unpeeked.report.text import columns, number, span
from unpeeked.study import layout


def fetch() -> None:
    """Checks the configuration and the logs, so that neither can fail after hours of jobs."""
    config = layout.study_config()
    if "DVC_EXP_BASELINE_REV" not in os.environ:
        composed = compose_config([], "config", layout.CONF)
        if keys := list(_differences(dataclasses.asdict(config), dataclasses.asdict(composed))):
            notice(
                f"params.yaml differs from conf/ in {', '.join(keys[:8])}. `dvc repro` follows "
                "params.yaml; `dvc exp run` composes it from conf/ again."
            )
    layout.LOGS.mkdir(parents=True, exist_ok=True)
    if obstacle := fetch_logs(layout.LOGS, write_bytes):
        notice(
            f"The published logs are missing ({obstacle}), so claims about them "
            f"stay unchecked. {HOW_TO_GET}"
        )


def race() -> None:
    from unpeeked.race import complete, records_folder
    from unpeeked.records.journal import sole_writer
    from unpeeked.results.ours import hand_in_table, results_table

    plan = layout.study_plan()
    folder = records_folder(plan.config)
    with sole_writer(folder):
        complete(plan, folder)
        results = results_table(plan, folder)
        write_csv(layout.RESULTS, results[results.experiment == MAIN])
        write_csv(layout.SIDE_RESULTS, results[results.experiment != MAIN])
        write_csv(layout.CANDIDATES, hand_in_table(plan, folder))


def analyse() -> None:
    from unpeeked.analysis import logs, rerun
    from unpeeked.analysis.claims import judge_claims
    from unpeeked.results.orcetra_logs import read_published

    standards = layout.study_config().analysis
    tables = map(read_csv, (layout.RESULTS, layout.SIDE_RESULTS, layout.CANDIDATES))
    results, side, candidates = tables
    findings = rerun.analyse(results, side, candidates, standards)
    if have_logs(layout.LOGS):
        findings |= logs.reanalyse(read_published(layout.LOGS), standards)
    shutil.rmtree(layout.ANALYSIS, ignore_errors=True)
    for name, table in findings.items():
        write_csv(layout.ANALYSIS / f"{name}.csv", table)
    claimed = pd.read_csv(layout.CLAIMED, dtype=str, keep_default_na=False)
    write_json(layout.CLAIMS, judge_claims(claimed, findings, standards))
    rates: dict[str, dict[str, float]] = {}
    for row in findings["standings"].itertuples():
        rates.setdefault(row.protocol, {})[row.system] = round(row.win_rate, 1)
    write_json(layout.METRICS, {"win_rate": rates})


def figures() -> None:
    from unpeeked.report.figures import draw_all
    from unpeeked.report.style import render, styled

    shutil.rmtree(layout.FIGURES, ignore_errors=True)
    with styled():
        for name, figure in draw_all(_findings()):
            write_bytes(layout.FIGURES / f"{name}.svg", render(figure, "svg"))
            if name == layout.HEADLINE.stem:
                write_bytes(layout.HEADLINE, render(figure, "png"))


def paper() -> None:
    from unpeeked.report.paper import typeset

    config = dataclasses.asdict(layout.study_config())
    write_bytes(layout.PDF, typeset(layout.SOURCE, _findings(), claims=_claims(), config=config))


def claims() -> None:
    """Prints the verdicts. It is no stage: `make` ends with it."""
    entries = _claims()
    rows = (
        (
            c["id"],
            number(c["claimed"]),
            number(c["measured"]),
            span(c["low"], c["high"]),
            c["verdict"],
        )
        for c in entries
    )
    print("\n" + columns(("claim", "claimed", "measured", "interval", "verdict"), rows) + "\n")
    undecided = (c for c in entries if c["verdict"] in ("unchecked", "inconclusive"))
    for verdict, reason in dict.fromkeys((c["verdict"], c["reason"]) for c in undecided):
        print(f"{verdict}: {reason}")
    print(f"The paper: {layout.PDF.resolve()}")


def _claims() -> list[dict[str, Any]]:
    if not layout.CLAIMS.exists():
        raise UnpeekedError(f"{layout.CLAIMS} is missing. Run `dvc repro` in the study's folder.")
    return json.loads(layout.CLAIMS.read_text())


def _findings() -> dict[str, pd.DataFrame]:
    if not (files := sorted(layout.ANALYSIS.glob("*.csv"))):
        raise UnpeekedError(f"{layout.ANALYSIS} is empty. Run `dvc repro` in the study's folder.")
    return {file.stem: read_csv(file) for file in files}


def _differences(ours: Any, theirs: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in {**ours, **theirs}:
            yield from _differences(ours.get(key), theirs.get(key), f"{prefix}.{key}")
    elif ours != theirs:
        yield prefix[1:]
