"""The providers that have a JSON API, SearXNG and Brave, and how such an API is asked."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp

from plainpage.engine.search.query import MAX_QUERY_CHARS, Hit, Query
from plainpage.model.errors import Code, Error
from plainpage.model.settings import DIRECT, Settings
from plainpage.model.words import tidy
from plainpage.web import guard
from plainpage.web.dialler import Dialler, Network
from plainpage.web.fetcher import user_agent

SEARXNG, BRAVE = "SearXNG", "Brave"
_MAX_FAILED_ENGINES = 10
_FOR_ITS_LIMITER = {"Accept": "application/json, text/html;q=0.1", "Accept-Language": "*"}
_SEARXNG_ADVICE = {
    302: "it is a redirect, so check PLAINPAGE_SEARXNG_URL",
    403: "add json to search.formats in its settings.yml",
    429: "add this server's address to pass_ip in its limiter.toml",
}
# The rest are for Brave.
_MAX_WORDS = 50
_RETRIES = 3
_MAX_PAUSE_SECONDS = 3
# fmt: off
_COUNTRIES = (
    "AR", "AU", "AT", "BE", "BR", "CA", "CL", "DK", "FI", "FR", "DE", "HK", "IN", "ID", "IT", "JP",
    "KR", "MY", "MX", "NL", "NZ", "NO", "CN", "PL", "PT", "PH", "RU", "SA", "ZA", "ES", "SE", "CH",
    "TW", "TR", "GB", "US",
)
_LANGUAGES = {"no": "nb", "nn": "nb", "pt": "pt-pt", "zh": "zh-hans", "ja": "jp"} | {
    code: code for code in (
        "ar", "bg", "bn", "ca", "cs", "da", "de", "el", "en", "es", "et", "eu", "fi", "fr", "gl",
        "gu", "he", "hi", "hr", "hu", "is", "it", "jp", "kn", "ko", "lt", "lv", "ml", "mr", "ms",
        "nb", "nl", "pa", "pl", "ro", "ru", "sk", "sl", "sr", "sv", "ta", "te", "th", "tr", "uk",
        "vi",
    )
}
# fmt: on
_REGIONAL_LANGUAGES = {("pt", "BR"): "pt-br", ("zh", "TW"): "zh-hant", ("zh", "HK"): "zh-hant"}
_FRESHNESS = {"day": "pd", "week": "pw", "month": "pm", "year": "py"}


class Batch(NamedTuple):
    """One page of a provider's results, as it wrote them."""

    hits: list[Hit]
    is_last: bool = False
    is_in_period: bool = False
    """The provider applied the query's dates exactly, so they also hold for hits without a date."""
    lacks: Sequence[str] = ()
    """A sentence for each part of the query that it could not take."""
    failed_engines: Sequence[str] = ()


class RefusedError(Error):
    """The provider will not serve this server. No caller can help that, so it is never billed."""


def failure(provider: str, problem: str, status: int | None = None) -> Error:
    code = Code.RATE_LIMITED if status == 429 else Code.UPSTREAM_ERROR
    return (RefusedError if status in (401, 403, 429) else Error)(code, f"{provider} {problem}.")


def joined(errors: Sequence[Error], opening: str) -> Error:
    """With every reason, and otherwise like the last."""
    message, last = opening + " ".join(error.message for error in errors), errors[-1]
    hint = " ".join(error.hint for error in errors if error.hint) or None
    return type(last)(last.code, message, retry_after=last.retry_after, hint=hint)


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: dict[str, Any] | None


class _Unguarded(guard.Guard):
    """The operator chose the provider's address, and no redirect is followed from it."""

    def check_target(self, *arguments: object) -> None:
        pass

    check_address = check_unresolved = check_target  # type: ignore[assignment]


class Api:
    def __init__(self, name: str, settings: Settings, *, may_be_local: bool = False) -> None:
        self._name, self._settings, self._may_be_local = name, settings, may_be_local
        self._network = Network()

    async def post(self, url: str, body: object, **headers: str) -> Reply:
        return await self.ask("POST", url, headers, json=body)

    async def ask(self, method: str, url: str, headers: dict[str, str], **sent: Any) -> Reply:
        """Over each of the operator's routes in turn."""
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip"} | headers
        sent |= {"headers": headers, "allow_redirects": False, "auto_decompress": True}
        for route in await self._routes(url):
            dialler = Dialler(self._settings, _Unguarded(self._settings), self._network, route)
            try:
                session = dialler.open_session(user_agent(self._settings))
                async with session, session.request(method, url, **sent) as response:
                    with suppress(ValueError):
                        if isinstance(body := await response.json(content_type=None), dict):
                            return Reply(response.status, response.headers, body)
                    return Reply(response.status, response.headers, None)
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
                if all(guard.refusal(a) and a not in guard.VPN_RANGE for a in found):
                    return [DIRECT]
        return routes


async def searxng(url: str, settings: Settings, query: Query, number: int) -> Batch:
    parameters = {
        "q": f"{without_commands(query.text)} {query.operators}".rstrip(),
        "format": "json",
        "categories": "news" if query.is_news else "general",
        "language": f"{'nb' if query.lang == 'no' else query.lang}-{query.country}",
        "pageno": str(number),
        "safesearch": "1",
    }
    if query.period:
        parameters["time_range"] = query.period
    api, url = Api(SEARXNG, settings, may_be_local=True), url.removesuffix("/search") + "/search"
    status, _, body = await api.ask("GET", url, _FOR_ITS_LIMITER, params=parameters)
    if advice := _SEARXNG_ADVICE.get(302 if 300 <= status < 400 else status):
        raise failure(SEARXNG, f"answered {status}: {advice}", status)
    if status != 200 or body is None:
        said = f": {body['error']!s:.200}" if body and "error" in body else " without JSON results"
        raise failure(SEARXNG, f"answered {status}{said}", status)
    hits = _hits(SEARXNG, body.get("results"), ("title", "url", "content", "publishedDate"))
    failed = _failed_engines(body.get("unresponsive_engines"))
    return Batch(hits, is_in_period=query.is_whole_period, failed_engines=failed)


