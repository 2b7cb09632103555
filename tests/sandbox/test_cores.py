import pytest

from unpeeked.core.errors import UnpeekedError
from unpeeked.core.protocol import Cores
from unpeeked.sandbox.cores import make_pool, physical_cores

pytestmark = pytest.mark.quick


@pytest.fixture
def hyperthreaded(tmp_path):
    """Four cores, whose siblings are numbered as Intel does: 0 and 4, 1 and 5, and so on."""
    for cpu in range(8):
        folder = tmp_path / f"cpu{cpu}" / "topology"
        folder.mkdir(parents=True)
        (folder / "thread_siblings_list").write_text(f"{cpu % 4},{cpu % 4 + 4}\n")
    return tmp_path


def test_siblings_go_to_the_same_job(hyperthreaded):
    pool = make_pool(2, 2, physical_cores(set(range(8)), hyperthreaded))
    assert [pool.share(w, Cores.PINNED).cpus for w in (0, 1)] == [(0, 1, 4, 5), (2, 3, 6, 7)]


def test_shared_jobs_get_the_pool_and_not_the_machine(hyperthreaded):
    pool = make_pool(2, 1, physical_cores(set(range(8)), hyperthreaded))
    assert [pool.share(w, Cores.SHARED).cpus for w in (0, 1)] == [(0, 1, 4, 5)] * 2


def test_two_siblings_are_not_two_cores(hyperthreaded):
    with pytest.raises(UnpeekedError, match=r"needs 2 physical cores.*offers 1. Set workers=1"):
        make_pool(2, 1, physical_cores({0, 4}, hyperthreaded))
