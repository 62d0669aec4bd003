"""The Brave Search API."""

from datetime import UTC, datetime, timedelta

from plainpage.search.provider import failure, get_json, hits_from
from plainpage.search.query import Hit, Query

_MAX_PAGES = 10
_MAX_WORDS = 50
# fmt: off
_COUNTRIES = (
    "AR", "AU", "AT", "BE", "BR", "CA", "CL", "DK", "FI", "FR", "DE", "HK", "IN", "ID", "IT", "JP",
    "KR", "MY", "MX", "NL", "NZ", "NO", "CN", "PL", "PT", "PH", "RU", "SA", "ZA", "ES", "SE", "CH",
    "TW", "TR", "GB", "US",
)
# fmt: on
_LANGUAGES = {"no": "nb", "pt": "pt-pt", "zh": "zh-hans", "ja": "jp"}
_REGIONAL_LANGUAGES = {("pt", "BR"): "pt-br", ("zh", "TW"): "zh-hant", ("zh", "HK"): "zh-hant"}
_FRESHNESS = {1: "pd", 7: "pw", 30: "pm", 31: "pm", 366: "py"}


class Brave:
    name = "Brave"

    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._key = key

    async def page(self, query: Query, number: int) -> list[Hit]:
        if number > _MAX_PAGES:
            return []
        language = _REGIONAL_LANGUAGES.get((query.lang, query.country))
        parameters = {
            "q": " ".join(query.text.split()[:_MAX_WORDS]),
            "country": query.country if query.country in _COUNTRIES else "ALL",
            "search_lang": language or _LANGUAGES.get(query.lang, query.lang),
            "count": str(min(query.limit, 50 if query.is_news else 20)),
            "offset": str(number - 1),
        }
        if not query.is_news:
            parameters["text_decorations"] = "false"
        if query.days:
            today = datetime.now(UTC).date()
            between = f"{today - timedelta(query.days)}to{today}"
            parameters["freshness"] = _FRESHNESS.get(query.days, between)
        url = f"{self._url}/res/v1/{'news' if query.is_news else 'web'}/search"
        status, body = await get_json(
            self.name, url, parameters, {"X-Subscription-Token": self._key}
        )
        if status in (401, 403) or (status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in str(body)):
            raise failure(self.name, "rejected the key in PLAINPAGE_BRAVE_API_KEY")
        if status != 200 or body is None:
            raise failure(self.name, f"answered {status} without results", status)
        group = body if query.is_news else body.get("web") or {}
        results = group.get("results", []) if isinstance(group, dict) else None
        return hits_from(self.name, results, ("title", "url", "description", "page_age"))
