"""One suite for every built-in system, on a table with all that has broken other benchmarks."""

import numpy as np
import pandas as pd
import pytest
from helpers import customers

from unpeeked.core.metrics import METRICS
from unpeeked.core.protocol import Selection
from unpeeked.data.roles import Roles, assign_roles
from unpeeked.run.compose import compose_config
from unpeeked.store.status import Status
from unpeeked.systems.catalogue import ADAPTERS, find_system


def awkward(target):
    frame = customers(400)
    targets = {
        "boolean": frame.churn == "yes",
        "classes": pd.Categorical(
            np.where(
                frame.index == 5, "rare", np.where(frame.spend > 600, 'very, "very"', frame.churn)
            ),
            ["unused", "yes", "no", 'very, "very"', "rare"],
        ),
        "amount": frame.spend.abs() + frame.visits,
    }
    frame = frame.assign(
        churn=targets[target],
        empty=np.nan,
        town=frame.town.astype(object)
        .mask(frame.index % 9 == 0, "oslo")
        .mask(frame.index % 11 == 0),
        street=[f"street {i // 2}" for i in frame.index],
        member=frame.visits > 9,
        joined=pd.date_range("2030-01-01", periods=400),
        visits=frame.visits.mask(frame.index % 7 == 0).mask(frame.index == 3, np.inf),
    )
    frame.loc[:2, "churn"] = None if target == "classes" else frame.churn[:3]
    names = {"spend": 'spend ["net", {EUR}]: <1', "visits": "y"}
    return assign_roles(frame.rename(columns=names), Roles("churn"), "awkward")


@pytest.mark.parametrize(
    ("target", "metric"),
    [
        ("boolean", "accuracy"),
        ("classes", "balanced_accuracy"),
        ("classes", "log_loss"),
        ("boolean", "roc_auc"),
        ("amount", "rmsle"),
    ],
)
@pytest.mark.parametrize("name", ADAPTERS)
def test_a_built_in_system_hands_in_a_sound_answer(race, name, target, metric):
    system = find_system(name, compose_config([]).system, {})
    if METRICS[metric].needs_probabilities and not system.gives_probabilities:
        pytest.skip(f"{name} declares that it gives no probabilities")
    selection = Selection.VALIDATION if system.uses_selection else None
    record = race(
        system,
        awkward(target),
        metric=metric,
        selection=selection,
        budget_s=1.5,
        grace_s=60,
        max_processes=512,
    )
    assert (record.status, record.ending) == (Status.OK, "finished"), record.log
    error, floor = (METRICS[metric].error(score) for score in (record.score, record.constant_score))
    assert error == pytest.approx(floor) if name == "constant" else error < floor
