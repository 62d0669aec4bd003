"""SearXNG."""

from plainpage.engine.search.api import Api
from plainpage.engine.search.provider import Batch, failure, hits_from
from plainpage.engine.search.query import Query
from plainpage.model.settings import Settings
from plainpage.model.words import tidy

_MAX_FAILED_ENGINES = 10
_FOR_ITS_LIMITER = {"Accept": "application/json, text/html;q=0.1", "Accept-Language": "*"}
_ADVICE = {
    302: "it is a redirect, so check PLAINPAGE_SEARXNG_URL",
    403: "add json to search.formats in its settings.yml",
    429: "add this server's address to pass_ip in its limiter.toml",
}


class Searxng:
    name = "SearXNG"
    has_engines_without_dates = True

    def __init__(self, url: str, settings: Settings) -> None:
        self._url = url.removesuffix("/search") + "/search"
        self._api = Api(self.name, settings, may_be_local=True)

    async def page(self, query: Query, number: int) -> Batch:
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
        status, _, body = await self._api.get(self._url, parameters, **_FOR_ITS_LIMITER)
        if advice := _ADVICE.get(302 if 300 <= status < 400 else status):
            raise failure(self.name, f"answered {status}: {advice}", status)
        if status != 200 or body is None:
            said = (
                f": {str(body['error'])[:200]}"
                if body and "error" in body
                else " without JSON results"
            )
            raise failure(self.name, f"answered {status}{said}", status)
        return Batch(
            hits_from(self.name, body.get("results"), ("title", "url", "content", "publishedDate")),
            is_in_period=query.is_whole_period,
            failed_engines=_failed_engines(body.get("unresponsive_engines")),
        )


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
    return [
        tidy(": ".join(map(str, entry)) if isinstance(entry, list) else str(entry))[:80]
        for entry in entries
    ]
