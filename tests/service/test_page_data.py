"""Page data and `max_pages` over HTTP, MCP and Firecrawl's SDK."""

import asyncio
import json
from functools import partial

import httpx2
from firecrawl import Firecrawl
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.origin import article
from tests.pages import listing, series, shop, thread

CARDS = [partial(listing, range(first, first + 3)) for first in (0, 3, 6)]


def test_data_comes_beside_the_content_and_from_the_cache(account, origin):
    url = origin.add("/", shop())
    first, again = (account.fetch(url, data="tables,product,items", include_csv=1) for _ in "12")
    first, again = first.json(), again.json()
    assert first["product"]["price"] == 2.35 and first["items"] == [] and "posts" not in first
    assert first["csv"]["tables"] == ["Berth,Change\r\n10^3,-5.5\r\n'=SUM(A1),'@a\r\n"]
    assert again["cached"] and again["product"] == first["product"] and again["content"]
    alone = account.fetch(url, data="tables", format="json").json()
    assert (alone["content"], alone["tables"]) == ("", first["tables"])
    assert account.fetch(url, data="prices").json()["code"] == "INVALID_PARAM"
    upload = account.post("/v1/convert/html?format=posts.jsonl", content=thread()).json()
    assert [json.loads(line)["author"] for line in upload["content"].splitlines()][1] == "bo"


def test_each_page_of_a_series_costs_a_credit_and_a_repeat_none(account, origin):
    url, before = series(origin, [*CARDS, CARDS[2], CARDS[2]]), account.balance
    reply = account.fetch(url, max_pages=9, format="items.csv").json()
    assert reply["content"].count("Second-hand") == 9 and before - account.balance == 3
    cut = account.fetch(url, max_pages=9, max=900).json()
    rest = account.fetch(url, max_pages=9, cursor=cut["next_cursor"]).json()
    assert cut["cached"] and "masts" in rest["content"] and before - account.balance == 6


def test_a_series_stops_when_the_credits_do(server, origin):
    account = server.new_account(2)
    reply = account.fetch(series(origin, CARDS), max_pages=3, data="items").json()
    assert (len(reply["items"]), account.balance) == (6, 0)
    assert reply["warning_codes"] == ["NEXT_PAGE", "NEXT_PAGE_UNREAD"]


def test_mcp(server, account, origin):
    async def use():
        async with (
            httpx2.AsyncClient(headers={"X-API-Key": account.key}, timeout=60) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            tool = partial(client.call_tool, "fetch_structured_data")
            asked = {"url": series(origin, CARDS), "data": "items", "max_pages": 2}
            return await tool(asked), await tool({"url": origin.add("/a"), "data": "product"})

    items, none = (reply.content[0].text for reply in asyncio.run(use()))
    assert items.count('"title"') == 6 and "Found no product" in none


def test_firecrawl_s_product_and_images(server, account, origin):
    scrape = Firecrawl(api_key=account.key, api_url=server.url).scrape
    page = scrape(origin.add("/", shop()), formats=["product", "images"])
    (variant,) = page.product.variants
    assert (page.product.title, variant.sku, variant.availability.in_stock) == ("Oats", "O-1", True)
    assert (variant.price.amount, variant.sale.original_price.amount) == (2.35, 3)
    assert page.images == [f"{origin.url}/oats.jpg"] and not page.warning
    assert "inStock" in scrape(origin.add("/b", shop("")), formats=["product"]).warning
    none = scrape(origin.add("/c", article()), formats=["product"])
    assert none.product is None and "no product" in none.warning
