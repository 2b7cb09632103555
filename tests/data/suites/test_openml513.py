import pytest
from helpers import MIRROR, needs_mirror

from unpeeked.core.errors import UnpeekedError
from unpeeked.data.suites.openml513 import LOGS, fetch_logs, have_logs

pytestmark = pytest.mark.quick


@pytest.fixture
def download(serve, tmp_path, monkeypatch):
    monkeypatch.delenv("UNPEEKED_MIRROR", raising=False)
    monkeypatch.setenv("UNPEEKED_OFFLINE", "0")

    def download(answer):
        asked = []
        address = serve(lambda path, _: (asked.append(path), answer(path))[1]) + "/{commit}/{name}"
        return fetch_logs(tmp_path, address), asked

    return download


@needs_mirror("orcetra")
def test_the_logs_are_downloaded_from_their_pinned_commits(download, tmp_path):
    obstacle, asked = download(
        lambda path: (200, (MIRROR / "orcetra" / path.split("/")[-1]).read_bytes())
    )
    assert (obstacle, asked) == ("", [f"/{log.commit}/{log.name}" for log in LOGS])
    assert have_logs(tmp_path)


@pytest.mark.parametrize(
    ("answer", "words"), [((200, b"a login page"), "SHA-256"), ((503, b""), "503")]
)
def test_a_bad_download_is_not_kept_and_not_repeated(download, tmp_path, answer, words):
    obstacle, asked = download(lambda _: answer)
    assert words in obstacle
    assert (len(asked), list(tmp_path.iterdir())) == (1, [])


def test_offline_nothing_is_asked_for(download, monkeypatch):
    monkeypatch.setenv("UNPEEKED_OFFLINE", "1")
    assert download(lambda _: (200, b""))[1] == []
    assert "UNPEEKED_OFFLINE forbids downloads" in download(lambda _: (200, b""))[0]


def test_a_damaged_log_is_named(tmp_path):
    (tmp_path / LOGS[2].name).write_text("{}\n")
    with pytest.raises(UnpeekedError, match=f"{LOGS[2].name} is damaged"):
        fetch_logs(tmp_path)
