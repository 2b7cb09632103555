import os
import secrets
import shutil
import tempfile
from pathlib import Path

import pytest
from helpers import make_job
from hypothesis import settings

from unpeeked.records.provenance import new_run
from unpeeked.referee.cores import Share, physical_cores
from unpeeked.referee.referee import Referee

os.environ["UNPEEKED_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def open_folder():
    """Outside /tmp and open to all, so that nothing but a guard keeps a job out of it."""
    folder = Path(tempfile.mkdtemp(prefix="unpeeked-test-", dir="/var/tmp"))
    for place in (folder, folder / "exposed", folder / "records"):
        place.mkdir(exist_ok=True)
        place.chmod(0o777)
    for name in ("source.csv", "exposed/source.csv", "records/run.jsonl", "cache.arff"):
        (folder / name).write_text("labels")
        (folder / name).chmod(0o644)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def referee(open_folder):
    with Referee(new_run(), hide=[str(open_folder / "exposed/source.csv")]) as referee:
        yield referee


@pytest.fixture(scope="session")
def race(referee):
    def race(system, table=None, core=0, **changes):
        return referee.judge(make_job(system, table, **changes), Share((physical_cores()[core],)))

    return race


@pytest.fixture
def marker():
    """A process name that only this test's processes bear."""
    return f"job-{secrets.token_hex(5)}"
