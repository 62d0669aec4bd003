"""Asking a site or a folder a question, and the crawls and maps that rank links in the same way."""

import asyncio
import gzip
import json
import os
import random
import stat
import threading
import time
from pathlib import Path

import apsw
import pytest

import plainpage
from plainpage.concurrency import processes
from plainpage.engine.find.answer import Ask, folder_named
from plainpage.engine.find.index import Index
from plainpage.engine.folder import searching
from plainpage.engine.folder.searching import find_in_folder
from tests.crawling import command, crawl
from tests.formats.test_pdf import make_pdf
from tests.origin import PROSE, article, linking

QUESTION = "How much does a berth cost for a night?"
ANSWER = "A berth costs eighteen pounds a night"
FEES = (
    f'<p>{PROSE}</p><h2 id="s-2">Visitors</h2><p>{ANSWER}. <a href="/log/z">Pay</a> at the office.'
)
OTHERS = [f"/log/{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "plainpage.engine.folder.searching.user_cache_path", lambda *_, **__: tmp_path
    )
    return tmp_path / "indexes"


def harbour(origin, path="/berth-costs", linked=True):
    """The answer is behind the last of many links."""
    for other in OTHERS:
        origin.add(other, linking(other))
    origin.add(path, article("Fees", FEES))
    return origin.add("/", linking("Home", *OTHERS, *[path] * linked))


def codes(answer):
    return [warning.code for warning in answer.warnings]


def pages_asked(origin):
    return [path for path in origin.paths if not path.endswith((".txt", ".xml"))]


def test_a_site_is_read_best_first_until_it_answers(origin, settings):
    answer = plainpage.find(harbour(origin), QUESTION, settings)
    text = f"{ANSWER}. Pay at the office."
    url = f"{origin.url}/berth-costs#s-2"
    assert answer.passages == [plainpage.Passage(text, "Fees", ["Fees", "Visitors"], url)]
    assert "/berth-costs" in pages_asked(origin)[:4]
    assert answer.pages_searched <= answer.pages_downloaded <= len(pages_asked(origin)) < 12
    ending = f"[Searched {answer.pages_searched} pages. There are more.]"
    assert answer.markdown == f"## [Fees > Visitors]({url})\n\n{text}\n\n{ending}"


@pytest.mark.parametrize("evidence", ["words", "description", "sitemap", "llms.txt"])
def test_what_leads_to_the_page(origin, settings, evidence):
    path = "/berth-costs" if evidence == "sitemap" else "/p/7"
    home = harbour(origin, path, linked=False)
    if evidence == "sitemap":
        listed = f"<urlset><url><loc>{origin.url}{path}</loc></url></urlset>"
        origin.add("/sitemap.xml", listed, content_type="application/xml")
    elif evidence == "llms.txt":
        listed = f"# Harbour\n\n- [Seven]({path}): what a berth costs"
        origin.add("/llms.txt", listed, content_type="text/plain")
    else:
        entry = "Berth costs</a>" if evidence == "words" else "Seven</a>: what a berth costs"
        entries = "".join(f'<li><a href="{other}">Log</a>: {PROSE}' for other in OTHERS)
        origin.add("/", article(body=f'<ul>{entries}<li><a href="{path}">{entry}</ul>'))
    assert ANSWER in plainpage.find(home, QUESTION, settings, limit=2).markdown


def test_the_next_question_reuses_what_was_read(origin, settings):
    home = harbour(origin)
    first = plainpage.find(home, "Where is the lighthouse keeper's cottage?", settings)
    assert first.markdown == "[Nothing relevant was found in 28 pages. That is all of them.]"
    origin.requests.clear()
    second = plainpage.find(home, QUESTION, settings)
    assert (second.pages_downloaded, origin.paths) == (0, [])
    assert ANSWER in second.markdown
    # Other headers may see other pages, and other settings may not allow these.
    assert plainpage.find(home, QUESTION, settings, headers={"Cookie": "a=1"}).pages_downloaded
    with pytest.raises(plainpage.Error, match="loopback"):
        plainpage.find(home, QUESTION, plainpage.Settings())


