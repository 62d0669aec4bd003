"""Taking back a folder's changes, and losing nothing to a kill or a full disk."""

import errno
import itertools
import json
import os
import re
import shutil
import signal
import warnings
from pathlib import Path

import apsw
import pytest

import plainpage
from plainpage.engine.folder import records
from tests.bulk.making import save, written
from tests.crawling import Mirror, command
from tests.helpers import fails

NEWS = {"added": "new.md", "changed": "a.md", "removed": "b.md"}
UNDONE = {"added": "b.md", "changed": "a.md", "removed": "new.md"}


@pytest.fixture
def site(origin, tmp_path):
    mirror = Mirror(origin, tmp_path / "site")
    mirror.page("/", "/a", "/b", "/c")
    mirror.page("/a")
    mirror.page("/b")
    mirror.page("/c", saying='See <a href="/b">this</a> and <a href="/new">that</a>.')
    mirror.crawl("--local-links")
    return mirror


def change(site):
    site.page("/a", saying="News.")
    site.origin.add("/b", "", 404)
    site.page("/new")


def undo(site, *flags):
    report = json.loads(command(site.origin, "undo", site.root, *flags).stdout)
    lists = {name: report[name] for name in ("added", "changed", "removed", "kept")}
    return {
        name: " ".join(page["file"] for page in pages) for name, pages in lists.items() if pages
    }


def test_an_undo_restores_files_and_records_and_can_be_taken_back(site):
    before = written(site.root)
    change(site)
    assert site.refresh().items() > NEWS.items() and "](new.md)" in site.text("c.md")
    after = written(site.root)
    assert site.refresh() == {}  # a run that changes nothing is not one to undo
    assert undo(site) == UNDONE and written(site.root) == before
    assert undo(site, "--redo") == NEWS and written(site.root) == after
    assert undo(site) == UNDONE
    assert site.refresh().items() > NEWS.items() and "](new.md)" in site.text("c.md")
    with fails("FILE_ERROR", "nothing more to redo"):
        undo(site, "--redo")


def test_the_last_ten_runs_are_kept_in_bounded_space(site):
    versions, sizes = [], []
    for number in range(30):
        versions.append(written(site.root))
        site.page("/a", saying=f"{os.urandom(2000).hex()} " * 3 + "word " * number)
        site.refresh("--trust-site")
        sizes.append((site.root / ".plainpage.db").stat().st_size)
    assert sizes[-1] < 1.2 * sizes[14]
    for version in versions[:-11:-1]:
        assert undo(site) == {"changed": "a.md"} and written(site.root) == version
    with fails("FILE_ERROR", "nothing more to undo"):
        undo(site)


def test_large_runs_leave_room_for_fewer(site, monkeypatch):
    monkeypatch.setattr(records, "KEPT_BYTES", 0)
    for saying in ("One.", "Two."):
        site.page("/a", saying=saying)
        site.refresh()
    assert undo(site) == {"changed": "a.md"} and "One." in site.text("a.md")
    with fails("FILE_ERROR", "nothing more to undo"):
        undo(site)


def test_an_undo_leaves_the_users_edits(site):
    change(site)
    site.refresh()
    for name in ("a.md", "b.md", "new.md"):
        (site.root / name).write_text("Mine.")
    assert undo(site) == {"kept": "a.md b.md new.md"}
    assert [site.text(name) for name in ("a.md", "b.md", "new.md")] == ["Mine."] * 3


def test_a_narrowed_scope_comes_back(site):
    assert site.refresh("--exclude-paths", "^/b")["removed"] == "b.md"
    assert undo(site) == {"added": "b.md"} and site.refresh() == {}


def test_a_folder_that_is_not_ours_is_not_touched(origin, tmp_path):
    with fails("FILE_ERROR", "nothing to undo"):
        command(origin, "undo", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_batch_can_be_undone(tmp_path):
    def convert():
        batch = plainpage.convert_many(tmp_path / "in", tmp_path / "out", workers=1)
        assert all(result.page for result in batch)
        return written(tmp_path / "out")

    save(tmp_path, {"in/a.html": "One"})
    before = convert()
    save(tmp_path, {"in/a.html": "Two", "in/deep/b.html": "New"})
    convert()
    report = plainpage.undo(tmp_path / "out")
    assert [page["file"] for page in report.changed + report.removed] == ["a.md", "deep/b.md"]
    assert written(tmp_path / "out") == before and not (tmp_path / "out/deep").exists()
    assert "# Two" in convert()["a.md"]


def texts(site):
    return {name: re.sub("fetched_at.*", "", text) for name, text in written(site.root).items()}


def before_each_write(patch, act):
    """Those to the files, and each commit to the database."""

    def preceded(function):
        return lambda *arguments, **keywords: (act(), function(*arguments, **keywords))[1]

    for name in ("replace", "unlink", "write_bytes"):
        patch.setattr(Path, name, preceded(getattr(Path, name)))
    patch.setattr(apsw, "connection_hooks", [lambda db: db.set_commit_hook(lambda: bool(act()))])


def is_killed(at, run):
    """Runs it in a child, which gets SIGKILL before its write of that number."""
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if not child:
        writes = itertools.count(1)
        try:
            before_each_write(
                pytest.MonkeyPatch(),
                lambda: next(writes) == at and os.kill(os.getpid(), signal.SIGKILL),
            )
            run()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.parametrize("is_undo", [False, True])
def test_a_kill_at_any_write_loses_nothing(site, tmp_path, is_undo):
    versions = [texts(site)]
    change(site)
    shutil.copytree(site.root, tmp_path / "before the refresh")
    site.refresh()
    versions.append(texts(site))
    shutil.copytree(site.root, tmp_path / "before the undo")
    said = tmp_path / "said"

    def run():
        result = command(
            site.origin, *(["undo", site.root] if is_undo else site.arguments("--refresh"))
        )
        return json.loads(result.stdout)

    for at in itertools.count(1):
        shutil.rmtree(site.root)
        shutil.copytree(tmp_path / f"before the {'undo' if is_undo else 'refresh'}", site.root)
        said.write_text("")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                "plainpage.cli.output.emit_json", lambda r, _: said.write_text(json.dumps(r))
            )
            if not is_killed(at, run):
                break
        assert all(
            text in (versions[0].get(n), versions[1].get(n)) for n, text in texts(site).items()
        )
        # Whoever has seen the report does not run the command again.
        report = json.loads(said.read_text() or "null") or run()
        assert [len(report[name]) for name in NEWS] == [1, 1, 1], at
        assert texts(site) == versions[not is_undo], at
        if not said.read_text():
            plainpage.undo(site.root, redo=is_undo)
            assert texts(site) == versions[is_undo], at
    assert at > 15


def test_a_full_disk_at_any_write_loses_nothing(site, tmp_path):
    before = texts(site)
    change(site)
    shutil.copytree(site.root, tmp_path / "before")
    for at in itertools.count(1, 2):
        shutil.rmtree(site.root)
        shutil.copytree(tmp_path / "before", site.root)
        writes = itertools.count(1)

        def fill(writes=writes, at=at):
            if next(writes) >= at:
                raise OSError(errno.ENOSPC, "No space left on device")

        with pytest.MonkeyPatch.context() as patch:
            before_each_write(patch, fill)
            try:
                site.refresh()
                break
            except plainpage.Error as error:
                assert error.code == "FILE_ERROR" and "Cannot write" in error.message
        site.refresh()
        assert "News." in site.text("a.md") and undo(site) == UNDONE and texts(site) == before
    assert at > 15
