"""`find` over HTTP and MCP: what it costs, whose pages it sees, and which files."""

import asyncio
import json
import os
import re
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from plainpage import Settings
from plainpage.server.store import keys
from tests.origin import Origin, article, long_article
from tests.server import Server, with_store
from tests.test_editions import manual, page, pages_of
from tests.test_find import ANSWER, QUESTION, harbour, pages_asked


def test_each_download_costs_a_credit_and_no_key_has_anothers_pages(server, account, origin):
    asked = {"url": harbour(origin), "q": QUESTION, "limit": 3}
    reply = account.get("/find", params=asked).json()
    assert reply["passages"][0]["url"] == f"{origin.url}/berth-costs#s-2"
    assert reply["pages_downloaded"] == account.used == len(pages_asked(origin)) == 3
    reply = account.get("/find", params=asked | {"q": "berth for visitors"}).json()
    assert (reply["pages_downloaded"], reply["has_more"], account.used) == (0, True, 4)

    poor = server.new_account(2)
    reply = poor.get("/find", params=asked).json()
    assert (reply["pages_downloaded"], poor.balance) == (2, 0)
    assert reply["warning_codes"] == ["SEARCH_INCOMPLETE"]
    assert ANSWER in reply["markdown"]


def test_the_pages_that_only_tell_versions_apart_are_free(account, origin):
    manual(origin, {"/v6": "Old", "/v8": "New"})
    page(origin, "/docs/v8/", dict.fromkeys(sorted(pages_of("/v6") | pages_of("/v8")), "Read"))
    asked = {"url": f"{origin.url}/docs/v8/", "q": "where is the lighthouse", "limit": 2}
    reply = account.get("/find", params=asked).json()
    assert pages_of("/v6") & {*origin.paths}
    assert reply["pages_downloaded"] == account.used <= reply["pages_searched"] == 2


def test_a_page_that_is_tried_again_costs_one_credit(account, origin):
    page(origin, "/", {"/busy": "Berths"})
    origin.add("/busy", status=429, retry_after="0")
    reply = account.get("/find", params={"url": origin.url, "q": QUESTION}).json()
    assert origin.paths.count("/busy") == 3
    assert reply["pages_downloaded"] == account.used == 2


def test_a_question_keeps_to_a_keys_domains(origin, usual, tmp_path):
    creating = keys.create("narrow", 100, domains=[origin.authority])
    secret = with_store(Settings(data_dir=tmp_path), lambda store: store.records.run(creating))
    with Origin() as other:
        home, elsewhere = harbour(origin), harbour(other)
        origin.redirect("/berth-costs", f"{elsewhere}berth-costs")
        origin.add("/robots.txt", f"Sitemap: {elsewhere}sitemap.xml", content_type="text/plain")
        both = usual | {"allow": f"{origin.authority},{other.authority}"}
        with Server(data_dir=tmp_path, **both) as server:
            # The server may read the other site, and has it in another key's cache.
            reply = server.new_account().get("/find", params={"url": elsewhere, "q": QUESTION})
            assert ANSWER in reply.text
            other.requests.clear()
            narrow = server.account(secret)
            for url in (elsewhere, f"{home}berth-costs"):
                reply = narrow.get("/find", params={"url": url, "q": QUESTION})
                assert reply.json()["code"] == "FORBIDDEN"
            reply = narrow.get("/find", params={"url": home, "q": QUESTION, "limit": 3}).json()
            assert (reply["pages_searched"], reply["passages"], other.paths) == (3, [], [])
            assert narrow.used == reply["pages_downloaded"] == 3


def test_crawl_and_map_rank_links(account, origin):
    home = harbour(origin)
    crawled = account.get("/crawl", params={"url": home, "focus": "berth", "limit": 1}).json()
    mapped = account.get("/map", params={"url": home, "search": "berths"}).json()
    assert [entry["url"] for entry in crawled["pages"] + mapped["links"]] == [
        f"{home}berth-costs"
    ] * 2
    assert account.used == 3


def test_a_caller_cannot_name_a_folder(account, tmp_path):
    (tmp_path / "fees.md").write_text(ANSWER)
    for url in (str(tmp_path), tmp_path.as_uri()):
        assert (
            account.get("/find", params={"url": url, "q": QUESTION}).json()["code"] == "INVALID_URL"
        )


def test_an_agent_with_a_root(origin, tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "fees.md").write_text(f"# Fees\n\n{ANSWER}.")
    (root / "long.html").write_text(long_article())
    (secret := tmp_path / "root-secret.md").write_text("The combination is 1234.")
    (root / "link.md").symlink_to(secret)
    (root / "up").symlink_to(tmp_path)
    (root / ".env").write_text("The combination is 1234.")
    (root / "settings.md").symlink_to(".env")
    variables = {"PLAINPAGE_ALLOW": origin.authority, "PLAINPAGE_HOST_RATE": "100000"}
    variables = os.environ | variables | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    arguments = ["-m", "plainpage", "mcp", "--root", str(root)]
    home, long = harbour(origin), origin.add("/long/", long_article())
    origin.redirect("/long", "/long/")

    async def session():
        command = StdioServerParameters(command=sys.executable, args=arguments, env=variables)
        async with Client(command) as client:

            async def call(name, url, **arguments):
                return (await client.call_tool(name, {"url": url, **arguments})).content[0].text

            cited = re.search(r"\((file:.+)\)", await call("find", ".", question=QUESTION))[1]
            assert ANSWER in await call("fetch", cited)
            assert cited in await call("find", None, question=QUESTION)
            assert 'The url "." is all' in await call("find", "root", question=QUESTION)
            listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert listed["find"]["required"] == ["question"]
            assert "This tool ignored actions" in await call("fetch", cited, actions=["wait 1"])
            quote = json.loads(await call("find_quote", "fees.md", text=ANSWER, unknown=1))
            assert quote["match"] == "exact"
            assert quote["url"].startswith(f"{(root / 'fees.md').as_uri()}#:~:text=")
            assert "not a file that exists" in await call("fetch", "./mistyped.md")
            cursor = re.search('cursor="(.+)"', await call("fetch", "long.html", max=500))[1]
            assert "number 39" in await call("fetch", "long.html", cursor=cursor)
            for outside in (
                "link.md",
                ".env",
                "settings.md",
                "up/root-secret.md",
                "../root-secret.md",
                secret.as_uri(),
                "/",
            ):
                assert "FORBIDDEN" in await call("fetch", outside)
                assert "FORBIDDEN" in await call("find", outside, question="combination")
            assert "Nothing relevant" in await call("find", ".", question="combination")

            assert ANSWER in await call("find", home, question=QUESTION)
            assert await call("map", home, search="berth") == f"{home}berth-costs To /berth-costs"
            assert "](" not in await call("fetch", home + "berth-costs", focus="berth")
            part = await call("fetch", long.rstrip("/") + "#part-7")
            assert re.findall(r"number \d+", part) == ["number 7"]
            assert not re.search("redirected|cached", part)
            assert "cached 1 min ago" in await call("fetch", long.rstrip("/"))

            schema = {"type": "object", "properties": {"name": {"type": "string", "x-css": "h1"}}}
            extracted = await call("extract", origin.add("/one", article()), schema=schema)
            assert json.loads(extracted)["data"] == {"name": "Tides"}
            assert "credit" not in str(await client.list_tools())
            with pytest.raises(MCPError) as refusal:
                await client.call_tool("browse", {})
            assert refusal.value.code == -32602

    asyncio.run(session())