def test_robots_and_the_guard_apply(origin, forbidden, settings):
    home = harbour(origin)
    origin.add("/robots.txt", "User-agent: *\nDisallow: /berth", content_type="text/plain")
    origin.redirect("/log/a", forbidden.url)
    answer = plainpage.find(home, QUESTION, settings)
    assert (answer.passages, codes(answer)) == ([], ["PAGES_UNREAD"])
    assert "/berth-costs" not in origin.paths
    assert not forbidden.paths


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [("Down", 500, "500"), ('<div id="root"></div><script src="app.js"></script>', 200, "scripts")],
)
def test_a_site_with_an_unread_page_is_not_called_searched(origin, settings, body, status, cause):
    origin.add("/fees", body, status)
    answer = plainpage.find(origin.add("/", linking("Home", "/fees", "/gone")), QUESTION, settings)
    assert answer.has_more and answer.markdown.endswith("There are more.]")
    [warning] = answer.warnings
    assert warning.startswith(f"1 of the site's pages could not be read, such as {origin.url}/fees")
    assert cause in warning


def test_time_runs_out_on_pages_that_need_no_waiting(origin, settings, monkeypatch):
    links = [origin.add(f"/{n}", article(f"Berth {n}", f"<p>Berth {n} is deep.")) for n in range(8)]
    home, add = origin.add("/", linking("Home", *links)), Index.add
    assert plainpage.find(home, QUESTION, settings).pages_searched == 9
    monkeypatch.setattr(Index, "add", lambda *given: (time.sleep(0.3), add(*given)))
    answer = plainpage.find(home, QUESTION, settings, timeout=1)
    assert answer.pages_searched < 6 and codes(answer) == ["SEARCH_INCOMPLETE"]


def test_time_runs_out(origin, settings):
    home = harbour(origin)
    plainpage.find(home, QUESTION, settings, limit=2)
    origin.handle("/log/a", lambda handler: time.sleep(3))
    answer = plainpage.find(home, QUESTION, settings, timeout=1.5)
    assert (codes(answer), answer.has_more) == (["SEARCH_INCOMPLETE"], True)
    assert ANSWER in answer.markdown


@pytest.mark.parametrize(
    ("source", "question", "more", "message"),
    [
        ("/missing", "tides", {}, "404"),
        ("/", " ", {}, "question"),
        ("/", "a" * 1001, {}, "question"),
        ("/", "tides", {"max": 1}, "max"),
        ("/", "tides", {"limit": 0}, "limit"),
        ("/", "tides", {"timeout": "1"}, "timeout"),
    ],
)
def test_bad_input(origin, settings, source, question, more, message):
    with pytest.raises(plainpage.Error, match=message):
        plainpage.find(origin.url + source, question, settings, **more)


def test_the_command(origin):
    home = harbour(origin)
    assert ANSWER in command(origin, "find", home, QUESTION).stdout
    again = json.loads(
        command(origin, "find", home, QUESTION, "--format", "json", "--limit", 2).stdout
    )
    assert (again["pages_downloaded"], again["passages"][0]["title"]) == (0, "Fees")
    fresh = command(origin, "find", home, QUESTION, "--format", "json", "--fresh", "--limit", 2)
    assert json.loads(fresh.stdout)["pages_downloaded"] == 2


def test_a_crawl_with_focus_spends_its_limit_on_pages_that_match(origin, settings):
    harbour(origin)
    origin.add("/log/c", article("Dues", "<p>A berth is free in winter."))
    paths, site = crawl(origin, settings, focus="berth cost", limit=3)
    assert paths == ["/", "/berth-costs", "/log/c"]
    assert site.skipped[origin.url + "/log/a"] == "Nothing on it matches focus."
    printed = command(origin, "crawl", origin.url, "--focus", "berth cost", "--limit", 2).stdout
    assert ANSWER in json.loads(printed.splitlines()[1])["markdown"]
    paths, site = crawl(origin, settings, focus="lighthouse", limit=2)
    assert (paths, len(site.skipped), site.stopped) == (["/"], 6, "limit")


