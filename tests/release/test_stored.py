"""What release ceac667 stored opens, and gives what the release itself gave on opening it."""

import pytest

from tests.release import stored
from tests.release.compare import losses
from tests.release.driving import recorded, usual


@pytest.fixture(scope="module")
def site():
    with stored.Site() as running:
        yield running


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def opened(request, site, tmp_path_factory):
    """What the release saw in the store, and what today's code sees."""
    recording = recorded(f"{request.param}.json")
    made = recording["made"]
    if request.param == "sqlite":
        store = stored.restore_sqlite(tmp_path_factory.mktemp("store"), made["time"])
    else:
        url = request.getfixturevalue("postgres").new_database()
        store = stored.restore_postgres(url, made["time"])
    return recording["seen"], stored.open_store(usual(site) | store, site, made)


@pytest.mark.parametrize(
    "part",
    [
        *("keys", "usage", "refusals", "billing", "cursor", "cache"),
        *("finished crawl", "finished batch", "unfinished crawl", "unfinished batch"),
    ],
)
def test_the_store_is_whole(opened, part):
    before, today = opened
    lost = losses(before[part], today[part], part)
    assert not lost, "\n".join(lost)


def test_jobs_read_only_the_pages_that_were_left(opened):
    assert opened[1]["read"] == {
        "done": [],
        "crawl": ["/crawl/cedar", "/crawl/slow"],
        "batch": ["/batch/cedar", "/batch/slow"],
        "long": [],
    }


def test_a_half_done_folder_is_finished(site, tmp_path):
    before = recorded("files.json")["folder"]
    today = stored.resume_folder(usual(site), site, tmp_path / "site")
    # A page that failed is tried again.
    assert today["read"] == ["/folder/cedar", "/folder/missing", "/folder/slow"]
    assert today["files"].keys() == before["files"].keys()
    for name, text in before["files"].items():
        front, _, content = text.partition("\n---\n")
        front_today, _, content_today = today["files"][name].partition("\n---\n")
        assert content_today == content
        assert set(front_today.splitlines()) >= set(front.splitlines())


def test_a_cursor_of_the_command_line_goes_on(site, tmp_path):
    files = recorded("files.json")
    assert stored.resume_cursor(usual(site), site, tmp_path, files["cursor"]) == files["rest"]
