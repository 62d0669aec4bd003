"""The Brave Search API."""

import asyncio
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime

from plainpage.engine.search.api import Api, Reply
from plainpage.engine.search.provider import Batch, failure, hits_from
from plainpage.engine.search.query import MAX_QUERY_CHARS, Query
from plainpage.model.settings import Settings
from plainpage.model.warnings import Notice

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


class Brave:
    name = "Brave"
    has_engines_without_dates = False

    def __init__(self, key: str, settings: Settings) -> None:
        self._url = settings.brave_url
        self._key = key
        self._api = Api(self.name, settings)

    async def page(self, query: Query, number: int) -> Batch:
        parameters, warnings = _parameters(query)
        url = f"{self._url}/res/v1/{'news' if query.is_news else 'web'}/search"
        status, headers, body = await self._get(url, parameters | {"offset": str(number - 1)})
        if status in (401, 403) or (status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in str(body)):
            raise failure(self.name, "rejected the key in PLAINPAGE_BRAVE_API_KEY", 401)
        if status != 200 or body is None:
            error = failure(self.name, f"answered {status} without results", status)
            error.retry_after = _pause(headers) if status == 429 else None
            raise error
        group = body if query.is_news else body.get("web") or {}
        results = group.get("results", []) if isinstance(group, dict) else None
        echo = body.get("query")
        return Batch(
            hits_from(self.name, results, ("title", "url", "description", "page_age")),
            is_last=isinstance(echo, dict) and echo.get("more_results_available") is False,
            is_in_period=True,
            warnings=warnings,
        )

    async def _get(self, url: str, parameters: dict[str, str]) -> Reply:
        """Small plans allow one request a second. Brave does not bill those that it refuses."""
        retries = _RETRIES
        while True:
            reply = await self._api.get(url, parameters, **{"X-Subscription-Token": self._key})
            if reply.status != 429 or not retries or _pause(reply.headers) > _MAX_PAUSE_SECONDS:
                return reply
            retries -= 1
            await asyncio.sleep(_pause(reply.headers))


def _parameters(query: Query) -> tuple[dict[str, str], list[Notice]]:
    """With a warning for each part of the query that Brave cannot take."""
    lacks = []
    words, full = query.text.split(), f"{query.text} {query.operators}".rstrip()
    if len(words) > _MAX_WORDS:
        lacks.append(f"Brave searched for only the first {_MAX_WORDS} words of the query.")
    fits = len(full) <= MAX_QUERY_CHARS and len(full.split()) <= _MAX_WORDS
    most = 50 if query.is_news else 20
    parameters = {
        "q": full if fits else " ".join(words[:_MAX_WORDS]),
        "country": query.country if query.country in _COUNTRIES else "ALL",
        "count": str(most if query.has_domains else min(query.limit, most)),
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
    return parameters, [Notice("SEARCH_LOOSENED", sentence) for sentence in lacks]


def _pause(headers: Mapping[str, str]) -> float:
    """Seconds until every spent quota is renewed. Brave lists one a second and one a month."""
    limits, left, resets, stated = (
        [int(number) for number in re.findall(r"\d{1,9}", headers.get(name, ""))]
        for name in (*(f"X-RateLimit-{n}" for n in ("Limit", "Remaining", "Reset")), "Retry-After")
    )
    # A limit of 0 is no limit.
    spent = [
        reset
        for limit, remaining, reset in zip(limits or [1] * len(left), left, resets, strict=False)
        if limit and not remaining
    ]
    return max(spent or stated[:1] or [1])
