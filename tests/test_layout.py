import subprocess
import sys

import pytest
from helpers import ROOT

from unpeeked.cli import COMMANDS

pytestmark = pytest.mark.quick

LIBRARY = ROOT / "src/unpeeked"


def test_the_library_knows_orcetra_only_as_plug_ins():
    files = [file for file in LIBRARY.rglob("*.*") if file.suffix != ".pyc"]
    naming = {str(f.relative_to(LIBRARY)) for f in files if b"orcetra" in f.read_bytes().lower()}
    plug_ins = {
        "systems/adapters/orcetra.py",
        "compare/readers/orcetra_logs.py",
        "data/suites/openml513.py",
        "data/suites/study106.py",
    }
    registers = {"systems/built_in.py", "compare/readers/files.py"}
    assert naming == plug_ins | registers


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_no_library(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "unpeeked", command, "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "hydra", "pydantic", "psutil", "tabulate"}