def test_a_map_ranks_its_links(origin, settings):
    home = origin.add("/", linking("Home", "/about", "/costs", "/berths/cost", "/openapi"))
    for search, paths in {
        "what a berth costs": ["berths/cost", "costs"],
        "api": ["openapi"],
    }.items():
        links = plainpage.map(home, settings, search=search)
        assert [link.url.removeprefix(home) for link in links] == paths
    assert command(origin, "map", home, "--search", "berthing").stdout == f"{home}berths/cost\n"


def test_a_sitemap_may_be_the_start_or_lie_in_its_folder(origin, settings):
    page = origin.add("/manual/a/fees")
    listed = f"<urlset><url><loc>{page}</loc></url><url><loc>https://b.test/</loc></url></urlset>"
    sitemap = origin.add("/manual/sitemap.xml", listed, content_type="application/xml")
    assert [link.url for link in plainpage.map(sitemap, settings)] == [page]
    paths, site = crawl(origin, settings, "/manual/sitemap.xml")
    assert (paths[1:], codes(site)) == (["/manual/a/fees"], ["SITEMAP_PARTIAL"])
    origin.add("/manual/a/", linking("Manual"))
    assert crawl(origin, settings, "/manual/a/", sitemap=True)[0][1:] == ["/manual/a/fees"]


def test_a_redirect_loop_on_robots_txt_forbids_nothing(origin, settings):
    origin.redirect("/robots.txt", "/robots.txt")
    harbour(origin)
    assert crawl(origin, settings, limit=2)[0] == ["/", "/log/a"]


@pytest.fixture
def folder(tmp_path):
    (root := tmp_path / "documents" / "notes").mkdir(parents=True)
    (root / "fees.md").write_text(f"# Fees\n\n## For visitors\n\n{ANSWER}.")
    (root / "tides.html").write_text(article())
    return root.parent


