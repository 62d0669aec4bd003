"""The POST that webhooks use."""

import asyncio

from plainpage.model.rules import Domains
from plainpage.web.fetcher import Fetcher
from tests.helpers import fails


def post(url, settings, domains=None, timeout=5):
    async def run():
        fetcher = Fetcher(settings)
        try:
            return await fetcher.post(url, b"{}", {"X-Sign": "a"}, domains, timeout)
        finally:
            await fetcher.close()

    return asyncio.run(run())


def test_it_sends_once_and_follows_no_redirect(origin, settings):
    seen = []

    def receive(handler):
        seen.append((handler.command, handler.headers["X-Sign"], handler.rfile.read(2)))
        handler.send("", 307, location="/next")

    assert post(origin.handle("/hook", receive), settings) == 307
    assert seen == [("POST", "a", b"{}")]
    assert origin.paths == ["/hook"]


def test_the_guard_and_a_keys_domains_hold(origin, forbidden, settings):
    with fails("INVALID_URL"):
        post(forbidden.add("/hook"), settings)
    with fails("FORBIDDEN"):
        post(origin.add("/hook"), settings, Domains(forbidden.authority))
    assert (origin.connections, forbidden.connections) == (0, 0)


def test_a_silent_receiver_is_given_up(origin, settings):
    with fails("UPSTREAM_ERROR", "TimeoutError"):
        post(origin.handle("/hook", lambda _: origin.closing.wait()), settings, timeout=0.1)
