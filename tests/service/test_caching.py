"""Work that the cache spares: shared conversions, and renewals of what has not changed."""

import asyncio
import time
from dataclasses import replace

import pytest

from plainpage import Settings
from plainpage.engine.conversion import perform
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.server.core import open_service
from tests.helpers import fails
from tests.origin import Origin, article, long_article
from tests.server import at_once

MODIFIED = "Mon, 05 Jan 2026 10:00:00 GMT"


def with_services(settings, work, count=1):
    """Runs `work(fetchers, conversions)` on services that share a store, as workers do."""
    conversions = []

    def fetcher(service):
        convert = service.converters.convert
        service.converters.convert = lambda task: conversions.append(task) or convert(task)

        async def fetch(url, max_age=None, **options):
            caller = await service.billing.identify(None, "/fetch")
            return await service.fetch(caller, Request(url, Options(**options), max_age=max_age))

        return fetch

    async def nest(fetchers):
        if len(fetchers) == count:
            return await work(fetchers, conversions)
        async with open_service(Settings(**settings), may_be_keyless=True) as service:
            return await nest([*fetchers, fetcher(service)])

    return at_once(1, lambda _: asyncio.run(nest([])))[0]


def test_concurrent_identical_requests_share_one_conversion(new_store, usual, origin):
    url = origin.handle("/", lambda handler: time.sleep(0.3) or handler.send(long_article()))

    async def work(fetchers, conversions):
        results = await asyncio.gather(*(fetch(url, max=600) for fetch in fetchers * 8))
        assert len({result.content for result in results}) == 1
        assert [result.cached for result in results].count(False) == 1
        assert len(conversions) == 1 and origin.paths == ["/"]

    with_services(new_store() | usual, work, count=2)


def test_a_site_that_is_denied_later_is_not_served_from_the_cache(new_store, usual, origin):
    async def read(fetchers, conversions):
        assert [(await fetchers[0](url)).title for url in urls] == ["Tides"] * 2

    async def refused(fetchers, conversions):
        for url in urls:
            for options in ({}, {"max": 600}):
                with fails("INVALID_URL", "deny list"):
                    await fetchers[0](url, **options)

    with Origin() as other:
        urls = other.add("/"), origin.redirect("/", other.url)
        settings = new_store() | usual | {"allow": f"{origin.authority},{other.authority}"}
        with_services(settings, read)
        with_services(settings | {"deny": other.authority}, refused)
        assert len(other.paths) == 2


def test_a_question_about_a_cached_document_does_not_parse_it_again(new_store, usual, origin):
    url = origin.add(
        "/", "# Tides\n\nHigh at six.\n\n# Winds\n\nWest.", content_type="text/markdown"
    )

    async def work(fetchers, conversions):
        await fetchers[0](url)
        answer = await fetchers[0](url, section="Winds")
        assert answer.content == "# Winds\n\nWest." and origin.paths == ["/"]
        # Without its body, the second task still gives the answer.
        task = conversions[1]._replace(subject=replace(conversions[1].subject, body=b"gone"))
        assert perform(task).content == answer.content

    with_services(new_store() | usual, work)


@pytest.mark.parametrize(
    ("validator", "condition", "value"),
    [("etag", "If-None-Match", '"first"'), ("last_modified", "If-Modified-Since", MODIFIED)],
)
def test_an_unchanged_page_is_renewed(new_store, usual, origin, validator, condition, value):
    def reply(handler):
        if handler.headers[condition] == value:
            handler.send(status=304, content_type=None, **{validator: value})
        else:
            handler.send(long_article(), **{validator: value})

    url = origin.handle("/", reply)

    async def work(fetchers, conversions):
        (fetch,) = fetchers
        first, whole = await fetch(url, max=600), await fetch(url)
        await asyncio.sleep(1.1)
        again = await fetch(url, max=600)
        assert (again.content, again.cached, again.status_code) == (first.content, True, 200)
        assert (await fetch(url)).content == whole.content
        assert len(conversions) == 2 and origin.requests[-1].headers[condition] == value
        assert (await fetch(url, cursor=again.next_cursor)).content in whole.content

        await fetch(url, max_age=0)
        assert condition not in origin.requests[-1].headers
        origin.add("/", article("Winds"))
        await asyncio.sleep(1.1)
        assert [(await fetch(url, max=most)).title for most in (None, 600)] == ["Winds"] * 2

    with_services(new_store() | usual | {"cache_seconds": 1}, work)
