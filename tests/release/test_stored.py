"""What each release stored opens, and gives what that release itself gave on opening it."""

import pytest

from tests.release import stored
from tests.release.compare import losses
from tests.release.driving import recorded, usual


@pytest.fixture(scope="module")
def site():
    with stored.Site() as running:
        yield running


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", ["ceac667", "658eff5"])
def test_a_store_is_whole(release, kind, request, site, tmp_path):
    recording = recorded(f"stores/{release}/{kind}.json")
    made = recording["made"]
    if kind == "sqlite":
        store = stored.restore_sqlite(release, tmp_path, made["time"])
    else:
        url = request.getfixturevalue("postgres").new_database()
        store = stored.restore_postgres(release, url, made["time"])
    for job in map(recording["seen"].get, made["jobs"]):
        if release == "ceac667":  # it gave no document for a 404, and did not count the page
            job["total"] += len(job["failed"])
        job.pop("warning", None)  # only wording
    lost = losses(recording["seen"], stored.open_store(usual(site) | store, site, made))
    assert not lost, "\n".join(lost)
    # Jobs read only the pages that were left.
    assert {part: site.pages_read(part) for part in ("done", "cancelled", "crawl", "batch")} == {
        "done": [],
        "cancelled": [],
        "crawl": ["/crawl/cedar", "/crawl/slow"],
        "batch": ["/batch/cedar", "/batch/slow"],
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
