"""SearXNG."""

from plainpage.search.provider import failure, get_json, hits_from
from plainpage.search.query import Hit, Query


class Searxng:
    name = "SearXNG"

    def __init__(self, url: str) -> None:
        self._url = url.removesuffix("/search") + "/search"

    async def page(self, query: Query, number: int) -> list[Hit]:
        parameters = {
            "q": query.text,
            "format": "json",
            "categories": "news" if query.is_news else "general",
            "language": f"{'nb' if query.lang == 'no' else query.lang}-{query.country}",
            "pageno": str(number),
        }
        if query.period:
            parameters["time_range"] = query.period
        status, body = await get_json(self.name, self._url, parameters)
        if status == 403:
            raise failure(
                self.name, "refused JSON (403): add json to search.formats in its settings.yml"
            )
        if 300 <= status < 400:
            raise failure(
                self.name, "answered with a redirect, as it does for a query with a !bang"
            )
        if status != 200 or body is None:
            said = (
                f": {str(body['error'])[:200]}"
                if body and "error" in body
                else " without JSON results"
            )
            raise failure(self.name, f"answered {status}{said}", status)
        hits = hits_from(
            self.name, body.get("results"), ("title", "url", "content", "publishedDate")
        )
        if not hits and number == 1 and (silent := body.get("unresponsive_engines")):
            raise failure(
                self.name, f"found nothing because its engines failed: {str(silent)[:300]}"
            )
        return hits
