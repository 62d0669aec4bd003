"""The requests of one chain of redirects. Each gives the page, or where to go next."""

import asyncio
from collections.abc import Awaitable
from string import punctuation
from urllib.parse import quote

import aiohttp
from yarl import URL

from plainpage.concurrency.shares import Room
from plainpage.model import media
from plainpage.model.download import Download, Version
from plainpage.model.errors import Code, Error
from plainpage.model.limits import too_large
from plainpage.model.urls import Target, absolute, parse_target
from plainpage.web import compression, header_fields, refusals
from plainpage.web.connector import TRANSPORT_FAILURES, http2_only
from plainpage.web.refresh import refresh_url
from plainpage.web.replies import Http2OnlyError, UnderstatedLengthError

_REDIRECTS = (301, 302, 303, 307, 308)
_TEMPORARY = (302, 303, 307)
_NOT_MODIFIED = 304
_CHALLENGE_STATUS = 503


class Chain:
    """Holds what the hops share: the cookies, the limits and the version to ask about."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        max_bytes: int,
        deadline: asyncio.Timeout,
        previous: Version | None,
        room: Room | None,
    ) -> None:
        self._session = session
        self._max_bytes = max_bytes
        self._deadline = deadline
        self._previous = previous
        self._room = room
        self._has_waited = self._has_reloaded = False
        self._cookies: aiohttp.CookieJar | None = None
        self.has_temporary_redirect = False

    async def off_the_clock(self, waiting: Awaitable[None]) -> None:
        """Time that we spend waiting for a turn is not the site's slowness."""
        if self._deadline.expired():
            return await waiting  # the cancellation is on its way
        loop = asyncio.get_running_loop()
        left = (self._deadline.when() or 0) - loop.time()
        self._deadline.reschedule(None)
        try:
            await waiting
        finally:
            self._deadline.reschedule(loop.time() + left)

    async def request(self, hop: Target, private: dict[str, str]) -> Download | Target:
        url, previous, self._has_waited = URL(hop.url, encoded=True), self._previous, False
        is_known = previous and previous.final_url == hop.url
        conditions = header_fields.conditions(previous) if previous and is_known else {}
        headers = dict(conditions)
        if self._cookies and (sent := self._cookies.filter_cookies(url)):
            headers["Cookie"] = "; ".join(f"{c.key}={c.coded_value}" for c in sent.values())
        if private:
            headers = header_fields.with_private(headers, private)
        try:
            async with self._session.get(url, headers=headers, allow_redirects=False) as response:
                if previous and conditions and response.status == _NOT_MODIFIED:
                    stated = header_fields.kept(response.headers.items())
                    if not header_fields.confirms(previous, stated):
                        self._previous = None
                        return await self.request(hop, private)
                    stated = previous.validators | stated
                    return Download(hop.url, hop.url, _NOT_MODIFIED, None, b"", headers=stated)
                reply = await self._read(hop, response)
        except Http2OnlyError:
            raise http2_only(hop.host) from None
        except UnderstatedLengthError:
            problem = "sent a Content-Length that cuts its page short"
        except aiohttp.ClientPayloadError:
            if self._has_waited:  # the site tired of us, and now there is room for its page
                return await self.request(hop, private)
            problem = "closed the connection before the page was complete"
        except TRANSPORT_FAILURES as failure:
            problem = f"sent no valid HTTP reply ({type(failure).__name__})"
        else:
            if isinstance(reply, Target) and response.cookies:
                self._cookies = self._cookies or aiohttp.CookieJar(unsafe=True, quote_cookie=False)
                for cookie in response.cookies.values():  # a site expects its quotes back
                    cookie.set(cookie.key, cookie.coded_value, cookie.coded_value)
                self._cookies.update_cookies(response.cookies, url)
            return reply
        raise Error(Code.UPSTREAM_ERROR, f"{hop.host} {problem}.")

    async def _read(self, hop: Target, response: aiohttp.ClientResponse) -> Download | Target:
        status, headers = response.status, response.headers
        if status in _REDIRECTS and "Location" in headers:
            self.has_temporary_redirect |= status in _TEMPORARY
            return _next_hop(hop, absolute(hop.url, _escaped(headers["Location"])))
        if status == _CHALLENGE_STATUS:
            refusals.check_challenge(hop.host, status, await self._read_body(response))
        refusals.check_status(hop.host, status, headers)
        content_type = header_fields.content_type(headers.getall("Content-Type", ()))
        media.refuse_declared_binary(content_type)
        body = await self._read_body(response)
        if not body or media.is_shown_as_html(body, content_type):
            refusals.check_challenge(hop.host, status, body)
            url = refresh_url(hop.url, _escaped(headers.get("Refresh", "")), body)
            if url and (following := _next_hop(hop, url)) != hop:
                return following
            if url and response.cookies and not self._has_reloaded:  # it tests for cookies
                self._has_reloaded = self.has_temporary_redirect = True
                return hop
        kept = header_fields.kept(headers.items())
        return Download(hop.url, hop.url, status, content_type, body, headers=kept)

    async def _read_body(self, response: aiohttp.ClientResponse) -> bytes:
        if (response.content_length or 0) > self._max_bytes:
            raise too_large("The page", self._max_bytes)
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > self._max_bytes:
                raise too_large("The page", self._max_bytes)
            await self._make_room(max(len(body), response.content_length or 0))
        encoding = ",".join(response.headers.getall("Content-Encoding", ())) if body else ""
        return await compression.decompress_in_slices(
            bytes(body), encoding, self._max_bytes, self._make_room
        )

    async def _make_room(self, size: int) -> None:
        if self._room and not self._room.try_to_fit(size):
            self._has_waited = True
            await self.off_the_clock(self._room.fit(size))


def _escaped(header: str) -> str:
    # aiohttp keeps header bytes that are not UTF-8 as surrogates; a browser percent-encodes them.
    return quote(header, safe=f"{punctuation} \t", errors="surrogateescape")


def _next_hop(current: Target, url: str | None) -> Target:
    if url is None:
        raise Error(Code.UPSTREAM_ERROR, f"{current.host} redirected to a malformed URL.")
    try:
        return parse_target(url)
    except Error as error:
        raise Error(error.code, f"{current.host} redirected to a refused URL. {error}") from None
