"""Ask a provider's JSON API, over the operator's routes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp

from plainpage.engine.search.provider import failure
from plainpage.model.errors import Error
from plainpage.model.settings import DIRECT, Settings
from plainpage.web import addresses
from plainpage.web.connector import open_session
from plainpage.web.dialler import Dialler
from plainpage.web.fetcher import user_agent
from plainpage.web.guard import Guard
from plainpage.web.network import Network


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: dict[str, Any] | None


class _Unguarded(Guard):
    """The operator chose the provider's address, and no redirect is followed from it."""

    def check_target(self, *arguments: object) -> None:
        pass

    check_address = check_unresolved = check_target  # type: ignore[assignment]


class Api:
    def __init__(self, name: str, settings: Settings, *, may_be_local: bool = False) -> None:
        self._name = name
        self._settings = settings
        self._may_be_local = may_be_local
        self._network = Network()

    async def get(self, url: str, parameters: dict[str, str], **headers: str) -> Reply:
        return await self._ask("GET", url, headers, params=parameters)

    async def post(self, url: str, body: object, **headers: str) -> Reply:
        return await self._ask("POST", url, headers, json=body)

    async def _ask(self, method: str, url: str, headers: dict[str, str], **sent: Any) -> Reply:
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip"} | headers
        for route in await self._routes(url):
            dialler = Dialler(self._settings, _Unguarded(self._settings), self._network, route)
            try:
                async with (
                    open_session(dialler, user_agent(self._settings)) as session,
                    session.request(
                        method,
                        url,
                        headers=headers,
                        allow_redirects=False,
                        auto_decompress=True,
                        **sent,
                    ) as response,
                ):
                    return Reply(response.status, response.headers, await _json(response))
            except (Error, aiohttp.ClientError, OSError, ValueError) as problem:
                if isinstance(problem, Error) and not problem.code.billed:
                    raise  # our own trouble, not the provider's
                last = problem
        # The cause names the provider's address, which only the operator may see.
        error = failure(self._name, "could not be reached")
        error.hint = str(last) if isinstance(last, Error) else f"It was a {type(last).__name__}."
        raise error

    async def _routes(self, url: str) -> Sequence[str]:
        """A proxy could not reach a provider on the operator's own network."""
        routes = self._settings.routes
        if self._may_be_local and routes != (DIRECT,):
            with suppress(OSError, ValueError):
                found = await self._network.resolve(urlsplit(url).hostname or "")
                if all(addresses.refusal(a) and a not in addresses.VPN_RANGE for a in found):
                    return [DIRECT]
        return routes


async def _json(response: aiohttp.ClientResponse) -> dict[str, Any] | None:
    try:
        body = await response.json(content_type=None)
    except ValueError:
        return None
    return body if isinstance(body, dict) else None
