"""A crawl to a folder, and carrying it on."""

import hashlib
import os
import random
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

import plainpage
from plainpage.engine.folder.contents import possible_paths, stem_of
from tests.bulk.making import resave
from tests.crawling import RECIPE, Mirror, add_pages, allowing, command
from tests.helpers import fails
from tests.origin import linking
from tests.server import wait_for


def test_files_mirror_the_site(origin, tmp_path):
    paths = ["/docs/", "/docs/a.html", "/docs/A", "/docs/a?p=2", "/..%2F..%2Fout", "/x.md/y", "/x"]
    title = 'a\n---\nb: "c'
    origin.add("/", linking(title, *paths))
    for path in paths:
        origin.add(path, linking(path))
    assert command(origin, "crawl", origin.url, "--out", tmp_path / "site").returncode == 0
    names = sorted(
        file.relative_to(tmp_path / "site").as_posix() for file in tmp_path.rglob("*.md")
    )
    assert names[:2] == ["_.._out.md", names[1]] and names[1].startswith("docs/A-")
    assert names[2:] == [
        "docs/a-p=2.md",
        "docs/a.md",
        "docs/index.md",
        "index.md",
        "x.md",
        "x_md/y.md",
    ]
    front = yaml.safe_load((tmp_path / "site/index.md").read_text().split("\n---\n")[0])
    assert (front["title"], front["url"]) == ('a --- b: "c', f"{origin.url}/")
    with fails("FILE_ERROR", "other options (main)"):
        command(origin, "crawl", origin.url, "--out", tmp_path / "site", "--no-main")


def test_no_url_can_escape_the_folder():
    rng = random.Random(0)
    pieces = [
        "..",
        "%2e%2e",
        "%2f",
        "%5c",
        "/",
        "\\",
        "%00",
        "C:",
        "con",
        "é" * 200,
        "~",
        "?",
        ".",
        "a",
    ]
    for _ in range(2000):
        stem = stem_of("http://a.test/" + "".join(rng.choices(pieces, k=8)), "http://a.test/")
        path = Path(next(possible_paths(stem, ".md", "")))
        assert not path.is_absolute()
        assert all(
            part[0] != "." and len(part.encode()) < 230 and not {*"\\:\0"} & {*part}
            for part in path.parts
        )


def test_a_killed_crawl_carries_on(origin, tmp_path):
    for n in range(30):
        origin.add(f"/{n}", linking(str(n), f"/{min(n + 1, 29)}"))
    real = origin.replies["/12"]
    origin.handle("/12", lambda handler: origin.closing.wait(30))
    arguments = ["crawl", f"{origin.url}/0", "--out", str(tmp_path)]
    with subprocess.Popen(
        [sys.executable, "-m", "plainpage", *arguments], env=os.environ | allowing(origin)
    ) as first:
        wait_for(lambda: "/12" in origin.paths)
        first.kill()
    origin.handle("/12", real)
    origin.requests.clear()
    assert "30 read" in command(origin, *arguments).stderr
    assert origin.paths == ["/robots.txt", *(f"/{n}" for n in range(12, 30))]
    (tmp_path / "7.md").unlink()
    for _ in range(2):
        assert "30 read" in command(origin, *arguments).stderr
    assert origin.paths.count("/7") == 1 and len(list(tmp_path.glob("*.md"))) == 30


def test_headers_are_sent_and_stay_out_of_the_folder(origin, tmp_path):
    add_pages(origin, home="/a", a="")
    header = ["--header", "Cookie: pass=opensesame"]
    command(origin, "crawl", origin.url, "--out", tmp_path / "site", *header)
    command(origin, "fetch", f"{origin.url}/a", *header)
    command(origin, "map", origin.url, *header)
    assert [request.headers["Cookie"] for request in origin.requests] == ["pass=opensesame"] * 5
    files = [file for file in (tmp_path / "site").rglob("*") if file.is_file()]
    assert len(files) == 4 and not any(b"opensesame" in file.read_bytes() for file in files)


@pytest.fixture
def site(origin, tmp_path):
    mirror = Mirror(origin, tmp_path / "site")
    mirror.page("/", "/a")
    mirror.page("/a")
    mirror.root.mkdir()
    return mirror


def parts_of(text):
    front, _, content = text.partition("\n---\n\n")
    return yaml.safe_load(front), content.removesuffix("\n")


def test_front_matter_has_a_hash_and_a_time(site):
    start = datetime.now(UTC).replace(microsecond=0)
    site.crawl()
    front, content = parts_of(site.text("a.md"))
    assert front["content_hash"] == hashlib.sha256(content.encode()).hexdigest()
    assert start <= datetime.fromisoformat(front["fetched_at"]) <= datetime.now(UTC)


