"""The plan of docs/replication.md, and the records that it has so far."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

from unpeeked.data.suites.study106 import CATALOGUE
from unpeeked.run.compose import compose_config, named_protocols
from unpeeked.run.plan import make_plan


@pytest.fixture(scope="module")
def plan():
    """Made with no table and no network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("UNPEEKED_MIRROR", raising=False)
        config = compose_config(["suite=study106", f"locks={ROOT}/data/locks"], "config")
        return make_plan(config, named_protocols())


def test_each_table_has_eight_cooperative_jobs_and_four_replayed_cells(plan):
    main = [entry for entry in plan.entries if entry.experiment == "main"]
    assert len(main) == 106 * 8 * 3
    assert len({entry.job.key for entry in main}) == 106 * 8
    assert {entry.job.deadline for entry in main} == {"cooperative"}
    moments = {(entry.protocol.deadline, entry.replayed_at_s) for entry in main}
    assert moments == {("cooperative", None), ("external", 90)}
    seeds = {(entry.job.system.name, entry.job.seed) for entry in main}
    assert seeds == {("orcetra", 42), ("flaml", 42), ("autogluon", 0)}


def test_the_noise_floor_has_a_real_deadline_and_another_seed_on_the_drawn_tables(plan):
    side = [entry for entry in plan.entries if entry.experiment != "main"]
    assert len(side) == 30 * 3
    assert {(e.job.seed, e.job.limit_s, e.replayed_at_s) for e in side} == {(43, 90, None)}
    drawn = np.random.default_rng(0).choice(106, 30, replace=False)
    ids = pd.read_csv(CATALOGUE, usecols=["dataset_id"]).dataset_id[drawn]
    assert {entry.job.dataset.source.number for entry in side} == set(ids)


def test_all_three_systems_share_one_lock_with_the_studys_versions(plan):
    (lock,) = {system.lock for system in plan.systems()}
    assert {"autogluon-tabular==1.5.0", "flaml==2.5.0", "scikit-learn==1.7.2"} <= set(lock.pins)
