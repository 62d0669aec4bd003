"""What an agent or an index needs in order to cite: sources, fragments and chunks."""

import asyncio
import json
import re

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

import plainpage
from tests.formats.test_pdf import make_pdf, text
from tests.formats.test_pdf_pages import labelled
from tests.origin import PROSE, article, linking, long_article
from tests.server import wait_for

MAX_TOOL_LIST_TOKENS = 1800


@pytest.fixture
def with_client(server, account):
    def run(work):
        async def session():
            async with (
                httpx2.AsyncClient(headers={"X-API-Key": account.key}, timeout=60) as http,
                Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
            ):
                return await work(client)

        return asyncio.run(session())

    return run


@pytest.fixture
def call(with_client):
    def call_tool(name="fetch", **arguments):
        result = with_client(lambda client: client.call_tool(name, arguments))
        return "\n\n".join(part.text for part in result.content)

    return call_tool


def cursor_in(reply):
    return re.search(r'cursor="(.+)"\]$', reply)[1]


def test_a_reply_names_its_source_its_date_and_a_redirect(call, origin):
    date = '<meta property="article:published_time" content="2024-03-05T10:00:00Z">'
    dated = origin.add("/dated", article(head=date))
    assert call(url=dated).endswith(f"\n\n[Source: {dated} | published 2024-03-05]")
    moved = origin.redirect("/private", login := origin.add("/login"))
    assert f"[Source: {login} (redirected there from" in call(url=moved)
    assert re.search(r"undated, read \d{4}-\d\d-\d\d\]$", call(url=login))
    assert f"[Source: {login} (redirected" in call(
        "crawl", url=origin.add("/", linking("A", moved))
    )


def test_each_part_of_a_pdf_names_the_page_that_it_starts_on(call, origin):
    pdf = make_pdf(*(text(f"Entry {n}. {PROSE}") for n in range(70)))
    url = origin.add("/a.pdf", pdf, content_type="application/pdf")
    replies = [call(url=url, max=4000)]
    while "cursor=" in replies[-1]:
        replies.append(call(url=url, max=4000, cursor=cursor_in(replies[-1])))
    numbers = [re.search(r"a\.pdf#page=(\d)", reply)[1] for reply in replies]
    for reply, number in zip(replies, numbers, strict=True):
        entry = re.search(r"Entry \d+\.", reply)[0]
        assert entry in plainpage.convert(pdf, section=f"#page={number}").markdown
    assert numbers[0] == "1" and numbers[-1] == "3"
    assert call(url=f"{url}#page=2", max=1000).startswith("<!-- page 2 -->")


def test_a_page_that_does_not_fit_starts_at_its_fragment(call, origin):
    url = origin.add("/long", long_article().replace("<h2>Part 30", "<h2 id=late>Part 30"))
    reply = call(url=f"{url}#late", max=1000)
    assert reply.startswith("## Part 30") and "what the URL's fragment" in reply
    assert call(url=f"{url}#late", cursor=cursor_in(reply)).startswith("## Part 31")
    assert call(url=url, max=1000).startswith("# Tides")
    short = origin.add("/short", long_article(paragraphs=5))
    whole = call(url=f"{short}#part-3")
    assert whole.startswith("# Tides") and "fragment" not in whole
    lost = call(url=f"{url}#nowhere", max=1000)
    assert lost.startswith("# Tides") and "points to nothing" in lost


def test_arguments_as_models_send_them(call, origin):
    url = origin.add("/long", long_article(paragraphs=100))
    call(url=url)  # so that all the others are from the cache
    assert call(url=url, max=None, focus=None, cursor=None, render=None) == call(url=url)
    assert call(url=url, max_length=600, start_index=0) == call(url=url, max=600)
    assert "INVALID_PARAM: start_index" in call(url=url, start_index=600)
    assert "ignored headers, raw. It takes cursor," in call(url=url, raw=True, headers={"A": "b"})
    assert len(call(url=url, focus="tide harbour")) < 6500


def test_a_cursor_goes_on_only_with_its_own_tool(call, origin):
    url = origin.add("/long", long_article())
    for first, second in (("fetch", "fetch_html"), ("fetch_html", "fetch")):
        cursor = cursor_in(call(first, url=url, max=500))
        assert "INVALID_CURSOR" in call(second, url=url, cursor=cursor)
        assert "entry number 39" in call(first, url=url, cursor=cursor)


def test_calls_are_logged_and_counted_by_tool_and_code(call, server, origin):
    assert "UPSTREAM_ERROR" in call("fetch_html", url=f"{origin.url}/missing")
    line = r"route=/mcp status=200 code=UPSTREAM_ERROR ms=\S+ key=\d+ tool=fetch_html\n"
    wait_for(lambda: re.search(line, server.log))
    metrics = server.account("scraper").get("/metrics").text
    assert 'plainpage_mcp_calls_total{code="UPSTREAM_ERROR",tool="fetch_html"}' in metrics


def test_the_tool_list_is_short(with_client):
    from llama_index.core.utils import get_tokenizer  # it brings cl100k_base along

    tools = with_client(lambda client: client.list_tools()).tools
    listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in tools]
    assert len(get_tokenizer()(json.dumps(listed))) < MAX_TOOL_LIST_TOKENS


def test_chunks_over_http(account, origin):
    html = long_article(paragraphs=200)
    url = origin.add("/long", html)
    expected = [
        {name: getattr(chunk, name) for name in ("id", "text", "headings", "url")}
        for chunk in plainpage.convert(html, url).chunks(700)
    ]
    asked = {"url": url, "format": "chunks", "chunk_size": 700}
    replies = [
        account.get("/fetch", params=asked),
        account.get("/fetch", params=asked),
        account.get("/crawl", params=asked),
        account.post("/v1/convert/url", json=asked),
        account.post("/v1/convert/html", params=asked, content=html),
    ]
    assert [(r.json()["chunks"], r.json()["truncated"]) for r in replies] == [(expected, False)] * 5
    assert replies[1].json()["cached"]
    assert len(account.fetch(url, format="chunks").json()["chunks"]) < len(expected)
    assert account.fetch(url, format="chunks", max=1000).json()["next_cursor"]
    assert "needs format=chunks" in account.fetch(url, chunk_size=700).json()["error"]


def test_pages_of_a_pdf_over_http_and_mcp(origin, account, call):
    url = origin.add("/book.pdf", labelled(), content_type="application/pdf")
    assert account.fetch(url).json()["content"].count("<!-- page") == 12  # and it is cached
    for pages in ("4-5", "printed 2-3"):
        posted = account.post("/v1/convert/html", params={"pages": pages}, content=labelled())
        for content in (
            account.fetch(url, pages=pages).json()["content"],
            call(url=url, pages=pages),
            posted.text,
        ):
            assert re.findall(r"<!-- page (\d+)", content) == ["4", "5"]
    used = account.used
    assert (
        account.fetch(url, pages="5-4").json()["code"] == "INVALID_PARAM" and account.used == used
    )
    assert "no page 40" in call(url=url, pages="40")