def test_a_folder_follows_its_files_and_is_left_alone(folder, cache):
    before, fees = sorted(folder.rglob("*")), folder / "notes" / "fees.md"
    answer = plainpage.find(folder, QUESTION)
    assert [(p.text, p.url) for p in answer.passages] == [
        (f"{ANSWER}.", f"{fees.as_uri()}#for-visitors")
    ]
    assert (answer.pages_searched, answer.has_more, sorted(folder.rglob("*"))) == (2, False, before)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, *cache.iterdir())] == [
        0o700,
        0o600,
    ]

    times = fees.stat()
    fees.write_text(fees.read_text().replace("eighteen", "nineteen"))
    os.utime(fees, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "nineteen" in plainpage.find(str(folder), QUESTION).markdown
    fees.unlink()
    assert plainpage.find(folder, QUESTION).markdown.startswith(
        "[Nothing relevant was found in 1 page."
    )

    next(cache.iterdir()).write_bytes(b"damaged" * 1000)
    assert plainpage.find(folder, "tides").passages


def test_a_folder_of_many_kinds_of_files(folder, tmp_path):
    from reportlab.platypus import PageBreak, Paragraph

    (folder / "rules.pdf").write_bytes(
        make_pdf(Paragraph(PROSE), PageBreak(), Paragraph("Dogs wear leads."))
    )
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 cut")
    (folder / "zh.md").write_text("# 码头\n\n泊位每晚收费十八元。")
    (folder / "ru.md").write_text(
        "# Правила\n\nНа причале и в порту не разводят костры, как и на берегу."
    )
    (folder / "data.json").write_text('{"markdown": 5}')
    (tmp_path / "secret.md").write_text("The combination is 1234.")
    (folder / "link.md").symlink_to(tmp_path / "secret.md")
    (folder / "up").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe.md")
    answer = plainpage.find(folder, "Must a dog wear a lead?")
    assert answer.passages[0].url.endswith("/rules.pdf#page=2")
    assert "broken.pdf" in answer.warnings[0]
    assert plainpage.find(folder, "泊位收费").passages[0].title == "码头"
    assert plainpage.find(folder, "костры на причалах").passages[0].title == "Правила"
    assert not plainpage.find(folder, "combination").passages
    assert codes(plainpage.find(folder, "berth_fee"))[1:] == ["IDENTIFIER_ABSENT"]

    draw, signs = (
        random.Random(1),
        ['"', "*", "(", "AND", "NEAR", "tide", ":", "-", "\0", "\ud800", "é", "_", "泊"],
    )
    for _ in range(60):
        question = "? " + draw.choice(["", " "]).join(draw.choices(signs, k=5))
        assert len(plainpage.find(folder, question, max=500).markdown) <= 500
    with pytest.raises(plainpage.Error, match="No such file"):
        plainpage.find(folder / "absent", "tides")


@pytest.mark.parametrize("save_as", ["markdown", "chunks"])
def test_our_own_folder_cites_the_site(origin, settings, tmp_path, save_as):
    harbour(origin)
    plainpage.mirror(
        origin.url + "/berth-costs", tmp_path / "site", settings, save_as=save_as, limit=1
    )
    best = plainpage.find(tmp_path / "site", QUESTION).passages[0]
    anchor = "#s-2" if save_as == "markdown" else ""  # both sections were in one chunk
    assert (best.headings, best.url) == (["Fees", "Visitors"], f"{origin.url}/berth-costs{anchor}")
    assert best.text == f"{ANSWER}. Pay at the office."


def test_the_site_is_not_cited_for_what_was_added_to_its_file(origin, settings, tmp_path):
    url = origin.add("/", article("Fees", FEES))
    origin.add("/log/z", linking("Office", "/"))
    plainpage.mirror(url, tmp_path / "site", settings, local_links=True)
    assert plainpage.find(tmp_path / "site", QUESTION).passages[0].url == f"{url}#s-2"
    plainpage.mirror(url, tmp_path / "site", settings, local_links=False)
    with (path := tmp_path / "site/index.md").open("a") as file:
        file.write("\nMy own note says that a walrus pays double.\n")
    assert plainpage.find(path.parent, "walrus").passages[0].url == f"{path.as_uri()}#visitors"


def test_json_is_searched_only_if_it_is_named(folder):
    (folder / "faq.json").write_text('{"answer": "Refunds take 14 days."}')
    assert not plainpage.find(folder, "refunds").passages
    assert "Refunds take 14 days." in plainpage.find(folder / "faq.json", "refunds").markdown


def test_the_text_of_a_deleted_file_leaves_the_index(folder, cache):
    secret = "The password of the gate is walrus."
    (folder / "gate.md").write_text(secret)
    assert plainpage.find(folder, "password").passages
    (folder / "gate.md").unlink()
    assert not plainpage.find(folder, "password").passages
    assert not any(secret.encode() in file.read_bytes() for file in cache.iterdir())


def test_time_that_runs_out_while_indexing_loses_nothing(folder):
    early = plainpage.find(folder, QUESTION, timeout=0.001)
    assert (codes(early), early.has_more) == (["SEARCH_INCOMPLETE"], True)
    assert ANSWER in plainpage.find(folder, QUESTION).markdown


@pytest.mark.parametrize("name", ["notes.md", "Report.PDF", "v1.2.html#top"])
def test_a_mistyped_file_is_not_taken_for_a_host(name):
    assert folder_named(name) == Path(name)
    assert folder_named(f"example.com/{name}") is folder_named("example.org") is None


@pytest.mark.parametrize(
    ("may_use_thread", "name", "body", "starts_process"),
    [
        (True, "new.md", b"Dogs wear leads.", False),
        (False, "new.md", b"Dogs wear leads.", True),
        (True, "new.pdf", b"%PDF-1.4 cut", True),
        (True, "pdf.txt", b"%PDF-1.4 cut", True),
        (True, "packed.txt", gzip.compress(b"Dogs wear leads.", mtime=0), True),
    ],
)
def test_only_light_files_are_converted_without_a_process(
    folder, monkeypatch, may_use_thread, name, body, starts_process
):
    started, start = [], processes.start
    monkeypatch.setattr(processes, "start", lambda *given: started.append(1) or start(*given))
    (folder / name).write_bytes(body)
    ask, settings = Ask.checked(QUESTION, 4000, 1, None), plainpage.Settings()
    answer = asyncio.run(find_in_folder(folder, ask, settings, may_use_thread=may_use_thread))
    assert ANSWER in answer.markdown and bool(started) == starts_process


@pytest.mark.parametrize("limit", ["timeout", "convert_timeout"])
def test_a_file_that_hangs_in_a_thread_is_not_waited_for(folder, monkeypatch, limit):
    release, ended = threading.Event(), []
    monkeypatch.setattr(searching, "_is_light", lambda *_: ended.append(release.wait(30)))
    ask = Ask.checked(QUESTION, 4000, 1, 0.2 if limit == "timeout" else None)
    settings = plainpage.Settings(convert_timeout=60 if limit == "timeout" else 1)
    try:
        answer = asyncio.run(find_in_folder(folder, ask, settings, may_use_thread=True))
        assert (ended, answer.has_more) == ([], limit == "timeout")
    finally:
        release.set()


def test_an_index_with_other_columns_is_built_again(folder, cache):
    plainpage.find(folder, QUESTION)
    database = apsw.Connection(str(next(cache.iterdir())))
    database.execute("DROP TABLE pages; CREATE TABLE pages (name, stamp, languages, problem, last)")
    database.close()
    answer = plainpage.find(folder, QUESTION)
    assert (ANSWER in answer.markdown, answer.pages_searched) == (True, 2)


def test_a_page_that_is_being_indexed_when_time_runs_out_is_searched(origin, settings, monkeypatch):
    is_late, timeout_at, add = threading.Event(), asyncio.timeout_at, Index.add

    def slowly(*given):
        is_late.set()
        time.sleep(0.3)
        add(*given)

    monkeypatch.setattr(asyncio, "timeout_at", lambda at: timeout_at(0 if is_late.is_set() else at))
    monkeypatch.setattr(Index, "add", slowly)
    answer = plainpage.find(origin.add("/", article("Fees", FEES)), QUESTION, settings)
    assert ANSWER in answer.markdown and codes(answer) == ["SEARCH_INCOMPLETE"]


def test_an_entry_is_cited_by_its_own_anchor(folder):
    entries = {
        "trim": "See boat.moor() for a way to tie up. This takes white space off both ends.",
        "moor": "Ties the boat to a bollard.",
    }
    terms = "".join(
        f'<dl><dt id="boat.{name}">boat.{name}()<dd><p>{text} It gives back a new boat each time.</dl>'
        for name, text in entries.items()
    )
    (folder / "api.html").write_text(
        article("API", f"<p>{PROSE}<h2 id=methods>Methods</h2>{terms}")
    )
    for question, name in (("white space", "trim"), ("bollard", "moor"), ("boat.moor", "moor")):
        assert plainpage.find(folder, question).passages[0].url.endswith(f"#boat.{name}")
    assert len(plainpage.find(folder, "boat.moor").passages) == 2


@pytest.mark.parametrize(("limit", "warnings"), [(1, ["NEXT_PAGE"]), (2, [])])
def test_a_next_page_is_warned_of_only_if_it_was_not_read(origin, settings, limit, warnings):
    origin.add("/log/2", article("Fees", FEES))
    start = origin.add("/log/", article("Log", f'<p>{PROSE}<p><a rel=next href="/log/2">Next</a>'))
    assert codes(plainpage.find(start, QUESTION, settings, limit=limit)) == warnings
