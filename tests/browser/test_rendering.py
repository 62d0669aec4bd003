"""JavaScript pages, in a real Chromium."""

import asyncio
import json
import re
import ssl
from contextlib import ExitStack

import trustme

import plainpage
from plainpage import Settings, fetch
from plainpage.web.browser import process
from plainpage.web.dialler import tls_context
from tests.browser.browsing import app, browsers, machinery, shell
from tests.helpers import fails, run_cli
from tests.origin import PROSE, Origin, article
from tests.server import Server, at_once, wait_for


def test_auto_starts_one_browser_only_for_a_shell_and_leaves_nothing(origin, rendering):
    url = app(origin, "<style>@media screen { p + p { display: none } }</style>")

    async def run():
        async with plainpage.Client(Settings(**rendering)) as client:
            assert PROSE in (await client.fetch(origin.add("/plain"))).text
            assert "shell" in (await client.fetch(url, render="never")).warnings[0]
            assert browsers() == []
            page = await client.fetch(url)
            assert (page.markdown, page.warnings) == (f"# Tides\n\n{PROSE}", [])
            main = machinery()["Chromium"]
            await client.fetch(url)
            assert main.is_running()
            lists = re.findall(r"--disable-features=(\S+)", " ".join(main.cmdline()))
            dropped = set(lists[0].split(",")) - set(lists[-1].split(","))
            assert all(name.startswith("ms") for name in dropped)  # which are Edge's

    asyncio.run(run())
    wait_for(lambda: not browsers())
    assert {request.headers["User-Agent"][:17] for request in origin.requests} == {
        "plainpage-fetcher"
    }


WAYS_OUT = {
    "image": "new Image().src = 'http://{there}/'",
    "frame": "root.innerHTML = '<iframe src=http://{there}/></iframe>'",
    "fetch": "fetch('http://{there}/')",
    "redirect": "fetch('/hop')",
    "websocket": "new WebSocket('ws://{there}/')",
    "worker": "new Worker(URL.createObjectURL(new Blob([`fetch('http://{there}/')`])))",
}


def test_all_traffic_passes_the_guard(origin, rendering):
    async def read_all(*allowed):
        settings = Settings(**rendering | {"allow": [origin.authority, *allowed]})
        async with plainpage.Client(settings) as client:
            pages = await asyncio.gather(*(client.fetch(url, render="always") for url in urls))
        assert all(PROSE in page.text for page in pages)
        return [way for way, site in sites.items() if site.connections]

    with ExitStack() as stack:
        sites, urls = {way: stack.enter_context(Origin()) for way in WAYS_OUT}, []
        origin.redirect("/hop", sites["redirect"].url)
        for way, site in sites.items():
            script = WAYS_OUT[way].format(there=site.authority)
            urls.append(origin.add(f"/{way}", shell(script) + f"<p>{PROSE}</p><p>{PROSE}</p>"))
        assert asyncio.run(read_all()) == [] and "/hop" in origin.paths
        assert asyncio.run(read_all(*(site.authority for site in sites.values()))) == [*WAYS_OUT]


def speak_http2(connection, *_):
    """Greets as RFC 9113 says, and answers each request with an article."""

    def send(kind, flags, stream, payload=b""):
        connection.sendall(len(payload).to_bytes(3) + bytes([kind, flags]) + stream + payload)

    send(4, 0, bytes(4))  # SETTINGS
    received = connection.makefile("rb")
    is_http2 = received.read(24).startswith(b"PRI")
    while (head := received.read(9)) and is_http2:
        received.read(int.from_bytes(head[:3]))
        if head[3] == 1:  # HEADERS, to which go `:status: 200`, `content-type` and then DATA
            send(1, 4, head[5:], b"\x88\x0f\x10\x09text/html")
            send(0, 1, head[5:], article(body=f"<p>{PROSE}</p>" * 2).encode())
    received.read()  # closing first could reset the connection before the greeting is read


