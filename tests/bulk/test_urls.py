"""`plainpage fetch --from`."""

import json
import signal
import threading
import time

import psutil
import pytest

from plainpage.cli.url_list import read_lines
from plainpage.engine.batch.urls import target_of
from tests.bulk.making import headlines, lines, started, summary
from tests.helpers import fails, run_cli
from tests.origin import Origin, article


@pytest.fixture
def other():
    with Origin() as server:
        yield server


@pytest.fixture(autouse=True)
def _allowed(origin, other, monkeypatch):
    monkeypatch.setenv("PLAINPAGE_ALLOW", f"{origin.authority},{other.authority}")
    monkeypatch.setenv("PLAINPAGE_HOST_RATE", "100000")


def fetch(urls, *arguments, **variables):
    return run_cli("fetch", "--from", "-", *arguments, stdin="\n".join(urls), **variables)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_list_as_people_save_it(tmp_path, encoding, end):
    saved = [
        "# Mine",
        "",
        " a.test/é#top \t",
        '"http://b.test/a,b"',
        "\ufeff<c.test>  # old",
        "\xa0",
    ]
    (tmp_path / "list").write_bytes(end.join(saved).encode(encoding))
    assert [(n, url) for n, url in enumerate(read_lines(tmp_path / "list"), 1) if url] == [
        (3, "a.test/é#top"),
        (4, "http://b.test/a,b"),
        (5, "c.test"),
    ]


@pytest.mark.parametrize(
    "line", ["url", "My links", "a.test/\tTitle", "http://a.test/,http://b.test/", "a.test/\udce9"]
)
def test_a_line_that_is_not_one_url_is_not_guessed_at(line):
    with fails("INVALID_URL", "The line"):
        target_of(line)


def test_a_url_may_hold_another():
    for url in ("http://a.test/web/1/http://b.test/", "http://a.test/?u=x,http://b.test/"):
        assert target_of(url).url == url


def test_a_file_that_is_no_list(tmp_path):
    (tmp_path / "list.xlsx").write_bytes(b"PK\3\4\0\0")
    with fails("FILE_ERROR", "not a text file"):
        list(read_lines(tmp_path / "list.xlsx"))


def test_bad_urls_are_reported_and_the_guard_holds(origin, forbidden):
    good, away = origin.add("/a"), origin.redirect("/away", forbidden.add("/"))
    result = fetch(["url", good, f"{good}#again", away, forbidden.url, f"{origin.url}/missing"])
    assert summary(result) == (1, "1 read, 4 failed, 1 skipped.")
    rows = lines(result)
    assert rows[good]["title"] == "Tides" and "line 1" in rows["url"]["error"]
    assert rows[away]["code"] == rows[forbidden.url]["code"] == "INVALID_URL"
    assert sorted(origin.paths) == ["/a", "/away", "/missing"] and not forbidden.connections


def test_a_stalled_host_holds_up_no_other(origin, other):
    # The first host answers only once the second has been asked for its last page.
    done = threading.Event()
    origin.fallback = lambda handler: done.wait(60) and handler.send(article())
    other.fallback = lambda handler: handler.send(article())
    last = other.handle("/last", lambda handler: (done.set(), handler.send(article())))
    urls = [f"{host.url}/{number}" for host in (origin, other) for number in range(50)]
    result = fetch([*urls, last], "--out", "out", PLAINPAGE_TIMEOUT=60)
    assert summary(result) == (0, "101 read, 0 failed, 0 skipped.")


def test_a_host_is_left_alone_for_as_long_as_it_asks(origin, other):
    asked = []

    def busy_once(handler):
        asked.append(time.monotonic())
        handler.send(article(), 200 if len(asked) > 1 else 429, retry_after="1")

    urls = [origin.handle("/a", busy_once), other.add("/a", "", 503, retry_after="3600")]
    result = fetch([*urls, other.add("/b")], PLAINPAGE_CRAWL_CONCURRENCY=1)
    assert summary(result) == (1, "1 read, 2 failed, 0 skipped.")
    assert asked[1] - asked[0] >= 1
    assert other.paths == ["/a"] and "asked us to stay away" in result.stderr


def test_requests_to_a_host_are_spaced(origin):
    asked = []
    origin.fallback = lambda handler: (asked.append(time.monotonic()), handler.send(article()))
    fetch([f"{origin.url}/{number}" for number in range(3)], "--delay", 0.5)
    assert len(asked) == 3 and asked[-1] - asked[0] > 0.5


def test_headers_go_to_one_origin_and_to_no_file(origin, other, tmp_path):
    urls = [origin.add("/a"), other.add("/a")]
    assert "one origin only" in fetch(urls, "-H", "Cookie: secret1").stderr
    for cookie in ("secret1", "secret2"):
        run_cli("fetch", urls[0], "--out", "out", "-H", f"Cookie: {cookie}")
    assert [request.headers["Cookie"] for request in origin.requests] == ["secret1", "secret2"]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not other.requests and not any(b"secret" in path.read_bytes() for path in files)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_it_carries_on_after_an_interruption(origin, tmp_path, ending):
    reached = threading.Event()
    urls = [origin.add("/a", article("A")), origin.handle("/b", lambda handler: reached.set())]
    (tmp_path / "list").write_text("\n".join(urls))
    command = "fetch", "--from", "list", "--out", "out"
    with started(*command, PLAINPAGE_CRAWL_CONCURRENCY="1", PLAINPAGE_TIMEOUT="99") as process:
        assert reached.wait(60)
        workers = psutil.Process(process.pid).children()
        if ending == signal.SIGKILL:
            assert "Another run is writing" in run_cli(*command).stderr
        process.send_signal(ending)
        said = process.communicate()[1]  # it ends once the workers, which share stderr, have too
    assert workers and "Traceback" not in said
    assert ending == signal.SIGKILL or (process.returncode == 130 and "carry on" in said)
    origin.add("/b", article("B"))
    assert summary(run_cli(*command)) == (0, "1 read, 1 done earlier, 0 failed, 0 skipped.")
    assert origin.paths == ["/a", "/b", "/b"]
    site = tmp_path / "out" / origin.authority.replace(":", "_")
    assert headlines(site) == {"a.md": "A", "b.md": "B"}


def test_a_conversion_that_hangs_costs_only_its_page(origin, tmp_path):
    def freeze_the_worker(handler):
        psutil.Process(process.pid).children()[0].suspend()
        handler.send(article())

    urls = [origin.add("/a"), origin.handle("/b", freeze_the_worker), origin.add("/c")]
    (tmp_path / "list").write_text("\n".join(urls))
    command = "fetch", "--from", "list", "--convert-timeout", 2
    with started(*command, PLAINPAGE_CRAWL_CONCURRENCY="1") as process:
        codes = [json.loads(line).get("code") for line in process.stdout]
    assert codes == [None, "CONVERSION_FAILED", None]


def test_the_browser_reads_a_listed_shell(origin, chromium):
    script = f"<script>document.body.innerHTML = {json.dumps(article('Built'))}</script>"
    url = origin.add("/", f"<html><body><div id=root></div>{script}</body></html>")
    result = fetch([url], "--render", "always", "--format", "text", PLAINPAGE_CHROMIUM=chromium)
    assert lines(result)[url]["text"].startswith("Built\n")
