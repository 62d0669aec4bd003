"""Seeded outages and honest edits, played against a folder through the command line."""

import gzip
import json
import random
from email.utils import formatdate, parsedate_to_datetime

import pytest

import plainpage
from plainpage.engine.folder.folder import Entry
from plainpage.engine.folder.judging import Answers, Failure, Redirect, Verdicts
from tests.crawling import Mirror, command
from tests.folders.sites import EDITS, LANGUAGES, OUTAGES, Prose, html
from tests.helpers import fails
from tests.origin import PROSE, article, linking


def play_outages(site, mirror, kinds):
    before = mirror.files()
    for kind in kinds:
        for paths in ([site.rng.choice(site.paths[1:])], site.paths[1:4], site.paths):
            for path in paths:
                OUTAGES[kind](site, path)
            report = mirror.refresh()
            assert report.keys() == {"kept"} and mirror.files() == before, (kind, paths)
            assert mirror.last.returncode == (paths == site.paths), (kind, paths)
            site.restore()
        assert mirror.refresh() == {} and mirror.files() == before, kind


def play_edits(site, mirror, kinds):
    for kind in kinds:
        for paths in ([site.rng.choice(site.paths)], site.paths):
            for path in paths:
                EDITS[kind](site, path)
            report = mirror.refresh()
            assert report.keys() == {"changed"}, (kind, mirror.report["kept"])
            assert len(mirror.report["changed"]) == len(paths)
            site.restore()
            plainpage.undo(mirror.root)


@pytest.mark.parametrize(("turn", "lang"), list(enumerate(LANGUAGES)))
def test_no_outage_changes_a_file_and_every_edit_does(origin, tmp_path, turn, lang):
    site, mirror = Prose(origin, lang), Mirror(origin, tmp_path / "site")
    mirror.crawl()
    # Each kind meets two or three of the languages.
    play_outages(site, mirror, list(OUTAGES)[turn % 2 :: 2])
    play_edits(site, mirror, list(EDITS)[turn % 2 :: 2])


@pytest.mark.parametrize("seed", range(2))
def test_the_same_against_real_articles(origin, tmp_path, corpora, seed):
    """News from many countries. The outages keep each page's own title."""
    files = random.Random(seed).sample(sorted((corpora / "news").rglob("*.html.gz")), 11)
    pages = [gzip.decompress(file.read_bytes()) for file in files]
    texts = [(page.title, page.text.split("\n\n")) for page in map(plainpage.convert, pages)]
    site, mirror = Prose(origin, "de", seed, texts), Mirror(origin, tmp_path / "site")
    mirror.crawl()
    play_outages(site, mirror, list(OUTAGES)[seed::2])
    play_edits(site, mirror, ["the same new line", "a new title"])


@pytest.fixture
def site(origin):
    return Prose(origin, "en")


@pytest.fixture
def mirror(site, tmp_path):
    mirror = Mirror(site.origin, tmp_path / "site")
    mirror.crawl()
    return mirror


def test_a_long_notice_shows_by_the_pages_that_share_it(site, mirror):
    notice = site.paragraphs(12)
    for path in site.paths[1:3]:
        site.serve(path, site.texts[path][0], [*notice, f"{site.rng.getrandbits(64):x}"])
    assert mirror.refresh() == {"kept": "docs/aaa.md docs/bbb.md"}
    assert "what another page says" in mirror.report["kept"][0]["reason"]
    assert mirror.refresh("--trust-site") == {"changed": "docs/aaa.md docs/bbb.md"}


@pytest.mark.parametrize("flags", [["--no-main"], ["--format", "chunks"]])
def test_an_error_within_the_sites_frame(site, tmp_path, flags):
    frame = site.paragraphs(10)
    for path, (title, paragraphs) in site.texts.items():
        site.serve(path, title, paragraphs + frame)
    mirror = Mirror(site.origin, tmp_path / "site")
    mirror.crawl(*flags)
    site.serve("/docs/aaa", site.texts["/docs/aaa"][0], [site.apology, *frame])
    assert mirror.refresh().keys() == {"kept"}


