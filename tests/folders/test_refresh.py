"""Refreshing a folder: what changes, what never does, and what is reported."""

import json
import os
import shutil
import subprocess
import sys
from email.utils import formatdate

import pytest

from plainpage.engine import core
from plainpage.engine.folder.folder import Folder
from plainpage.model import request
from tests.crawling import Mirror, allowing, command
from tests.helpers import fails
from tests.origin import PROSE, article, linking, raw
from tests.server import wait_for

ALL = "a.md b.md c.md hub.md hub/x.md index.md"


@pytest.fixture
def site(origin, tmp_path):
    mirror = Mirror(origin, tmp_path / "site")
    mirror.page("/", "/a", "/b", "/c", "/hub")
    mirror.page("/hub", "/hub/x")
    for path in ("/a", "/b", "/c", "/hub/x"):
        mirror.page(path)
    mirror.crawl()
    return mirror


@pytest.fixture
def converted(monkeypatch):
    urls, perform = [], core.perform
    monkeypatch.setattr(core, "perform", lambda t: urls.append(t.request.url) or perform(t))
    return urls


def test_an_unchanged_site_is_asked_conditionally(site, converted):
    before = site.files()
    assert site.refresh() == {} and site.files() == before and converted == []
    asked = [r.path for r in site.origin.requests if r.headers["If-None-Match"]]
    assert len(asked) == len(set(asked)) == site.report["unchanged"] == 6
    assert site.report["stopped"] == "complete"


def test_changes_are_made_and_reported_once(site):
    before = site.files()
    site.page("/hub/x", "/new", saying="A new paragraph.")
    site.page("/new")
    site.origin.add("/a", "", 404)
    site.origin.add("/b", "", 410)
    assert site.refresh() == {"added": "new.md", "changed": "hub/x.md", "removed": "a.md b.md"}
    assert site.report["added"] == [{"url": f"{site.origin.url}/new", "file": "new.md"}]
    assert (
        "removed: a.md" in site.last.stderr and "1 added, 1 changed, 2 removed" in site.last.stderr
    )
    after = site.files()
    assert [name for name in after if after[name] != before.get(name)] == ["hub/x.md", "new.md"]
    assert "a.md" not in after and "A new paragraph." in site.text("hub/x.md")
    assert site.refresh() == {} and "Nothing was downloaded" in site.crawl().stderr
    assert site.files() == after


def test_an_empty_folder_is_filled(site):
    shutil.rmtree(site.root)
    assert site.refresh() == {"added": ALL}


def test_without_validators_the_same_bytes_are_not_converted(site, converted):
    url = site.origin.add("/a", linking("/a") + "<!-- built again -->")
    before = site.files()
    assert site.refresh() == site.refresh() == {} and site.files() == before
    assert converted == [url]


@pytest.mark.parametrize(("date", "is_used"), [(0, True), (2**33, False)])
def test_a_date_is_used_only_once_it_is_past(site, date, is_used):
    site.origin.add("/a", linking("/a"), last_modified=formatdate(date, usegmt=True))
    site.refresh()
    site.refresh()
    assert any(r.headers["If-Modified-Since"] for r in site.origin.requests) == is_used


def test_another_version_converts_again(site, converted, monkeypatch):
    monkeypatch.setattr(request, "_spelling", lambda options: "a later version")
    before = site.files()
    assert site.refresh() == {} and site.files() == before and len(converted) == 6


def test_a_page_that_is_no_longer_linked_is_still_asked_for(site):
    site.page("/", "/hub")
    site.page("/a", saying="News.")
    site.origin.add("/b", "", 404)
    report = site.refresh()
    assert "a.md" in report["changed"] and report["removed"] == "b.md" and "c.md" in site.files()


@pytest.mark.parametrize("trouble", ["500", "403", "429", "hang-up", "empty", "blank", "robots"])
def test_a_hub_in_trouble_stays_and_its_children_are_refreshed(site, trouble):
    if trouble == "hang-up":
        site.origin.handle("/hub", raw())
    elif trouble == "robots":
        site.origin.add("/robots.txt", "User-agent: *\nDisallow: /hub$")
    elif trouble.isdigit():
        site.origin.add("/hub", "", int(trouble), retry_after="999")
    else:
        site.origin.add("/hub", "<html><body></body></html>" * (trouble == "blank"))
    site.page("/hub/x", saying="News.")
    before = site.files()["hub.md"]
    assert site.refresh() == {"changed": "hub/x.md", "kept": "hub.md"}
    assert site.files()["hub.md"] == before


