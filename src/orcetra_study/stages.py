"""One function for each stage of dvc.yaml. Each imports what it needs, to start quickly."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unpeeked.study import Study

if TYPE_CHECKING:
    import pandas as pd

LOGS = Path("data/logs")
ANALYSIS = Path("data/analysis")
SET_ASIDE = Path("data/set_aside")
FIT_TIMES = Path("data/shared_cores.csv")
CLAIMED = Path("paper/claims.csv")
REPLICATION_PLAN = Path("paper/plans/study106.yaml")
OTHER_DATA_PLAN = Path("paper/plans/embedded.yaml")
SECOND_SPLIT_PLAN = Path("paper/plans/second_split.yaml")
PRIMARY_OUTCOME = "win_rate_drop"
HEADLINE = Path("docs/headline.png")
# What the replication's paper reports of the experiment on other data.
_OF_OTHER_DATA = ("standings", "change", "attribution", "clock", "provenance")
# And what it reports of the second split, beside the answers to that plan's questions.
_OF_SECOND_SPLIT = ("standings", "clock", "provenance", "tests")
# The README shows the first of these figures that the build has.
_HEADLINES = {"second_split": "second_rates", "alternatives": "alternatives"}


def run_stage(name: str) -> None:
    """What `unpeeked study NAME` does."""
    stages = {
        "fetch": fetch,
        "race": race,
        "analyse": analyse,
        "figures": figures,
        "paper": paper,
        "claims": print_claims,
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
    if _has_the_second_split(study):
        print("The second split:", flush=True)
        study.second_experiment(SECOND_SPLIT_PLAN).run_missing()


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
    if _has_the_second_split(study):
        findings |= _analyse_second_split(study.second_experiment(SECOND_SPLIT_PLAN), inputs)
    win_rates: dict[str, dict[str, float]] = {}
    for row in findings["standings"].itertuples():
        win_rates.setdefault(row.protocol, {})[row.system] = row.win_rate
    claims = judge_claims(claimed, findings, study.standards)
    if "alternatives" in findings:
        findings["alternatives"] = beside_the_verdicts(findings["alternatives"], claims)
    study.save(findings, claims, outcome_metrics(claims, PRIMARY_OUTCOME) | {"win_rate": win_rates})


def _analyse_second_split(study: Study, first: dict[str, Any]) -> dict[str, "pd.DataFrame"]:
    """`first` has the inputs of the first run's analysis."""
    import pandas as pd

    from orcetra_study import mechanism, post_hoc, replication, rerun, second_split
    from orcetra_study.what_if import WhatIf

    tables = study.tables()
    # As in the first run, a table that the logs are not about is other data.
    own = tables[tables.logged_id.notna()]
    if own.empty:
        return {}
    runs, candidates = study.runs(), study.candidates()
    runs = runs[runs.dataset.isin(own.dataset)]
    candidates = candidates[candidates.dataset.isin(own.dataset)]
    findings = second_split.analyse(
        first=WhatIf(first["runs"], first["candidates"], first["hand_ins"], first["standards"]),
        second=WhatIf(runs, candidates, study.hand_ins(), study.standards),
        last_hand_ins=study.last_hand_ins(),
        tables=own,
        published=first["published"],
    )
    findings["second_unplanned"] = post_hoc.unrefitted_against_the_study(
        findings["second_wins"], first["published"], study.standards
    )
    found = rerun.analyse(runs, candidates, study.standards)
    findings |= {f"second_{name}": found[name] for name in _OF_SECOND_SPLIT}
    as_before = runs.merge(first["runs"][["dataset", "machine"]].drop_duplicates())
    findings["second_provenance"]["tables_on_the_same_kind"] = as_before.dataset.nunique()
    findings["second_set_aside"] = replication.count_set_aside(SET_ASIDE / "second_split")
    ratios = mechanism.slowdowns(pd.read_csv(FIT_TIMES), study.standards)
    ratios.loc[ratios.threads == "OpenMP", "outcome"] = mechanism.outcome(ratios).value
    findings["mechanism"] = ratios
    return findings


def figures(study: Study) -> None:
    from orcetra_study.figures import draw_all

    drawn = [name for name, table in _HEADLINES.items() if (ANALYSIS / f"{table}.csv").exists()]
    study.draw(draw_all, as_png={drawn[0] if drawn else "headline": HEADLINE})


def paper(study: Study) -> None:
    from orcetra_study.figures import drawn_by

    for_figures = ["times", "log_times", "bias_by_table", "bias_by_size", "against_logs"]
    plan = REPLICATION_PLAN if _is_the_replication(study) else OTHER_DATA_PLAN
    study.typeset(
        leave_out=for_figures, departures=study.departures_from(plan), drawn_by=drawn_by()
    )


def print_claims(study: Study) -> None:
    from orcetra_study.second_split_text import outcomes_text

    study.print_claims()
    if (ANALYSIS / "second_rates.csv").exists():
        print(outcomes_text(ANALYSIS))


def _is_the_replication(study: Study) -> bool:
    return study.catalogue == "study106"


def _has_the_second_split(study: Study) -> bool:
    """It tests what the planned first run found, so it says nothing about a variant of that."""
    return _is_the_replication(study) and not study.departures_from(REPLICATION_PLAN)