def without_commands(text: str) -> str:
    """SearXNG takes `!word` for an engine, `:word` for a language and `<100` for a timeout."""
    words, is_in_phrase = [], False
    for word in text.split():
        is_command = len(word) > 1 and (word[0] in "!:" or (word[0] == "<" and word[1].isdigit()))
        if not is_command:
            words.append(word)
        else:
            # More quotation marks would end the caller's own phrase, and engines ignore this one.
            words.append(f"'{word}" if is_in_phrase or '"' in word else f'"{word}"')
        is_in_phrase ^= word.count('"') % 2 == 1
    return " ".join(words)


def _failed_engines(listed: object) -> list[str]:
    """Each is a name and a reason."""
    entries = listed[:_MAX_FAILED_ENGINES] if isinstance(listed, list) else []
    parts = (entry if isinstance(entry, list) else [entry] for entry in entries)
    return [tidy(": ".join(map(str, entry)))[:80] for entry in parts]


async def brave(key: str, settings: Settings, query: Query, number: int) -> Batch:
    url = f"{settings.brave_url}/res/v1/{'news' if query.is_news else 'web'}/search"
    parameters, lacks = _for_brave(query, number)
    api, token = Api(BRAVE, settings), {"X-Subscription-Token": key}
    # Small plans allow one request a second. Brave does not bill those that it refuses.
    for retries in range(_RETRIES + 1):
        status, headers, body = await api.ask("GET", url, token, params=parameters)
        if status != 429 or retries == _RETRIES or _pause(headers) > _MAX_PAUSE_SECONDS:
            break
        await asyncio.sleep(_pause(headers))
    if status in (401, 403) or (status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in str(body)):
        raise failure(BRAVE, "rejected the key in PLAINPAGE_BRAVE_API_KEY", 401)
    if status != 200 or body is None:
        error = failure(BRAVE, f"answered {status} without results", status)
        error.retry_after = _pause(headers) if status == 429 else None
        raise error
    group, echo = body if query.is_news else body.get("web") or {}, body.get("query")
    results = group.get("results", []) if isinstance(group, dict) else None
    hits = _hits(BRAVE, results, ("title", "url", "description", "page_age"))
    is_last = isinstance(echo, dict) and echo.get("more_results_available") is False
    return Batch(hits, is_last, is_in_period=True, lacks=lacks)


def _for_brave(query: Query, number: int) -> tuple[dict[str, str], list[str]]:
    """The parameters, and what Brave lacks."""
    lacks = []
    words, full = query.text.split(), f"{query.text} {query.operators}".rstrip()
    if len(words) > _MAX_WORDS:
        lacks.append(f"Brave searched for only the first {_MAX_WORDS} words of the query.")
    fits = len(full) <= MAX_QUERY_CHARS and len(full.split()) <= _MAX_WORDS
    most = 50 if query.is_news else 20
    is_filtered = query.include_domains or query.exclude_domains
    parameters = {
        "q": full if fits else " ".join(words[:_MAX_WORDS]),
        "country": query.country if query.country in _COUNTRIES else "ALL",
        "count": str(most if is_filtered else min(query.limit, most)),
        "offset": str(number - 1),
        "safesearch": "moderate",
        "spellcheck": "false",  # or it would silently search for other words
    }
    if query.country not in _COUNTRIES:
        lacks.append(f"Brave lacks the country {query.country}, so it searched all countries.")
    language = _REGIONAL_LANGUAGES.get((query.lang, query.country)) or _LANGUAGES.get(query.lang)
    if language:
        parameters["search_lang"] = language
    else:
        lacks.append(f"Brave lacks the language {query.lang}, so lang was not applied.")
    if not query.is_news:
        parameters["text_decorations"] = "false"
    if query.period and query.is_whole_period:
        parameters["freshness"] = _FRESHNESS[query.period]
    elif query.has_dates:
        first = query.earliest.date() if query.earliest else date(1970, 1, 1)
        parameters["freshness"] = f"{first}to{query.until or datetime.now(UTC).date()}"
    return parameters, lacks


def _pause(headers: Mapping[str, str]) -> float:
    """Seconds until every spent quota is renewed. Brave lists one a second and one a month."""
    limits, left, resets, stated = (
        [int(number) for number in re.findall(r"\d{1,9}", headers.get(name, ""))]
        for name in (*(f"X-RateLimit-{n}" for n in ("Limit", "Remaining", "Reset")), "Retry-After")
    )
    quotas = zip(limits or [1] * len(left), left, resets, strict=False)
    # A limit of 0 is no limit.
    spent = [reset for limit, remaining, reset in quotas if limit and not remaining]
    return max(spent or stated[:1] or [1])


def _hits(provider: str, results: object, fields: tuple[str, str, str, str]) -> list[Hit]:
    """`fields` are the provider's names for title, URL, snippet and date."""
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise failure(provider, "sent a reply in an unknown form")
    return [Hit(*(str(result.get(name) or "") for name in fields)) for result in results]  # type: ignore[arg-type]
