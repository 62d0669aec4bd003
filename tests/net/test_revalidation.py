"""Asking a site whether an earlier version of a page still holds."""

import asyncio
import time
from email.utils import formatdate

import pytest

from plainpage.engine.core import Engine
from plainpage.engine.pipeline import Unchanged
from plainpage.model.request import Request
from tests.helpers import fails
from tests.origin import article

DATE, EARLIER = "Tue, 01 Sep 2020 10:00:00 GMT", "Mon, 06 Jan 2020 10:00:00 GMT"


@pytest.fixture
def read(settings):
    async def run(url, previous):
        engine = Engine(settings)
        try:
            return await engine.read(Request(url), previous)
        finally:
            await engine.close()

    return lambda url, previous=None: asyncio.run(run(url, previous))


@pytest.fixture
def previous(origin, read):
    return read(origin.add("/page", etag='"1"', last_modified=DATE)).version


def test_only_the_headers_that_we_use_are_kept(origin, read):
    url = origin.add("/", etag='"1"', set_cookie="a=1", content_disposition="a" * 3000)
    assert read(url).download.headers == {"etag": '"1"'}


@pytest.mark.parametrize("seconds", [0, 3600])
def test_a_date_that_has_not_passed_names_no_version(origin, read, seconds):
    def reply(handler):
        handler.send(article(), last_modified=formatdate(time.time() + 1 + seconds, usegmt=True))

    assert read(origin.handle("/", reply)).version.validators == {}


def test_a_304_renews_the_validators(origin, read, previous):
    origin.add("/page", "", 304, etag='"2"')
    renewed = previous._replace(validators={"etag": '"2"', "last-modified": DATE}, has_moved=True)
    assert read(origin.redirect("/", "/page", 301), previous) == Unchanged(renewed)
    asked = [(r.headers["If-None-Match"], r.headers["If-Modified-Since"]) for r in origin.requests]
    assert asked == [(None, None), (None, None), ('"1"', DATE)]


def test_the_same_bytes_are_unchanged_and_others_are_read(origin, read, previous):
    assert read(origin.add("/page"), previous) == Unchanged(previous._replace(validators={}))
    changed = read(origin.add("/page", "<p>New"), previous)
    assert changed.content == "New" and changed.version.digest != previous.digest


@pytest.mark.parametrize(
    ("stated", "is_accepted", "is_believed"),
    [(DATE, False, True), (None, True, True), (None, False, False), (EARLIER, True, False)],
)
def test_a_304_to_a_date_may_hide_an_older_page(origin, read, stated, is_accepted, is_believed):
    previous = read(origin.add("/", article("Back soon"), last_modified=DATE)).version

    def restored(handler):
        status = 304 if handler.headers["If-Modified-Since"] else 200
        handler.send(article("Tides") if status == 200 else "", status, last_modified=stated)

    found = read(origin.handle("/", restored), previous._replace(is_accepted=is_accepted))
    assert isinstance(found, Unchanged) if is_believed else found.title == "Tides"


@pytest.mark.parametrize("change", [{"validators": {}}, {"final_url": "other"}])
def test_a_304_that_we_did_not_ask_for_is_an_error(origin, read, previous, change):
    with fails("UPSTREAM_ERROR", "304"):
        read(origin.add("/page", "", 304), previous._replace(**change))
    assert origin.requests[-1].headers["If-None-Match"] is None
