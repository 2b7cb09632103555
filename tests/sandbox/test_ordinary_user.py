import os
import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.mark.parametrize(
    "marks", ["not two_cores", pytest.param("two_cores", marks=pytest.mark.two_cores)]
)
@pytest.mark.skipif(os.geteuid() != 0, reason="this run is an ordinary user's already")
def test_the_referees_tests_pass_for_an_ordinary_user(marks):
    # The tests whose outcome can depend on the user's rights.
    tests = [
        ROOT / "tests/sandbox/test_clock.py",
        ROOT / "tests/sandbox/test_confinement.py",
        ROOT / "tests/sandbox/test_inheritance.py",
        ROOT / "tests/sandbox/test_ordinary_user.py",
        ROOT / "tests/referee/test_faults.py",
        ROOT / "tests/referee/test_sealed_labels.py",
        ROOT / "tests/cli/test_run_faults.py",
    ]
    # These are slow, and the rest of their files covers the same rights.
    left_out = (
        "not (crash_the_scorer or (killed_runner and not 9) or _record_is_named or second_run)"
    )
    options = ["-q", "-p", "no:cacheprovider", "-m", marks, "-k", left_out]
    launcher = [sys.executable, ROOT / "tests/as_ordinary_user.py"]
    done = subprocess.run(
        [*launcher, "-m", "pytest", *options, *tests],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert "this run is an ordinary user's already" in done.stdout
