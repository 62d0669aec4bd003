"""Omitted parts over HTTP and MCP."""

import asyncio
import json
import re

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.omitting import REMARK, links, with_comments
from tests.origin import article

IDS = ["omitted:menu", "omitted:comments", "omitted:footer"]


def ids(parts):
    return [part["id"] for part in parts]


def test_listed_on_request_and_read_from_the_cache(account, origin):
    url = origin.add("/", with_comments())

    def fetch(**options):
        return account.get("/fetch", params={"url": url, **options}).json()

    assert "omitted" not in fetch()
    parts = fetch(omitted=1)["omitted"]
    assert ids(parts) == IDS == ids(fetch(omitted=1, format="json")["omitted"])
    first = fetch(section=IDS[1], max=500)
    assert first["cached"] and first["total_chars"] == parts[1]["chars"]
    rest = fetch(cursor=first["next_cursor"], omitted=1)
    assert (first["content"] + rest["content"]).count(REMARK) == 20 and rest["omitted"] == parts
    assert fetch(section="omitted:sidebar")["code"] == "NO_MATCH"
    assert origin.paths == ["/"]


def test_in_the_other_dialects(account, origin, provider):
    html = with_comments("Stimmen über uns")
    url = origin.add("/", html)
    provider([url])
    header = account.get(f"/md/{url}", headers={"X-Omitted": "1"}).headers["X-Omitted"]
    parts = json.loads(header)
    assert ids(parts) == IDS and parts[1]["preview"].startswith("Stimmen über uns")
    assert "X-Omitted" not in account.get(f"/md/{url}").headers
    assert REMARK in account.get(f"/md/{url}", headers={"X-Section": IDS[1]}).text
    replies = [
        account.post("/v1/convert/url", json={"url": url, "omitted": True}).json(),
        account.post("/v1/convert/html", params={"omitted": 1, "url": url}, content=html).json(),
        account.get("/crawl", params={"url": url, "omitted": 1, "limit": 1}).json(),
        account.get("/search", params={"q": "a", "fetch": 1, "omitted": 1}).json()["results"][0],
    ]
    assert [reply["omitted"] for reply in replies] == [parts] * 4
    schema = account.get("/openapi.json").json()
    assert "omitted" in schema["components"]["schemas"]["PageReply"]["properties"]
    assert "omitted" in [item["name"] for item in schema["paths"]["/fetch"]["get"]["parameters"]]


def test_mcp_has_one_line_for_a_doubtful_part(server, account, origin):
    url = origin.add("/", with_comments('Views"] [x](y) &lt;b&gt; `z`'))
    plain = origin.add("/plain", f"{article()}<footer>{links('Legal', 30)}</footer>")

    async def session():
        async with (
            httpx2.AsyncClient(headers={"X-API-Key": account.key}, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            calls = [{"url": url}, {"url": url, "section": IDS[1]}, {"url": plain}]
            return [(await client.call_tool("fetch", call)).content[0].text for call in calls]

    page, comments, other = asyncio.run(session())
    line = page.splitlines()[-1]
    assert re.findall(r'section="(.*?)"', line) == [IDS[1]] and "Views x y b z" in line
    assert REMARK in comments and "Left out" not in comments + other