def test_an_unreachable_robots_txt_keeps_everything(site):
    site.origin.add("/robots.txt", "", 503)
    assert site.refresh() == {"kept": ALL.removesuffix(" index.md")}
    assert site.origin.paths == ["/", "/robots.txt"]
    assert site.report["warning_codes"] == ["PAGES_KEPT"]
    assert site.crawl("--refresh").returncode == 1


def test_a_404_is_asked_twice(site):
    page, statuses = site.origin.replies["/a"], [404]
    site.origin.handle("/a", lambda h: h.send("", statuses.pop()) if statuses else page(h))
    assert site.refresh() == {} and site.report["failed"] == []


def sorry(handler, detail=""):
    handler.send(article("Back soon", f"<p>{PROSE} {detail}</p>"))


OUTAGES = {
    "404": lambda h: h.send("", 404),
    "404 but for the start": lambda h: sorry(h) if h.path == "/" else h.send("", 404),
    "one page": sorry,
    "one page that names the path": lambda h: sorry(h, h.path),
    "302": lambda h: sorry(h) if h.path == "/down" else h.send("", 302, location="/down"),
    "301": lambda h: sorry(h) if h.path == "/" else h.send("", 301, location="/"),
}


@pytest.mark.parametrize("kind", OUTAGES)
def test_an_outage_touches_nothing(site, kind):
    before, pages = site.files(), site.origin.replies
    site.origin.replies, fallback = {}, site.origin.fallback
    site.origin.fallback = OUTAGES[kind]
    assert site.refresh() == {"kept": ALL} and site.last.returncode == 1
    assert site.report["stopped"] == ("start_failed" if kind == "404" else "outage")
    site.origin.replies, site.origin.fallback = pages, fallback
    assert site.refresh() == {} and site.files() == before


def test_a_site_that_has_really_shrunk(site):
    for path in ("/a", "/b", "/hub", "/hub/x"):
        del site.origin.replies[path]
    site.origin.replies["/c"] = site.origin.replies["/"]
    assert site.refresh() == {"kept": ALL} and "--trust-site" in site.last.stderr
    assert site.refresh("--trust-site") == {"removed": ALL.removesuffix(" index.md")}
    assert list(site.files()) == ["index.md"] and not (site.root / "hub").exists()


def test_a_few_error_pages_do_not_replace_files(site):
    site.origin.handle("/a", sorry)
    site.origin.handle("/b", sorry)
    site.page("/c", saying="News.")
    assert site.refresh() == {"changed": "c.md", "kept": "a.md b.md"}


@pytest.mark.parametrize(
    ("status", "title", "report"),
    [
        (301, "Other", {"added": "z.md", "removed": "a.md"}),
        (302, "/a", {"added": "z.md", "removed": "a.md"}),
        (302, "Sign in", {"kept": "a.md"}),
    ],
)
def test_a_page_that_redirects(site, status, title, report):
    site.origin.redirect("/a", "/z", status)
    site.page("/z", title=title)
    assert site.refresh() == report
    site.origin.add("/a", "", 404)  # the page is now known by where it led
    assert site.refresh() == ({"removed": "a.md"} if "kept" in report else {})


def test_a_page_that_moves_and_keeps_its_files_name(site):
    site.origin.redirect("/a", "/a.html", 301)
    site.page("/a.html", title="/a")
    assert site.refresh() == {"changed": "a.md"}
    assert site.report["changed"][0]["previous_url"] == f"{site.origin.url}/a"


def test_duplicates_keep_their_roles_until_they_differ(site):
    site.page("/copy", title="/a")
    site.page("/", "/copy", "/a", "/b", "/c", "/hub")
    assert site.refresh().keys() <= {"changed"}
    site.origin.add("/a", "", 500)
    assert site.refresh() == {"kept": "a.md"}
    site.origin.add("/a", "", 404)
    assert site.refresh() == {"added": "copy.md", "removed": "a.md"}
    site.page("/a", saying="Its own words.")
    assert site.refresh() == {"added": "a.md"}


def test_a_lower_limit_removes_nothing(site):
    site.origin.add("/a", "", 404)
    assert site.refresh("--limit", 2) == {"kept": ALL.removesuffix(" index.md")}
    assert site.origin.paths == ["/", "/robots.txt", "/a"] and site.report["stopped"] == "limit"
    assert all("--limit" in page["reason"] for page in site.report["kept"])
    assert site.refresh() == {"removed": "a.md"}


def test_pages_pushed_past_the_limit_are_still_refreshed(site):
    shutil.rmtree(site.root)
    site.crawl("--limit", 2)
    site.page("/", "/b", "/a")
    site.page("/a", saying="News.")
    report = site.refresh("--limit", 2)
    assert report["added"] == "b.md" and "a.md" in report["changed"]


