import runpy

from helpers import ROOT


def test_the_calibrated_margin_rejects_noise_and_keeps_a_planted_gain():
    shares = runpy.run_path(str(ROOT / "benchmarks/search_noise.py"))["measure"](100)
    assert shares["noise, guarded"] <= 0.05
    assert shares["noise, keep the best"] > 0.85
    assert shares["planted gain, guarded"] >= 0.8
