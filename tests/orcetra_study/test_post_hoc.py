"""The post hoc analyses of the committed records.

The expected values come from a second analysis, which used none of this project's code.
"""

import json
from contextlib import chdir

import pandas as pd
import pytest
from helpers import MIRROR, ROOT, needs_mirror

from orcetra_study import post_hoc
from orcetra_study.claims import published_values
from orcetra_study.rerun import UNSTOPPED, of_orcetra
from unpeeked.study import Study
from unpeeked.study.analysis import rows_of, selection_bias
from unpeeked.study.logs import read_logs


@pytest.fixture(scope="module")
def found():
    with chdir(ROOT):
        study = Study()
        candidates = study.candidates()
        searches = rows_of(of_orcetra(candidates), UNSTOPPED)
        claims = pd.read_csv("paper/claims.csv", dtype=str, keep_default_na=False)
        return post_hoc.analyse(
            runs=study.runs(),
            candidates=candidates,
            hand_ins=study.hand_ins(),
            last_hand_ins=study.last_hand_ins(),
            bias_by_table=selection_bias(searches, study.standards)["bias_by_table"],
            tables=study.tables(),
            logs=read_logs(MIRROR / "orcetra") if (MIRROR / "orcetra").is_dir() else None,
            published=published_values(claims),
            standards=study.standards,
        )


def cells(table, *columns, digits=1):
    return table[list(columns)].round(digits).to_numpy().tolist()


def test_the_planned_analysis_gives_what_the_claims_have(found):
    claims = {claim["id"]: claim for claim in json.loads((ROOT / "paper/claims.json").read_text())}
    planned = found["alternatives"].query("name == 'planned'")
    assert len(planned) == 8
    for row in planned.itertuples():
        claim = claims[row.claim]
        ours = [row.measured, row.measured_low, row.measured_high]
        assert ours == pytest.approx([claim["measured"], claim["low"], claim["high"]])
        assert row.verdict == claim["by_intervals"]


def test_the_corrected_rate_is_no_longer_inconsistent_from_25_wins_on(found):
    rates = found["alternatives"].query("claim == 'win_rate_corrected' and choice != 'weights'")
    rates = rates.set_index("name")
    wins = (rates.measured * 1.06).round()
    assert wins[["planned", "refit", "defaults", "no deadline"]].tolist() == [23, 28, 30, 20]
    assert (wins[["grace 5", "grace 10", "grace 20"]] >= 25).all()
    assert ((rates.verdict == "inconsistent") == (wins < 25)).all()


def test_the_records_hold_the_refit_of_most_choices_and_of_every_default(found):
    assert cells(found["refits"], "refitted", "wins") == [[76, 28], [106, 30]]


def test_selection_is_peeking_and_lost_rows(found):
    steps = found["peeking_steps"]
    assert cells(steps, "peeking", "fewer_rows", "honest") == [[63, 54, 39], [64, 56, 23]]
    assert cells(steps, "gain", "weighted", "weighted_low", "weighted_high") == [
        [14.2, 9.5, 3.3, 17.6],
        [31.1, 16.3, 8.9, 25.4],
    ]
    assert cells(found["peeking_shares"], "drop", digits=0) == [[31], [23], [8]]


def test_peeking_decides_the_small_tables(found):
    halves = found["peeking_by_size"].query("setting == 'corrected' and grouping == 'half'")
    assert cells(halves, "decided", "datasets") == [[30, 73], [3, 33]]


def test_the_bias_turns_on_weights_and_on_the_studys_own_error(found):
    rows = found["alternatives"].set_index(["claim", "name"])
    assert round(rows.measured["bias_below_bound", "weighted"], 1) == 5.8
    assert round(found["published_bias"].standard_error.item(), 2) == 0.08
    assert rows.verdict["selection_bias", "unstratified"] == "consistent"


def test_late_rivals(found):
    flaml = found["late_rivals"].query("system == 'flaml'")
    columns = ("over_budget", "median_overrun_s", "failures", "with_catboost")
    assert cells(flaml, *columns, digits=2) == [[104, 0.75, 11, 7]]
    patient = found["pairs"].query("not has_deadline and not has_refit")
    assert cells(patient, "rival", "won", "lost") == [["flaml", 34, 57], ["autogluon", 35, 60]]


def test_shared_cores_slow_the_openmp_learners_most(found):
    ratios = found["slowdowns"].query("selection == 'test'").set_index("model").ratio.round(1)
    assert ratios[["HistGradientBoosting", "LightGBM", "XGBoost"]].tolist() == [12.8, 8.2, 5.9]
    assert ratios[["RandomForest", "ExtraTrees", "GradientBoosting"]].between(1, 1.1).all()
    assert cells(found["models_fitted"], "shared", "pinned") == [[2, 9]]
    assert cells(found["cores_steps"], "drop") == [[0.9], [17.9]]


@needs_mirror("orcetra")
def test_the_logged_orcetra_loses_its_wins_against_our_rivals_in_the_second_batch(found):
    batches = found["batches_rerun"]
    wins = cells(batches, "compared", "wins_against_logged", "wins_against_ours")
    assert wins == [[53, 29, 29], [53, 28, 14]]
    # The second analysis has 7, and leaves out the table on which our FLAML has no score.
    assert cells(batches, "better", "worse") == [[18, 21], [42, 8]]
