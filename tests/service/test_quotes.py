import asyncio
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from plainpage.server.http.dialects.query import QuoteReply
from tests.origin import long_article


def test_on_the_cached_download_and_billed_like_a_fetch(account, origin):
    url = origin.add("/long", long_article())

    def check(text, route="/quote", **parameters):
        return account.get(route, params={"url": url, "text": text, **parameters}).json()

    account.fetch(url, max=500)
    origin.add("/long", long_article("second"))
    first, again = check("first edition, entry number 39"), check("first edition, entry number 39")
    assert QuoteReply(**first).model_dump() == first == again | {"took_ms": first["took_ms"]}
    assert (first["match"], first["cached"]) == ("exact", True)
    assert first["headings"] == ["Tides", "Part 39"] and first["url"].startswith(f"{url}#:~:text=")
    assert check("港" * 4000, "/v1/quote")["match"] == "absent" and len(origin.requests) == 1
    assert check("first edition, entry number 39", fresh=1)["match"] == "near"
    assert [check(text)["code"] for text in ("…", "a" * 4001)] == ["INVALID_PARAM"] * 2
    assert account.balance == 995
    assert "second edition" in account.fetch(url).json()["content"]


def test_the_tool_passes_on_warnings(server, account, origin):
    url = origin.add("/app", '<div id="root"></div><script src="/app.js"></script>')

    async def session():
        async with (
            httpx2.AsyncClient(headers={"X-API-Key": account.key}, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool("find_quote", {"url": url, "text": "The tide"})

    found = json.loads(asyncio.run(session()).content[0].text)
    assert found["match"] == "absent" and "JavaScript shell" in found["warnings"][0]
    assert account.balance == 999
