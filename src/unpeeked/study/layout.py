"""Where the study keeps its files, from its top folder. dvc.yaml names the same places."""

from pathlib import Path

from unpeeked.plan.compose import checked, named_protocols, read_values
from unpeeked.plan.config import Config
from unpeeked.plan.planner import Plan, make_plan

PARAMS, CONF = Path("params.yaml"), Path("conf")
LOGS, ANALYSIS = Path("data/logs"), Path("data/analysis")
RESULTS, SIDE_RESULTS = Path("data/results.csv"), Path("data/side_results.csv")
CANDIDATES = Path("data/candidates.csv")
CLAIMED, CLAIMS = Path("paper/claims.csv"), Path("paper/claims.json")
METRICS, FIGURES = Path("paper/metrics.json"), Path("paper/figures")
SOURCE, PDF = Path("paper/paper.typ"), Path("paper/paper.pdf")
HEADLINE = Path("docs/headline.png")


def study_config() -> Config:
    return checked(read_values(PARAMS))


def study_plan() -> Plan:
    return make_plan(study_config(), named_protocols(CONF))
