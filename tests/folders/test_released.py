"""Folders that releases wrote open whole: ceac667's crawl folder, and 658eff5's of both kinds.

`python -m tests.folders.test_released SRC_OF_CEAC667 SRC_OF_658EFF5` wrote `released/`.
Never write it again to make a test pass.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import plainpage
from tests.bulk.making import resave, save, written
from tests.crawling import Mirror, allowing, command
from tests.origin import Origin
from tests.server import wait_for

RELEASED = Path(__file__).with_name("released")
# Files and records hold the site's URLs, so it must come back at the same address.
ADDRESS = ("127.0.0.1", 28412)
OPTIONS = "--exclude-paths", "draft", "--select", "h1, p"
INPUTS = {"in/a.html": "One", "in/deep/b.html": "Two", "in/c.html": "Three"}


class Site(Origin):
    def server_bind(self):
        self.server_address = ADDRESS
        wait_for(self._binds, 120)  # another run of these tests may have the port

    def _binds(self):
        try:
            super().server_bind()
        except OSError:
            return False
        return True


def serve(origin, root):
    site = Mirror(origin, root)
    site.page("/", "/a", "/b", "/c", "/draft", saying='See <a href="/a">this</a>.')
    for path in ("/a", "/b", "/c", "/draft"):
        site.page(path)
    return site


@pytest.fixture
def opened(tmp_path, monkeypatch):
    def copy(name):
        shutil.copytree(RELEASED / name, tmp_path / "out", copy_function=shutil.copyfile)
        for dump in (tmp_path / "out").glob(".*.sql"):
            with closing(sqlite3.connect(dump.with_suffix(".db"))) as database:
                database.executescript(dump.read_text())
            dump.unlink()
        return serve(origin, tmp_path / "out")

    monkeypatch.chdir(tmp_path)
    with Site() as origin:
        yield copy


@pytest.mark.parametrize("name", ["crawl-1", "crawl-2", "crawl-2-chunks"])
def test_a_crawls_folder(opened, name):
    site, end = opened(name), ".jsonl" if "chunks" in name else ".md"
    edited = site.root / f"c{end}"
    edited.write_text(edited.read_text() + "Mine.\n")
    os.utime(edited, (2**32, 2**32))
    before = written(site.root)
    assert "Nothing was downloaded" in site.crawl().stderr and site.origin.paths == []
    assert site.refresh() == ({"kept": "c.md"} if name == "crawl-1" else {})
    assert written(site.root) == before and "/draft" not in site.origin.paths
    site.page("/a", saying="News.")
    site.page("/c", saying="News.")
    site.origin.add("/b", "", 404)
    assert site.refresh() == {"changed": f"a{end}", "removed": f"b{end}", "kept": f"c{end}"}
    assert ("](a.md)" in site.text(f"index{end}")) == (name == "crawl-2")
    plainpage.undo(site.root)
    assert written(site.root) == before


@pytest.mark.parametrize("name", ["crawl-1", "crawl-2", "crawl-2-chunks"])
def test_a_crawls_folder_that_git_gave_other_line_ends(opened, name):
    site, end = opened(name), ".jsonl" if "chunks" in name else ".md"
    resave(site.root, mark=b"")
    site.page("/a", saying="News.")
    assert site.refresh() == {"changed": f"a{end}"}


def test_changes_that_the_release_had_not_reported(opened):
    site = opened("crawl-2-unreported")
    site.page("/b", "/new")
    site.page("/new")
    assert site.refresh() == {"added": "new.md"}


def test_a_bulk_folder(opened, tmp_path):
    site = opened("bulk-1")
    save(tmp_path, INPUTS | {"in/a.html": "News", "out/c.md": b"Mine."})
    before = written(site.root)
    result = command(site.origin, "convert", "in", "--out", "out", "--workers", 1)
    assert "2 read, 1 failed" in result.stderr and "c.md was changed by someone" in result.stderr
    site.page("/a", saying="News.")
    command(site.origin, "fetch", f"{site.origin.url}/a", "--out", "out", "--workers", 1)
    after = written(site.root)
    assert after.keys() == before.keys() and after["c.md"] == "Mine."
    assert "News" in after["a.md"] and "News" in after["127.0.0.1_28412/a.md"]
    plainpage.undo(site.root)
    plainpage.undo(site.root)
    assert written(site.root) == before


def test_a_bulk_folder_whose_input_was_renamed(opened, tmp_path):
    site = opened("bulk-1")
    before = written(site.root)
    save(tmp_path, {"new/a.html": "One", "new/c.html": "Another"})
    command(site.origin, "convert", "new", "--out", "out", "--workers", 1)
    after = written(site.root)
    assert after.keys() - before.keys() == {"c.html.md"} and after["c.md"] == before["c.md"]


def record(first, second):
    def run(source, *arguments):
        variables = os.environ | allowing(origin) | {"PYTHONPATH": source}
        line = [sys.executable, "-m", "plainpage", *map(str, arguments)]
        subprocess.run(line, env=variables, cwd=RELEASED, check=True)

    RELEASED.mkdir()
    with Site() as origin:
        site, crawl = serve(origin, None), ("crawl", origin.url, *OPTIONS, "--out")
        run(first, *crawl, "crawl-1")
        run(second, *crawl, "crawl-2", "--local-links")
        run(second, *crawl, "crawl-2-chunks", "--format", "chunks", "--chunk-size", 300)
        save(RELEASED, INPUTS)
        run(second, "convert", "in", "--out", "bulk-1")
        run(second, "fetch", f"{origin.url}/a", "--out", "bulk-1")
        shutil.rmtree(RELEASED / "in")
        site.page("/b", "/new")
        run(second, *crawl, "crawl-2-unreported", "--refresh")
        site.page("/new")
        run(second, *crawl, "crawl-2-unreported")
    for file in RELEASED.glob("*/.*.db"):
        with closing(sqlite3.connect(file)) as database:
            file.with_suffix(".sql").write_text("\n".join(database.iterdump()) + "\n")
        file.unlink()


if __name__ == "__main__":
    record(*sys.argv[1:])