def test_a_table_of_numbers_may_change_but_not_vanish(site, mirror):
    def prices():
        rows = (f"<tr><td>{site.rng.random():.3}<td>{site.rng.random():.3}" for _ in range(60))
        return article("Prices", f"<table><tr><th>Bid<th>Ask{''.join(rows)}</table>")

    site.origin.add("/docs/aaa", prices())
    mirror.refresh("--trust-site")
    site.origin.add("/docs/aaa", prices())
    assert mirror.refresh() == {"changed": "docs/aaa.md"}
    site.serve("/docs/aaa", "Prices", [site.apology])
    assert mirror.refresh() == {"kept": "docs/aaa.md"}


def test_pages_that_really_move_or_go_are_followed(site, mirror):
    for path in site.paths[1:8]:
        title, paragraphs = site.texts[path]
        site.serve(f"/v2{path}", title, [*paragraphs, "Moved."])
        site.origin.redirect(path, f"/v2{path}", 301 if path < "/docs/e" else 302)
    site.origin.redirect("/docs/hhh", "/docs/jjj", 301)
    site.origin.add("/docs/iii", "", 410)
    assert mirror.refresh().keys() == {"added", "removed"}
    assert (len(mirror.report["added"]), len(mirror.report["removed"])) == (7, 9)


