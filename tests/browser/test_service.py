"""The browser's steps through our own routes, Firecrawl's SDK and the MCP client."""

import asyncio
import time
from base64 import b64decode
from io import BytesIO

import httpx
import httpx2
import pytest
from firecrawl import Firecrawl
from firecrawl.v2 import types
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from plainpage import Settings
from plainpage.model.errors import Error
from plainpage.server import screenshots
from plainpage.server.store import keys
from plainpage.server.store.cache import Cache
from tests.browser.browsing import PASSWORD, page, routed_app
from tests.server import Server, at_once, with_store

FORM = "<form method=post action=/in><input id=pw type=password name=pw></form>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def server(listeners, folder, chromium):
    allowed = ",".join(site.authority for site in listeners)
    limits = {"screenshot_max_bytes": 200_000, "host_rate": 10**6}
    with Server(allow=allowed, render="auto", data_dir=folder, **limits) as running:
        yield running


@pytest.fixture
def origin(listeners):
    listeners[0].requests.clear()

    def receive(handler):
        sent = handler.rfile.read(int(handler.headers["Content-Length"]))
        handler.send("", 303, location="/welcome" if b"correct+horse" in sent else "/wrong")

    listeners[0].handle("/in", receive)
    page(listeners[0], "/welcome", "<p>You are signed in to the harbour's own pages.</p>")
    return listeners[0]


def picture(url):
    reply = httpx.get(url)  # without a key
    image = Image.open(BytesIO(reply.content))
    assert reply.headers["Content-Type"] == Image.MIME[image.format]
    return image


def test_a_read_with_actions_is_never_shared_and_no_get_takes_them(server, origin):
    account, url = server.new_account(), page(origin, "/form", FORM)
    body = {"url": url, "actions": ["click #pw", f"write {PASSWORD}", "press Enter"]}
    replies = at_once(2, lambda _: account.post("/v1/convert/url", json=body).json())
    replies.append(account.post("/v1/convert/url", json=body).json())
    assert all("signed in" in reply["content"] and not reply["cached"] for reply in replies)
    assert origin.paths.count("/in") == 3
    plain = account.fetch(url, actions="click #pw").json()
    assert "signed in" not in plain["content"] and "POST /v1/convert/url" in plain["warnings"][0]
    assert not plain["cached"] and account.used == 4


def test_firecrawls_actions_and_screenshots(server, origin):
    sdk = Firecrawl(api_key=server.new_account().key, api_url=server.url)
    url = page(origin, "/form", FORM + "<div style='height: 1500px'></div>")
    actions = [
        types.WaitAction(selector="#pw"),
        types.ScrollAction(direction="down"),
        types.ScrapeAction(),
        types.ScreenshotAction(full_page=True),
        types.ClickAction(selector="#pw"),
        types.WriteAction(text=PASSWORD),
        types.PressAction(key="Enter"),
        types.WaitAction(milliseconds=10),
    ]
    shot = types.ScreenshotFormat(quality=50, viewport={"width": 400, "height": 300})
    document = sdk.scrape(url, formats=["markdown", shot], actions=actions)
    assert "signed in" in document.markdown and document.warning is None
    last = picture(document.screenshot)
    assert (last.format, last.size) == ("JPEG", (400, 300))
    (link,), (scrape,) = document.actions["screenshots"], document.actions["scrapes"]
    assert picture(link).height > 1500 and scrape["url"] == url and 'id="pw"' in scrape["html"]
    with pytest.raises(Exception, match=r"executeJavascript.*not supported"):
        sdk.scrape(url, actions=[types.ExecuteJavascriptAction(script="1")])


def test_what_a_job_types_leaves_the_store_and_reaches_no_log(server, origin, folder):
    sdk = Firecrawl(api_key=server.new_account().key, api_url=server.url)
    actions = [
        {"type": "click", "selector": "#pw"},
        {"type": "write", "text": PASSWORD},
        {"type": "press", "key": "Enter"},
    ]
    urls = [page(origin, "/form", FORM), page(origin, "/other", "<p id=pw>No field</p>")]
    job = sdk.batch_scrape(
        urls, formats=["markdown", "screenshot"], actions=actions, poll_interval=1
    )
    (document,) = job.data
    assert "signed in" in document.markdown and picture(document.screenshot).size == (1280, 720)
    stored = b"".join(file.read_bytes() for file in folder.iterdir() if file.is_file())
    assert b"Action 2 (write) failed" in stored and b"horse" not in stored
    assert "horse" not in server.log


