"""Asking a site whether an earlier download still holds."""

from dataclasses import replace

import pytest

from tests.helpers import fails
from tests.net.downloading import download

DATE = "Tue, 01 Sep 2026 10:00:00 GMT"


@pytest.fixture
def stale(origin, settings):
    headers = {"etag": '"1"', "last_modified": DATE, "set_cookie": "a=1"}
    return download(origin.add("/page", **headers, content_disposition="a" * 3000), settings)


def test_only_the_headers_that_we_use_are_kept(stale):
    assert stale.headers == {"etag": '"1"', "last-modified": DATE}


def test_a_304_renews_the_stale_copy(origin, settings, stale):
    origin.add("/page", "", 304, etag='"2"', cache_control="max-age=9")
    start = origin.redirect("/", "/page")
    headers = {"etag": '"2"', "last-modified": DATE, "cache-control": "max-age=9"}
    expected = replace(stale, url=start, redirects=1, headers=headers, is_unchanged=True)
    assert download(start, settings, stale=stale) == expected
    asked = [(r.headers["If-None-Match"], r.headers["If-Modified-Since"]) for r in origin.requests]
    assert asked == [(None, None), (None, None), ('"1"', DATE)]
    with fails("UPSTREAM_BLOCKED", "block pattern"):
        download(start, settings, stale=stale, block_patterns=("harbour",))


def test_a_changed_page_replaces_it(origin, settings, stale):
    fresh = download(origin.add("/page", "<p>New"), settings, stale=stale)
    assert (fresh.body, fresh.headers, fresh.is_unchanged) == (b"<p>New", {}, False)


@pytest.mark.parametrize("change", [{"rendered": True}, {"headers": {}}, {"final_url": "other"}])
def test_a_304_that_we_did_not_ask_for_is_an_error(origin, settings, stale, change):
    with fails("UPSTREAM_ERROR", "304"):
        download(origin.add("/page", "", 304), settings, stale=replace(stale, **change))
    assert origin.requests[-1].headers["If-None-Match"] is None