def test_a_higher_limit_is_remembered(site):
    paths = [f"/p/{n}" for n in range(101)]
    site.page("/hub/x", *paths)
    site.crawl("--limit", 500)
    assert site.refresh().keys() <= {"changed"} and len(site.report["failed"]) == len(paths)


def test_the_users_files_are_never_touched(site, tmp_path):
    (site.root / "notes.md").write_text("Mine.")
    for name in ("a.md", "b.md"):
        (site.root / name).write_text(site.text(name).replace("---\n", "---\ntags: [x]\n", 1))
    (site.root / "hub").rename(tmp_path / "moved")
    (site.root / "hub").symlink_to(tmp_path / "moved")
    site.page("/a", saying="News.")
    site.origin.add("/b", "", 404)
    site.origin.add("/hub/x", "", 404)
    before = site.files()
    assert site.refresh() == {"kept": "a.md b.md hub/x.md"} and site.files() == before
    assert "You have edited" in site.last.stderr and (tmp_path / "moved/x.md").exists()
    (site.root / "hub").unlink()
    for name in ("a.md", "b.md", "c.md"):
        (site.root / name).unlink()
    assert site.refresh() == {"added": "c.md", "changed": "a.md", "removed": "b.md hub/x.md"}


def test_what_a_plain_run_adds_after_a_report_is_in_the_next(site):
    site.page("/hub/x", "/new")
    site.refresh()
    site.page("/new")
    site.crawl()
    assert site.refresh() == {"added": "new.md"}


def test_a_killed_refresh_loses_nothing(site):
    site.page("/a", saying="News.")
    site.origin.add("/b", "", 404)
    page, before = site.origin.replies["/hub/x"], site.files()
    site.origin.handle("/hub/x", lambda handler: site.origin.closing.wait(30))
    site.origin.requests.clear()
    line = [sys.executable, "-m", "plainpage", *site.arguments("--refresh")]
    with subprocess.Popen(line, env=os.environ | allowing(site.origin)) as first:
        wait_for(lambda: "/hub/x" in site.origin.paths)
        with fails("FILE_ERROR", "Another run"):
            site.refresh()
        first.kill()
    assert site.files() == before
    site.origin.handle("/hub/x", page)
    assert site.refresh() == {"changed": "a.md", "removed": "b.md"}


def test_a_rendered_page_is_rendered_again(origin, tmp_path, chromium):
    site = Mirror(origin, tmp_path / "site")
    script = "fetch('/data').then(r => r.text()).then(t => root.innerHTML = t)"
    origin.add("/", f"<title>App</title><div id=root></div><script>{script}</script>", etag='"1"')
    origin.add("/data", f"<p>{PROSE}")
    site.crawl("--render", "always")
    origin.add("/data", f"<p>{PROSE} News.")
    assert site.refresh("--render", "always") == {"changed": "index.md"}


@pytest.mark.parametrize(
    ("flag", "missing"), [("--refresh", "--out"), ("--trust-site", "--refresh")]
)
def test_flags_that_need_another(origin, flag, missing):
    with fails("INVALID_PARAM", missing):
        command(origin, "crawl", origin.url, flag)


@pytest.mark.parametrize("fields", [8, 12])
def test_a_folder_with_the_trails_of_an_earlier_release(origin, tmp_path, fields):
    mirror = Mirror(origin, tmp_path)
    mirror.page("/")
    mirror.page("/a")
    origin.add("/llms.txt", "- [A](/a): The first page", content_type="text/plain")
    mirror.crawl("--sitemap")
    with Folder.open(tmp_path) as folder:
        for url, reply in folder.records.items("reply"):
            trail = [*json.loads(folder.records.load(reply["trail"]))[:9], None, None, []]
            kept = folder.records.keep(json.dumps(trail[:fields]).encode())
            folder.records.set("reply", url, reply | {"trail": kept})
    assert mirror.refresh() == {} and mirror.report["unchanged"] == 2


def test_a_page_of_one_line_of_json_is_judged_by_its_words(origin, tmp_path):
    mirror = Mirror(origin, tmp_path)
    mirror.page("/", "/tides.md")
    origin.add("/tides.md", json.dumps({"tides": PROSE}), content_type="text/markdown")
    mirror.crawl()
    origin.add("/tides.md", '{"error": "down"}', content_type="text/markdown")
    assert mirror.refresh() == {"kept": "tides.md"}


def test_a_page_that_is_gone_is_asked_for_twice_and_fails_once(origin, tmp_path):
    mirror = Mirror(origin, tmp_path)
    mirror.page("/", "/a")
    mirror.page("/a")
    mirror.crawl()
    origin.add("/a", status=404)
    assert mirror.refresh() == {"removed": "a.md"}
    assert origin.paths.count("/a") == 2 and mirror.last.stderr.count("failed:") == 1
