"""What all providers share."""

from typing import Any, Protocol

import aiohttp

from plainpage.errors import Code, Error
from plainpage.net.connector import tls_context
from plainpage.search.query import Hit, Query


class Provider(Protocol):
    name: str

    async def page(self, query: Query, number: int) -> list[Hit]:
        """Page `number`, from 1, as the provider wrote it. Empty only if there is no more."""


def failure(provider: str, problem: str, status: int | None = None) -> Error:
    code = Code.RATE_LIMITED if status == 429 else Code.UPSTREAM_ERROR
    return Error(code, f"{provider} {problem}.")


async def get_json(
    provider: str, url: str, parameters: dict[str, str], headers: dict[str, str] | None = None
) -> tuple[int, dict[str, Any] | None]:
    """The operator chose this address, so it does not pass the guard. Redirects are not followed."""
    try:
        async with (
            aiohttp.ClientSession(
                headers={"Accept": "application/json", **(headers or {})}
            ) as session,
            session.get(
                url, params=parameters, allow_redirects=False, ssl=tls_context()
            ) as response,
        ):
            try:
                body = await response.json(content_type=None)
            except ValueError:
                body = None
            return response.status, body if isinstance(body, dict) else None
    except (aiohttp.ClientError, OSError, ValueError) as problem:
        raise failure(provider, f"could not be reached ({type(problem).__name__})") from None


def hits_from(provider: str, results: object, fields: tuple[str, str, str, str]) -> list[Hit]:
    """`fields` are the provider's names for title, URL, snippet and date."""
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise failure(provider, "sent a reply in an unknown form")
    return [Hit(*(str(result.get(name) or "") for name in fields)) for result in results]  # type: ignore[arg-type]