def test_a_page_may_be_split_but_pages_may_not_all_be_cut_short(site, mirror):
    title, paragraphs = site.texts["/docs/aaa"]
    site.paths.append("/docs/more")
    site.restore()
    site.serve("/docs/aaa", title, paragraphs[:1])
    site.serve("/docs/more", "More", paragraphs[1:])
    assert mirror.refresh() == {"added": "docs/more.md", "changed": "docs/aaa.md"}
    for path in site.paths[2:5]:
        title, paragraphs = site.texts[path]
        site.serve(path, title, [*paragraphs[: len(paragraphs) * 2 // 3], site.apology])
    site.serve("/parked", "For sale", site.paragraphs(9))
    site.origin.redirect("/docs/jjj", "/parked", 301)
    assert mirror.refresh() == {"kept": "docs/bbb.md docs/ccc.md docs/ddd.md docs/jjj.md"}


def test_a_new_page_that_is_the_error_page_gets_no_file(site, mirror):
    site.paths.append("/docs/new")
    site.restore()
    for path in ("/docs/aaa", "/docs/new"):
        site.serve(path, "Sorry", [site.apology])
    assert mirror.refresh() == {"kept": "docs/aaa.md"}
    mirror.crawl()
    assert "docs/new.md" not in mirror.files()


def test_a_maintenance_pages_date_is_not_kept(site, tmp_path):
    def serve(date, text_of):
        def reply(handler):
            since = handler.headers["If-Modified-Since"]
            is_same = since and parsedate_to_datetime(since).timestamp() >= date
            body = "" if is_same else html(*text_of(handler.path), site.paths)
            handler.send(body, 304 if is_same else 200, last_modified=formatdate(date, usegmt=True))

        for path in site.paths:
            site.origin.handle(path, reply)

    mirror = Mirror(site.origin, tmp_path / "site")
    serve(10**9, site.texts.get)
    mirror.crawl()
    before = mirror.files()
    serve(10**9 + 9999, lambda path: ("Maintenance", [site.apology]))
    assert mirror.refresh().keys() == {"kept"}
    serve(10**9, site.texts.get)
    assert mirror.refresh() == mirror.refresh("--trust-site") == {} and mirror.files() == before


def test_a_folder_that_needed_the_browser_remembers_it(origin, tmp_path, chromium, monkeypatch):
    def app(text):
        script = f"<script>root.innerHTML = {json.dumps(f'<p>{text}')}</script>"
        origin.add("/", f"<title>App</title><div id=root></div>{script}")

    mirror = Mirror(origin, tmp_path / "site")
    app(PROSE)
    with monkeypatch.context() as patch:
        patch.setenv("PLAINPAGE_RENDER", "auto")
        mirror.crawl()
    app(f"{PROSE} News.")
    assert mirror.refresh() == {"changed": "index.md"} and "News." in mirror.text("index.md")
    with fails("INVALID_PARAM", "not enabled"):
        plainpage.mirror(origin.url, mirror.root, plainpage.Settings(allow=[origin.authority]))


def test_a_list_of_urls_is_checked_again_and_judged(site, tmp_path):
    def run(*flags):
        urls = [site.origin.url + path for path in site.paths[:4]]
        result = command(site.origin, "fetch", *urls, "--out", tmp_path, "--workers", 1, *flags)
        return result.returncode, result.stderr.splitlines()[-1].partition(".")[0]

    def text(name):
        return next(tmp_path.glob(f"*/docs/{name}.md")).read_text()

    assert run() == (0, "4 read, 0 failed, 0 skipped")
    before = text("bbb")
    EDITS["the same new line"](site, "/docs/aaa")
    OUTAGES["a wall under the page's title"](site, "/docs/bbb")
    OUTAGES["301 to a sign-in"](site, "/docs/ccc")
    assert run() == (1, "1 read, 1 done earlier, 2 held back, 0 failed, 0 skipped")
    assert site.apology in text("aaa") and text("bbb") == before
    assert run("--trust-site") == (0, "2 read, 2 done earlier, 0 failed, 0 skipped")
    assert len(plainpage.undo(tmp_path).changed) == 2 and text("bbb") == before


def test_pages_that_differ_only_in_an_image_or_a_link_are_both_kept(origin, tmp_path):
    origin.add("/", linking("Home", "/a", "/b", "/c", "/c/index.html"))
    for path, more in [("/a", "<img src=/a.png alt=Plan>"), ("/b", "<img src=/b.png alt=Plan>")]:
        origin.add(path, article(body=f"<p>{PROSE} {more}</p>"))
    for path in ("/c", "/c/index.html"):
        origin.add(path, article(body=f"<p>{PROSE} <a href='#top'>Up</a></p>"))
    mirror = Mirror(origin, tmp_path / "site")
    mirror.crawl()
    assert list(mirror.files()) == ["a.md", "b.md", "c.md", "index.md"]


def saying(text):
    return Entry(data="a hash", edition=text, digest=text)


def text_of(entry):
    return entry.edition


@pytest.mark.parametrize(("failing", "is_outage"), [(0, False), (6, True)])
def test_many_404s_amid_other_failures_are_an_outage(failing, is_outage):
    answers = Answers({f"http://a.test/{n}": saying(str(n)) for n in range(20)})
    answers |= {f"http://a.test/{n}": Failure("Why", n < 5) for n in range(5 + failing)}
    assert Verdicts(answers, answers, answers.get, text_of).is_outage == is_outage


def test_only_a_404_or_a_move_removes_a_file():
    rng = random.Random(0)
    texts = {f"http://a.test/{n}": " ".join(rng.choices(PROSE.split(), k=50)) for n in "abcdefgh"}
    *files, one, other = texts
    old = {url: saying(text) for url, text in texts.items()}
    for _ in range(300):
        new = {url: rng.choice(["", "Sorry", *texts.values()]) for url in texts}
        kinds = [
            saying,
            lambda _: Redirect(rng.choice([one, other]), rng.random() < 0.5),
            lambda _: Failure("Why", rng.random() < 0.5),
        ]
        answers = Answers({url: rng.choice(kinds)(new[url]) for url in files if rng.random() < 0.8})
        answers |= {url: saying(new[url]) for url in (one, other)}
        verdicts = Verdicts(files, answers, old.get, text_of)
        assert not verdicts.removed & verdicts.held.keys()
        for url in set(files) - verdicts.held.keys():
            answer = answers[url]
            if url not in verdicts.removed:
                assert isinstance(answer, Entry) and len(new[url]) > 10
            elif isinstance(answer, Redirect):
                assert answer.is_permanent or new[answer.to] == texts[url]
            else:
                assert answer.is_gone
