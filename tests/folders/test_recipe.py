"""A folder remembers how it was made, and survives the loss of its hidden files."""

import json

import pytest
import yaml

import plainpage
from tests.crawling import RECIPE, Mirror, command
from tests.helpers import fails
from tests.origin import PROSE, article, linking


@pytest.fixture
def site(origin, tmp_path):
    mirror = Mirror(origin, tmp_path / "site")
    mirror.page("/", "/docs/a", "/docs/b", "/blog/c")
    for path in ("/docs/a", "/docs/b", "/blog/c"):
        mirror.page(path)
    return mirror


def test_a_refresh_needs_no_option_again(site):
    site.crawl(
        "--include-paths", "^/docs", "--select", "p", "--format", "chunks", "--chunk-size", 300
    )
    assert site.refresh() == {} and site.report["unchanged"] == 3
    site.page("/docs/a", saying="News.")
    assert site.refresh() == {"changed": "docs/a.jsonl"} and "/blog/c" not in site.origin.paths
    assert all(
        "#" not in json.loads(line)["text"] for line in site.text("docs/a.jsonl").splitlines()
    )


def test_the_scope_and_the_options_can_change(site):
    site.crawl("--no-images")
    with fails("FILE_ERROR", "other options (exclude_paths). Add --refresh"):
        site.crawl("--exclude-paths", "^/docs")
    assert site.refresh("--exclude-paths", "^/docs") == {"removed": "docs/a.md docs/b.md"}
    assert site.refresh() == {}
    assert site.refresh("--exclude-paths", "") == {"added": "docs/a.md docs/b.md"}
    # Much text goes, but not by the site's doing.
    assert site.refresh("--select", "h1").keys() == {"changed"} and PROSE not in site.text(
        "index.md"
    )


def test_a_selector_that_matches_nothing_is_not_remembered(site):
    site.crawl()
    assert site.refresh("--select", ".typo").keys() == {"kept"} and site.refresh() == {}


def test_a_folder_holds_one_site_in_one_format(site, forbidden):
    site.crawl()
    before = site.files()
    with fails("FILE_ERROR", "holds a crawl of"):
        command(site.origin, "crawl", forbidden.url, "--out", site.root, "--refresh")
    (site.root / RECIPE).unlink()
    with fails("FILE_ERROR", "holds markdown"):
        site.crawl("--format", "chunks")
    assert site.files() == before


@pytest.mark.parametrize("rows", ["tables.csv", "tables.jsonl"])
def test_rows_stay_rows_without_the_recipe(site, rows):
    site.crawl("--format", rows)
    before = site.text(f"docs/a.{rows}")
    for flags in ([], ["--format", rows]):
        (site.root / RECIPE).unlink()
        assert site.refresh(*flags) == {} and site.text(f"docs/a.{rows}") == before


@pytest.mark.parametrize("lost", ["*.db", ".plainpage*"])
def test_chunks_are_still_ours_without_the_database(site, lost):
    site.crawl("--format", "chunks")
    (site.root / "docs/b.jsonl").write_text(site.text("docs/b.jsonl").replace("tide", "sea"))
    for file in list(site.root.glob(lost)):
        file.unlink()
    site.page("/docs/a", saying="News.")
    site.origin.add("/blog/c", "", 404)
    assert site.refresh() == {
        "changed": "docs/a.jsonl",
        "removed": "blog/c.jsonl",
        "kept": "docs/b.jsonl",
    }


def test_an_emptied_file_is_written_again(site):
    site.crawl()
    before = site.text("docs/a.md")
    (site.root / "docs/a.md").write_text("")
    assert site.refresh() == {"added": "docs/a.md"} and site.text("docs/a.md") == before


def test_a_file_of_the_users_may_have_a_folders_name(site):
    site.root.mkdir()
    (site.root / "docs").write_text("Mine")
    assert site.crawl().returncode == 0 and site.text("docs") == "Mine"
    assert list(site.files()) == ["blog/c.md", "docs_/a.md", "docs_/b.md", "index.md"]


def test_a_sessions_id_is_in_no_name_and_makes_no_change(origin, tmp_path):
    def reply(handler):
        link = f"/a;jsessionid={len(origin.requests):X}AB{origin.connections}"
        handler.send(article(handler.path, f"<p>{PROSE} <a href='{link}'>More</a></p>"))

    origin.handle("/", reply)
    origin.handle("/a", reply)
    site = Mirror(origin, tmp_path / "site")
    site.crawl()
    assert list(site.files()) == ["a.md", "index.md"] and site.refresh() == {}


def test_a_crawl_recovers_from_a_robots_txt_that_was_down(site):
    site.origin.add("/robots.txt", "", 503)
    assert "but 3 in scope were not read" in site.crawl().stderr
    site.origin.add("/robots.txt", "")
    assert "4 read, 0 failed, 0 skipped. Every page in scope was visited." in site.crawl().stderr


def test_a_chain_of_pages_that_differ_in_their_numbers_is_read_whole(origin, settings):
    for n in range(60):
        origin.add(f"/{n}", article("Readings", f"<p>{PROSE} {n}. <a href=/{n + 1}>Next</a></p>"))
    assert sum(bool(result.page) for result in plainpage.crawl(f"{origin.url}/0", settings)) == 60


def test_front_matter_is_yaml_whatever_the_page_says(site):
    head = '<meta name=description content="a\ufffe b\u2028 c\uffff">'
    site.origin.add(
        "/", article(head=head) + linking("Home"), content_type="text/html; charset=utf-8"
    )
    site.crawl()
    assert yaml.safe_load(site.text("index.md").split("\n---\n")[0])["description"].startswith("a")
