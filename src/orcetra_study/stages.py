"""One function for each stage of dvc.yaml. Each imports what it needs, to start quickly."""

import sys
from pathlib import Path

from unpeeked.study import Study, UnpeekedError

LOGS = Path("data/logs")
CLAIMED = Path("paper/claims.csv")
PLANNED = Path("paper/planned.yaml")
PRIMARY_OUTCOME = "win_rate_drop"
HEADLINE = Path("docs/headline.png")


def run_stage(name: str) -> None:
    """What `unpeeked study NAME` does."""
    stages = {
        "fetch": fetch,
        "race": Study.race,
        "analyse": analyse,
        "figures": figures,
        "paper": paper,
        "claims": Study.print_claims,
    }
    stages[name](Study())


def fetch(study: Study) -> None:
    """Checks the configuration and the logs, so that neither can fail after hours of jobs."""
    from unpeeked.study.logs import fetch_logs

    if study.catalogue == "study106":
        raise UnpeekedError(
            "The paper cannot be built on suite=study106: its verdicts would follow the rules for "
            "other data. To run its jobs, use the command in docs/replication.md."
        )
    if obstacle := fetch_logs(LOGS):
        print(f"note: {obstacle} Until then, claims about them stay unchecked.", file=sys.stderr)
    study.check_inputs()


def analyse(study: Study) -> None:
    import pandas as pd

    from orcetra_study import logs, rerun
    from orcetra_study.claims import judge_claims
    from unpeeked.study.analysis import outcome_metrics
    from unpeeked.study.logs import have_logs, read_logs

    findings = rerun.analyse(study.runs(), study.candidates(), study.standards)
    if have_logs(LOGS):
        findings |= logs.reanalyse(read_logs(LOGS), study.standards)
    claimed = pd.read_csv(CLAIMED, dtype=str, keep_default_na=False)
    win_rates: dict[str, dict[str, float]] = {}
    for row in findings["standings"].itertuples():
        win_rates.setdefault(row.protocol, {})[row.system] = row.win_rate
    claims = judge_claims(claimed, findings, study.standards)
    study.save(findings, claims, outcome_metrics(claims, PRIMARY_OUTCOME) | {"win_rate": win_rates})


def figures(study: Study) -> None:
    from orcetra_study.figures import draw_all

    study.draw(draw_all, as_png={"headline": HEADLINE})


def paper(study: Study) -> None:
    for_figures = ["times", "log_times", "bias_by_table"]
    study.typeset(leave_out=for_figures, departures=study.departures_from(PLANNED))
