import runpy

import numpy as np
import pytest
from helpers import ROOT

from unpeeked.core.metrics import METRICS
from unpeeked.search.graders import Graders


def test_the_calibrated_margin_rejects_noise_and_keeps_a_planted_gain():
    shares = runpy.run_path(str(ROOT / "benchmarks/search_noise.py"))["measure"](100)
    assert shares["noise, guarded"] <= 0.05
    assert shares["noise, keep the best"] > 0.85
    assert shares["planted gain, guarded"] >= 0.8


@pytest.mark.parametrize("metric", ["balanced_accuracy", "roc_auc"])
def test_luck_does_not_clear_the_margin_of_a_start_that_names_one_class(metric):
    rng, rows = np.random.default_rng(0), 400
    graders = Graders((np.arange(rows) < 40) * 1, {"heldout": np.arange(rows)}, METRICS[metric])

    def predictions(chance):
        return np.column_stack([1 - chance, chance]) if metric == "roc_auc" else (chance > 0.5) * 1

    margin = graders.margin(predictions(np.zeros(rows)), max_looks=20)
    luck = [graders.score("heldout", predictions(rng.random(rows))) for _ in range(100)]
    assert max(luck) - 0.5 < margin < 0.2
