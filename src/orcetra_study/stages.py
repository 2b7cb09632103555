"""One function for each stage of dvc.yaml. Each imports what it needs, to start quickly."""

import sys
from pathlib import Path
from typing import Any

from unpeeked.study import Study

LOGS = Path("data/logs")
ANALYSIS = Path("data/analysis")
SET_ASIDE = Path("data/set_aside")
CLAIMED = Path("paper/claims.csv")
REPLICATION_PLAN = Path("paper/plans/study106.yaml")
OTHER_DATA_PLAN = Path("paper/plans/embedded.yaml")
PRIMARY_OUTCOME = "win_rate_drop"
HEADLINE = Path("docs/headline.png")
# What the replication's paper reports of the experiment on other data.
_OF_OTHER_DATA = ("standings", "change", "attribution", "clock", "provenance")


def run_stage(name: str) -> None:
    """What `unpeeked study NAME` does."""
    stages = {
        "fetch": fetch,
        "race": race,
        "analyse": analyse,
        "figures": figures,
        "paper": paper,
        "claims": Study.print_claims,
    }
    stages[name](Study())


def fetch(study: Study) -> None:
    """Checks the configuration and the logs, so that neither can fail after hours of jobs."""
    from unpeeked.study.logs import fetch_logs

    if obstacle := fetch_logs(LOGS):
        print(f"note: {obstacle} Until then, claims about them stay unchecked.", file=sys.stderr)
    study.check_inputs()


def race(study: Study) -> None:
    study.race()
    if _is_the_replication(study):
        print("The experiment on other data:", flush=True)
        study.second_experiment(OTHER_DATA_PLAN).run_missing()


def analyse(study: Study) -> None:
    import pandas as pd

    from orcetra_study import post_hoc, replication, rerun
    from orcetra_study.claims import beside_the_verdicts, judge_claims, published_values
    from orcetra_study.logs import reanalyse
    from unpeeked.study.analysis import outcome_metrics
    from unpeeked.study.logs import have_logs, read_logs

    claimed = pd.read_csv(CLAIMED, dtype=str, keep_default_na=False)
    logs = read_logs(LOGS) if have_logs(LOGS) else None
    runs, candidates, tables = study.runs(), study.candidates(), study.tables()
    inputs: dict[str, Any] = {
        "runs": runs,
        "candidates": candidates,
        "hand_ins": study.hand_ins(),
        "tables": tables,
        "logs": logs,
        "published": published_values(claimed),
        "standards": study.standards,
    }
    if tables.logged_id.isna().all():
        findings = rerun.analyse(runs, candidates, study.standards)
    else:
        findings = replication.analyse(**inputs)
    biases = findings.get("bias_by_table")
    findings |= post_hoc.analyse(
        **inputs, last_hand_ins=study.last_hand_ins(), bias_by_table=biases
    )
    if logs is not None:
        findings |= reanalyse(logs, study.standards)
    if _is_the_replication(study):
        other = study.second_experiment(OTHER_DATA_PLAN)
        found = rerun.analyse(other.runs(), other.candidates(), other.standards)
        findings |= {f"other_{name}": found[name] for name in _OF_OTHER_DATA}
        findings["set_aside"] = replication.count_set_aside(SET_ASIDE)
    win_rates: dict[str, dict[str, float]] = {}
    for row in findings["standings"].itertuples():
        win_rates.setdefault(row.protocol, {})[row.system] = row.win_rate
    claims = judge_claims(claimed, findings, study.standards)
    if "alternatives" in findings:
        findings["alternatives"] = beside_the_verdicts(findings["alternatives"], claims)
    study.save(findings, claims, outcome_metrics(claims, PRIMARY_OUTCOME) | {"win_rate": win_rates})


def figures(study: Study) -> None:
    from orcetra_study.figures import draw_all

    # The README shows the paper's first figure, which a build with no claim to judge lacks.
    first = "alternatives" if (ANALYSIS / "alternatives.csv").exists() else "headline"
    study.draw(draw_all, as_png={first: HEADLINE})


def paper(study: Study) -> None:
    from orcetra_study.figures import drawn_by

    for_figures = ["times", "log_times", "bias_by_table", "bias_by_size", "against_logs"]
    plan = REPLICATION_PLAN if _is_the_replication(study) else OTHER_DATA_PLAN
    study.typeset(
        leave_out=for_figures, departures=study.departures_from(plan), drawn_by=drawn_by()
    )


def _is_the_replication(study: Study) -> bool:
    return study.catalogue == "study106"