def test_a_site_that_speaks_only_http2_is_read_in_the_browser(chromium, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(tls_context())
    context.set_alpn_protocols(["h2"])
    monkeypatch.setattr(process, "FLAGS", [*process.FLAGS, "--ignore-certificate-errors"])
    with Origin(context) as site:
        site.RequestHandlerClass = speak_http2
        with fails("UPSTREAM_ERROR", "speaks only HTTP/2"):
            fetch(site.url, Settings(allow=site.authority))
        assert PROSE in fetch(site.url, Settings(allow=site.authority, render="auto")).text


def test_failures_in_the_browser_are_those_of_a_plain_fetch(origin, forbidden, rendering):
    limits = {"render_timeout": 6, "render_max_bytes": 300_000}
    origin.add("/big", "a" * 400_000)
    failures = [
        (forbidden.url, "INVALID_URL", "loopback"),
        (origin.redirect("/hop", forbidden.url), "INVALID_URL", "loopback"),
        (origin.add("/go", shell(f"location = '{forbidden.url}'")), "INVALID_URL", "loopback"),
        (f"{origin.url}/gone", "UPSTREAM_ERROR", "404"),
        (origin.add("/heavy", shell("fetch('/big')")), "RESPONSE_TOO_LARGE", "in the browser"),
        (origin.add("/spin", shell("for (;;);")), "UPSTREAM_ERROR", "Timed out"),
    ]

    async def check(client, url, code, said):
        with fails(code, said):
            await client.fetch(url, render="always")

    async def run():
        async with plainpage.Client(Settings(**rendering, **limits)) as client:
            # The others are read while the one that spins runs out of time.
            spinning = asyncio.create_task(check(client, *failures.pop()))
            for failure in failures:
                await check(client, *failure)
            script = f"root.textContent = {json.dumps(PROSE * 2)}"
            odd = origin.add("/odd", shell(script), content_type="Text/HTML")  # in any letter case
            assert PROSE in (await client.fetch(odd, render="always")).text
            file = origin.add("/file", "a,b", content_type="text/csv")
            assert (await client.fetch(file, render="always")).text == "a\tb"
            await spinning

    asyncio.run(run())
    assert forbidden.connections == 0


def test_a_missing_browser_says_how_to_install_it(origin):
    settings = Settings(allow=origin.authority, render="auto", chromium="no-such-browser")
    with fails("SERVICE_UNAVAILABLE", "apt install chromium"):
        fetch(app(origin), settings=settings)
    with fails("INVALID_PARAM", "PLAINPAGE_RENDER=auto"):
        fetch(origin.url, render="always")
    page = fetch(late(origin, 0, "<p>Loading...</p>"), settings=settings)
    assert PROSE in page.text and "placeholder" in page.warnings[0] and "apt" in page.warnings[1]


def late(origin, seconds, placeholder="", path="/late"):
    """A page that gains its table some time after all of its requests have ended."""
    table = "<table id=tides><tr><th>Port<th>Height<tr><td>Dover<td>6.1</table>"
    script = f"<script>setTimeout(() => out.innerHTML = '{table}', {seconds * 1000})</script>"
    return origin.add(
        path, article(body=f"<p>{PROSE}</p>" * 2 + f"<div id=out>{placeholder}</div>{script}")
    )


def test_waiting_needs_the_browser_and_has_a_limit(origin):
    enabled = Settings(allow=origin.authority, render="auto", render_max_wait=3)
    for name, value in {"wait": 1, "wait_for": "p"}.items():
        with fails("INVALID_PARAM", f"{name}: the browser is not enabled"):
            fetch(origin.url, **{name: value})
        with fails("INVALID_PARAM", f"{name} needs the browser"):
            fetch(origin.url, enabled, render="never", **{name: value})
        with fails("INVALID_PARAM", f"{name} needs a URL"):
            plainpage.convert("<p>a", **{name: value})
    with fails("INVALID_PARAM", "at most 3 seconds"):
        fetch(origin.url, enabled, wait=3.5)
    assert origin.connections == 0


def test_the_command_line_waits_without_a_setting(origin, chromium):
    shown = run_cli(
        "fetch", late(origin, 1), "--wait-for", "#tides", PLAINPAGE_ALLOW=origin.authority
    )
    assert "| Dover | 6.1 |" in shown.stdout and shown.stderr == ""


def test_the_service_renders_caches_only_what_is_whole_and_leaves_no_browser(origin, rendering):
    with Server(**rendering, render_max_wait=2, render_pages=8) as server:
        account = server.account(None)

        def twice(url, **options):
            first, second = (account.fetch(url, **options).json() for _ in range(2))
            return "Dover" in first["content"], " ".join(first["warnings"]), second["cached"]

        def waits():
            url = late(origin, 1.5)
            assert twice(url, wait=1.5) == twice(url, wait_for="#tides") == (True, "", True)
            assert not account.fetch(url, wait=0.1).json()["cached"]
            assert "Dover" not in account.fetch(url).json()["content"]
            raw = account.get(f"/html/{url}", headers={"X-Wait-For": "#tides"})
            assert "<td>Dover</td>" in raw.text

        def never_matches():
            has_table, warning, is_cached = twice(late(origin, 0, path="/no"), wait_for="#no")
            assert has_table and "Nothing matched wait_for" in warning and not is_cached
            refused = account.fetch(origin.url, wait_for=":has(:has(a))")
            assert refused.status_code == 400 and "browser does not know" in refused.text

        def stays_empty():
            _, warning, is_cached = twice(origin.add("/empty", shell("")))
            assert "still empty" in warning and not is_cached

        def stays_a_placeholder():
            _, warning, is_cached = twice(late(origin, 99, "Loading...", "/stuck"))
            assert "still has a placeholder" in warning and not is_cached

        def is_filled_in():
            assert twice(late(origin, 1, "Loading...", "/filled")) == (True, "", True)
            selected = account.fetch(late(origin, 0, "Loading...", "/selected"), select="#tides")
            assert "Dover" in selected.json()["content"]

        def is_rendered_once():
            assert PROSE in account.fetch(url := app(origin)).json()["content"]
            assert account.fetch(url, format="text").json()["cached"]
            assert origin.paths.count("/data") == 1

        def is_the_last_route():
            script = f"<script>gate.textContent = {json.dumps(PROSE * 2)}</script>"
            url = origin.add("/gated", article(body="<p id=gate>Please wait</p>") + script)
            blocking = {"X-Block-Patterns": "please wait"}
            assert PROSE in account.get(f"/md/{url}", headers=blocking).text

        checks = [waits, never_matches, stays_empty, stays_a_placeholder, is_filled_in]
        checks += [is_rendered_once, is_the_last_route]
        at_once(len(checks), lambda number: checks[number]())
        family = server.family()
        server.process.kill()
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))