def test_a_markdown_page_gets_one_front_matter(site):
    own = "---\ntitle: Tides\ntags: [sea]\n---"
    site.origin.add("/a", f"{own}\n\n# High water\n\n---\n\nNoon.", content_type="text/markdown")
    site.crawl()
    front, content = parts_of(site.text("a.md"))
    assert (front["title"], front["source_front_matter"]) == ("Tides", own)
    assert content == "# High water\n\n---\n\nNoon."


def test_a_finished_folder_says_that_nothing_was_downloaded(site):
    assert "--refresh" not in site.crawl().stderr
    said = site.crawl().stderr
    assert "Nothing was downloaded" in said and "--refresh" in said and site.origin.paths == []


def test_a_run_that_carries_on_repeats_what_the_first_could_not_read(site):
    site.origin.add("/sitemap.xml", "", 500)
    assert "sitemap.xml was not read" in site.crawl("--sitemap", "--limit", 1).stderr
    assert site.crawl("--sitemap").stderr.count("sitemap.xml was not read") == 1
    assert "/sitemap.xml" not in site.origin.paths


@pytest.mark.parametrize("kind", ["file", "link", "broken link", "folder"])
def test_what_has_a_pages_name_is_left_alone(site, tmp_path, kind):
    mine, name = tmp_path / "mine.txt", site.root / "a.md"
    if kind == "file":
        name.write_text("Mine")
    elif kind == "folder":
        name.mkdir()
    else:
        name.symlink_to(mine)
    if kind == "link":
        mine.write_text("Mine")
    before = name.lstat()
    site.crawl()
    assert len(list(site.root.glob("a-*.md"))) == 1
    site.origin.add("/a", "", 410)
    assert site.refresh()["removed"].startswith("a-")
    assert (name.lstat().st_ino, name.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert mine.read_text() == "Mine" if kind == "link" else not mine.exists()


def test_no_link_leads_a_file_out_of_the_folder(site, tmp_path):
    site.page("/", "/docs/a")
    site.page("/docs/a")
    (outside := tmp_path / "outside").mkdir()
    (site.root / "docs").symlink_to(outside)
    with fails("FILE_ERROR", "symbolic link"):
        site.crawl()
    (site.root / RECIPE).unlink()
    (site.root / RECIPE).symlink_to(outside / "journal")
    with fails("FILE_ERROR", "symbolic link"):
        site.crawl()
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("lost", ["*.jsonl", "*.db", ".plainpage*"])
def test_starting_afresh_reuses_our_files_and_spares_edits(site, lost):
    site.crawl()
    edited = site.text("index.md") + "My note.\n"
    (site.root / "index.md").write_text(edited)
    for file in list(site.root.glob(lost)):
        file.unlink()
    site.page("/a", saying="News.")
    site.crawl()
    site.refresh()
    assert list(site.files()) == ["a.md", "index.md"]
    assert "News." in site.text("a.md") and site.text("index.md") == edited


@pytest.mark.parametrize("lost", ["nothing", "*.db"])
@pytest.mark.parametrize("saved", [{}, {"mark": b""}, {"line_end": b"\n"}])
def test_other_line_ends_and_a_byte_order_mark_are_no_edit(site, saved, lost):
    site.page("/", "/a", "/b", "/c")
    site.page("/b")
    site.page("/c")
    site.crawl()
    (site.root / "c.md").write_text(site.text("c.md") + "My note.\n")
    resave(site.root, **saved)
    for file in list(site.root.glob(lost)):
        file.unlink()
    site.page("/a", saying="News.")
    site.page("/c", saying="News.")
    site.origin.add("/b", "", 410)
    assert site.refresh() == {"changed": "a.md", "removed": "b.md", "kept": "c.md"}


def test_a_file_with_other_line_ends_is_still_cited_by_its_page(site):
    site.page("/a", saying="Zebras graze.")
    site.crawl()
    clean = plainpage.find(site.root, "zebras").markdown
    resave(site.root)
    assert plainpage.find(site.root, "zebras").markdown == clean and site.origin.url in clean


def test_a_deleted_file_comes_back_though_its_page_has_a_copy(site):
    site.page("/", "/a", "/copy")
    site.page("/copy", title="/a")
    site.crawl()
    (site.root / "a.md").unlink()
    site.crawl()
    assert list(site.files()) == ["a.md", "index.md"]


def test_a_damaged_inventory_is_named(site):
    (site.root / ".plainpage.db").write_text("Not a database. " * 100)
    with fails("FILE_ERROR", "plainpage.db is damaged"):
        site.crawl()
