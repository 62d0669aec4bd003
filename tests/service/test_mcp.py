"""The official MCP client calls every tool, over HTTP and over stdio."""

import asyncio
import json
import os
import re
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.origin import article, linking, long_article

LD = '<script type="application/ld+json">{"@type": "Recipe"}</script>'


async def call_every_tool(client, origin, provider):
    """Spends 12 credits, and returns the usage."""

    async def call(name, fails=False, **arguments):
        result = await client.call_tool(name, arguments)
        (content,) = result.content
        assert result.is_error == fails and result.structured_content is None, content.text
        return content.text

    tools = (await client.list_tools()).tools
    assert len(tools) == 11 and all(tool.annotations.read_only_hint for tool in tools)
    assert not re.search(r"anyOf|\$ref|null", json.dumps([tool.input_schema for tool in tools]))

    long, home = origin.add("/long", long_article()), origin.add("/", linking("Home", "/long"))
    provider([long])
    text = await call("fetch", url=long, max=500)
    cursor = re.search(r'cursor="(.+)"\]$', text)[1]
    assert text.startswith("# Tides") and len(text.partition("\n\n[Source")[0]) <= 500
    assert "anyone has.\n\n[Source" in await call("fetch", url=long, cursor=cursor)
    assert (await call("fetch_html", url=long, max=500)).startswith("<!doctype html>")
    data = await call("fetch_structured_data", url=origin.add("/ld", article(head=LD)))
    assert json.loads(data) == [{"@type": "Recipe"}]
    assert "entry number 31" in await call("search_web", query="number 31", fetch=True)
    assert "2999-01-02" in await call("search_news", query="tides", when="7d")
    assert f"URL: {long}\n\n# Tides" in await call("crawl", url=home)
    assert await call("map", url=home) == f"{long} To /long"
    assert "search_web" in await call("fetch", fails=True, url=origin.add("/no", status=403))
    assert "INVALID_URL" in await call("fetch", fails=True, url="http://127.0.0.1:1/")
    assert "Part 3" in await call("fetch", url=long, outline=True)
    assert "INVALID_PARAM: max" in await call("fetch", fails=True, url=long, max=5)
    return json.loads(await call("check_usage"))


def test_over_http(server, origin, provider):
    account = server.new_account(12)

    async def session():
        headers = {"X-API-Key": account.key, "Host": "pages.example"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            usage = await call_every_tool(client, origin, provider)
            return usage, await client.call_tool("fetch", {"url": origin.url})

    usage, refused = asyncio.run(session())
    assert usage == account.get("/usage").json() and list(usage["usage"].values()) == [{"/mcp": 12}]
    assert refused.is_error and "INSUFFICIENT_CREDITS" in refused.content[0].text
    assert server.account(None).post("/mcp", json={}).status_code == 401


def test_over_stdio(usual, origin, provider):
    variables = os.environ | {
        f"PLAINPAGE_{name.upper()}": str(value) for name, value in usual.items()
    }
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "plainpage", "mcp"], env=variables
    )
    home = origin.add("/start", linking("Start", "/long"))

    async def session():
        async with Client(command) as client:
            (short,) = (await client.call_tool("crawl", {"url": home, "max": 500})).content
            (refused,) = (await client.call_tool("fetch", {"url": "http://127.0.0.1:1/"})).content
            assert "raise max" in short.text and "PLAINPAGE_ALLOW" in refused.text
            return await call_every_tool(client, origin, provider)

    assert asyncio.run(session())["credits_remaining"] is None