def test_a_keys_domains_hold_for_what_a_click_leads_to(server, origin, listeners, folder):
    other = listeners[1]
    creating = keys.create("narrow", 100, domains=[origin.authority])
    account = server.account(
        with_store(Settings(data_dir=folder), lambda s: s.records.run(creating))
    )
    ways = f"""<a id=link href={other.url}/>Go</a><a id=file download href=/hop>Go</a>
        <form method=post action={other.url}/><button id=form>Go</button></form>
        <p id=window onclick="window.open('{other.url}/')">Go</p>"""
    url, names = page(origin, "/ways", ways), ["link", "form", "window", "file"]
    origin.redirect("/hop", other.url)
    link, form, window, _ = at_once(
        len(names),
        lambda n: account.post(
            "/v1/convert/url", json={"url": url, "actions": [f"click #{names[n]}"]}
        ).json(),
    )
    assert (link["code"], form["code"]) == ("FORBIDDEN", "FORBIDDEN")
    assert "HOSTS_REFUSED" in window["warning_codes"]
    assert "/hop" in origin.paths and other.connections == 0


def test_screenshots_are_bounded_for_each_key_and_end_with_it(server, origin, folder):
    noise = """<canvas id=c width=220 height=180></canvas><script>const d = new ImageData(220, 180);
        d.data.set(d.data.map(() => Math.random() * 256)); c.getContext('2d').putImageData(d, 0, 0)</script>"""
    url, first, second = page(origin, "/noise", noise), server.new_account(), server.new_account()
    kept, over, others = (a.fetch(url, screenshot="window").json() for a in (first, first, second))
    assert picture(kept["screenshot"]).size == picture(others["screenshot"]).size == (1280, 720)
    assert over["screenshot"].startswith("data:image/png") and not over["cached"]
    assert over["warning_codes"] == ["SCREENSHOT_INLINE"]
    guessed = kept["screenshot"].rpartition("-")[0] + f"-{'0' * 48}.png"
    assert httpx.get(guessed).status_code == 404
    with_store(Settings(data_dir=folder), lambda store: keys.revoke(store.records, first.key))
    assert [httpx.get(one["screenshot"]).status_code for one in (kept, others)] == [404, 200]


def test_a_screenshots_link_expires(tmp_path):
    name = f"0-{'a' * 48}.png"

    async def find(store, seconds):
        cache = Cache(store.cache, 10**6)
        await cache.pin(f"screenshots-0 {name}", b"image", time.time() + seconds)
        return await screenshots.find(cache, store.records, name)

    with pytest.raises(Error, match="expired"):
        with_store(Settings(), lambda store: find(store, -1))
    assert with_store(Settings(), lambda store: find(store, 60)) == (b"image", "image/png")


def test_each_route_has_its_own_place_in_the_cache(server, origin):
    account, url = server.new_account(), routed_app(origin, "/app")
    fees, tides, again = (account.fetch(f"{url}#/{n}").json() for n in ("fees", "tides", "fees"))
    assert fees["content"].startswith("# fees") and tides["content"].startswith("# tides")
    assert again["cached"] and again["content"] == fees["content"]
    assert account.fetch(f"{url}#/fees", render="never").json()["code"] == "NO_MATCH"


def test_mcp_gives_an_image_and_takes_no_actions(server, origin):
    url, key = page(origin, "/tall", "<div style='height: 9000px'></div>"), server.new_account().key

    async def run():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60)
        async with (
            http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            tools = (await client.list_tools()).tools
            return tools, await client.call_tool("fetch", {"url": url, "screenshot": "page"})

    tools, result = asyncio.run(run())
    arguments = {name for tool in tools for name in tool.input_schema["properties"]}
    assert "scroll" in arguments and "actions" not in arguments
    text, image = result.content
    assert text.text.startswith("# Tides") and image.mime_type == "image/jpeg"
    assert Image.open(BytesIO(b64decode(image.data))).size == (1280, 7900)
