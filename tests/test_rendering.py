"""JavaScript pages, in a real Chromium."""

import asyncio
import json

import psutil
import pytest

import plainpage
from plainpage import Settings, fetch
from tests.helpers import fails
from tests.origin import PROSE, article
from tests.server import Server, wait_for


def shell(script):
    return f"<title>App</title><div id=root></div><script>{script}</script>"


def app(origin, extra=""):
    origin.add("/data", json.dumps(f"<h1>Tides</h1><p>{PROSE}</p><p>{PROSE}</p>{extra}"))
    return origin.add(
        "/app", shell("fetch('/data').then(r => r.json()).then(html => root.innerHTML = html)")
    )


def browsers():
    family = psutil.Process().children(recursive=True)
    return [
        p for p in family if p.status() != "zombie" and ("chrom" in p.name() or "node" in p.name())
    ]


@pytest.fixture
def rendering(origin, chromium):
    return {"allow": origin.authority, "render": "auto"}


def test_auto_starts_one_browser_only_for_a_shell_restarts_it_and_leaves_nothing(origin, rendering):
    url = app(origin, "<style>@media screen { p + p { display: none } }</style>")

    async def run():
        async with plainpage.Client(Settings(**rendering)) as client:
            assert PROSE in (await client.fetch(origin.add("/plain"))).text
            assert "shell" in (await client.fetch(url, render="never")).warnings[0]
            assert browsers() == []
            page = await client.fetch(url)
            assert (page.markdown, page.warnings) == (f"# Tides\n\n{PROSE}", [])
            main = next(process for process in browsers() if "chrom" in process.name())
            await client.fetch(url)
            assert main.is_running()
            main.kill()
            await asyncio.sleep(1)
            assert PROSE in (await client.fetch(url)).text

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


@pytest.mark.parametrize("way", WAYS_OUT)
def test_all_traffic_passes_the_guard(origin, forbidden, rendering, way):
    origin.redirect("/hop", forbidden.url)
    script = WAYS_OUT[way].format(there=forbidden.authority)
    url = origin.add("/", shell(script) + f"<p>{PROSE}</p><p>{PROSE}</p>")
    assert PROSE in fetch(url, settings=Settings(**rendering), render="always").text
    assert forbidden.connections == 0 and ("/hop" in origin.paths) == (way == "redirect")
    both = rendering | {"allow": [origin.authority, forbidden.authority]}
    fetch(url, settings=Settings(**both), render="always")
    assert forbidden.connections > 0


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

    async def run():
        async with plainpage.Client(Settings(**rendering, **limits)) as client:
            for url, code, said in failures:
                with fails(code, said):
                    await client.fetch(url, render="always")
            file = origin.add("/file", "a,b", content_type="text/csv")
            assert (await client.fetch(file, render="always")).text == "a\tb"

    asyncio.run(run())
    assert forbidden.connections == 0


def test_the_service_renders_caches_and_uses_the_browser_as_its_last_route(origin, rendering):
    gated = (
        article(body="<p id=gate>Please wait</p>")
        + f"<script>gate.textContent = {json.dumps(PROSE * 2)}</script>"
    )
    with Server(**rendering) as server:
        account, url = server.account(None), app(origin)
        assert PROSE in account.fetch(url).json()["content"]
        assert (
            account.fetch(url, format="text").json()["cached"] and origin.paths.count("/data") == 1
        )
        assert (
            PROSE
            in account.get(
                f"/md/{origin.add('/', gated)}", headers={"X-Block-Patterns": "please wait"}
            ).text
        )
        family = server.family()
        server.process.kill()
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family))


def test_a_missing_browser_says_how_to_install_it(origin):
    settings = Settings(allow=origin.authority, render="auto", chromium="no-such-browser")
    with fails("SERVICE_UNAVAILABLE", "apt install chromium"):
        fetch(app(origin), settings=settings)
    with fails("INVALID_PARAM", "PLAINPAGE_RENDER=auto"):
        fetch(origin.url, render="always")


def test_the_content_type_is_read_in_any_letter_case(origin, rendering):
    script = f"root.textContent = {json.dumps(PROSE * 2)}"
    url = origin.add("/", shell(script), content_type="Text/HTML")
    assert PROSE in fetch(url, settings=Settings(**rendering), render="always").text
