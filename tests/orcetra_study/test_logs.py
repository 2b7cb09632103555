"""The expected values were computed independently of this package."""

import pandas as pd
import pytest
from helpers import MIRROR, ROOT, needs_mirror

from orcetra_study.claims import judge_claims
from orcetra_study.logs import DEFAULT_MODELS, reanalyse
from unpeeked.core.standards import Standards
from unpeeked.study.logs import read_logs

pytestmark = [pytest.mark.quick, needs_mirror("orcetra")]


@pytest.fixture(scope="module")
def logs():
    return read_logs(MIRROR / "orcetra")


@pytest.fixture(scope="module")
def found(logs):
    return reanalyse(logs, Standards())


def verdicts(found):
    claims = pd.read_csv(ROOT / "paper/claims.csv", dtype=str, keep_default_na=False)
    judged = judge_claims(claims[claims.evidence == "logs"], found, Standards())
    return {claim["id"]: claim["verdict"] for claim in judged}


@pytest.mark.parametrize(
    ("scope", "wins", "ties"),
    [
        ("60s", {"orcetra": 293, "autogluon": 111, "flaml": 56}, 53),
        ("60s classification", {"orcetra": 223, "autogluon": 67, "flaml": 43}, 49),
        ("60s regression", {"orcetra": 70, "autogluon": 44, "flaml": 13}, 4),
        ("30s", {"orcetra": 402, "flaml": 75}, 36),
    ],
)
def test_wins(found, scope, wins, ties):
    table = found["log_standings"].query("scope == @scope")
    assert dict(zip(table.system, table.wins, strict=True)) == wins
    assert set(table.tied_datasets) == {ties}


def test_times(found):
    table = (
        found["log_clock"]
        .query("series == '60s'")
        .set_index("system")
        .loc[["orcetra", "flaml", "autogluon"]]
    )
    assert list(table.median_wall_s) == [119.67, 69.51, 61.70]
    assert list(table.over_budget_share.round(1)) == [78.4, 100, 84.8]
    assert round(table.doubled_share.orcetra, 1) == 49.9


def test_pairs(found):
    table = (
        found["log_tests"].query("scope == '60s'").set_index("rival").loc[["flaml", "autogluon"]]
    )
    assert table[["won", "lost", "tied"]].to_numpy().tolist() == [[393, 91, 29], [340, 135, 38]]
    assert [f"{p:.1e}" for p in table.sign_p] == ["9.5e-46", "1.9e-21"]


def test_sensitivity(found):
    table = (
        found["log_sensitivity"]
        .drop_duplicates(["series", "choice"], keep="last")
        .set_index(["series", "choice"])
    )
    assert list(table.loc["60s", "supersede"][["wins", "datasets"]]) == [314, 513]
    assert list(table.loc["30s", "errors"][["wins", "datasets"]]) == [402, 541]
    assert table.loc["60s", "names"].datasets == 378


def test_observations(found):
    facts, batches = found["log_facts"].iloc[0], found["log_batches"]
    assert (facts.default_winners, facts.searched_winners) == (facts.winners, 0)
    assert round(facts.median_iterations / 1e6) == 73
    assert (facts.commonest_name, facts.commonest_name_count) == ("electricity", 14)
    assert batches[["runs", "doubled"]].to_numpy().tolist() == [[126, 3], [387, 253]]
    assert list(batches.median_wall_s.round(1)) == [60.0, 162.8]
    assert list(batches.win_rate.round(1)) == [44.4, 61.2]


def test_flaml_did_worse_with_more_time_in_the_second_batch_alone(found, logs):
    flaml = logs.query("system == 'flaml' and status == 'success' and series != 'rerun'")
    errors = flaml.pivot(index="dataset", columns="series", values="error")
    is_late = flaml.query("series == '60s'").set_index("dataset").file.str.contains("0330")
    gains = (errors["30s"] - errors["60s"]).round(6).groupby(is_late)
    counted = [[(gain > 0).sum(), (gain < 0).sum()] for _, gain in gains]
    assert counted == [[87, 22], [73, 278]]
    assert found["log_batches"][["better", "worse"]].to_numpy().tolist() == counted


def test_the_default_names_are_orcetras_own():
    from orcetra.models.registry import get_baselines

    assert {*get_baselines("regression"), *get_baselines("classification")} == DEFAULT_MODELS


def test_all_nine_claims_are_reproduced_and_other_rows_would_differ(logs, found):
    assert list(verdicts(found).values()) == ["reproduced"] * 9
    quicker = logs.assign(wall_s=logs.wall_s.mask(logs.system == "flaml", logs.wall_s - 1))
    changed = verdicts(reanalyse(quicker, Standards()))
    assert [name for name, verdict in changed.items() if verdict == "differs"] == [
        "median_time_flaml"
    ]
