"""Search, in the query dialect (/search) and the path dialect (/s/web, /s/news)."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from plainpage.errors import Error
from plainpage.http.calls import Keyed, json_reply
from plainpage.http.failures import Failure, NestedFailure, documented
from plainpage.http.parameters import Max, Reading
from plainpage.http.replies import SearchReply
from plainpage.search import query as searches
from plainpage.search.query import MAX_HITS, Hit
from plainpage.service import tasks
from plainpage.service.core import Ask
from plainpage.urls import parse_target

router = APIRouter(tags=["search"])


class WebParameters(BaseModel):
    q: str = Field(min_length=1, description="The words to search for.")
    country: str = Field("US", description="ISO 3166-1 alpha-2.")
    lang: str | None = Field(None, description="ISO 639-1; by default the country's language.")
    when: str | None = Field(None, description="d, w, m, y, 1d, 7d, 30d or 180d.")
    limit: int = Field(10, ge=1, le=MAX_HITS)

    def query(self, *, is_news: bool) -> searches.Query:
        return searches.make_query(
            self.q,
            is_news=is_news,
            country=self.country,
            lang=self.lang,
            when=self.when,
            limit=self.limit,
        )


class NewsParameters(WebParameters):
    limit: int = Field(MAX_HITS, ge=1, le=MAX_HITS)


class SearchParameters(WebParameters, Reading):
    news: bool = Field(False, description="1 searches news.")
    fetch: bool = Field(False, description="1 adds each hit's content, at one credit a page.")
    max: Max = 4000


class WebHit(BaseModel):
    title: str
    url: str
    snippet: str


class Source(BaseModel):
    name: str
    url: str


class Article(WebHit):
    source: Source
    published_at: str | None = Field(alias="publishedAt")


class Answer(BaseModel):
    query: str
    params: dict[str, str]
    count: int


class WebReply(Answer):
    results: list[WebHit]


class NewsReply(Answer):
    articles: list[Article]


def _answer(query: searches.Query, key: str, hits: list[dict[str, Any]]) -> dict[str, Any]:
    params = {
        "country": query.country,
        "lang": query.lang,
        **({"when": query.when} if query.when else {}),
    }
    return {"query": query.text, "params": params, "count": len(hits), key: hits}


def _hit(hit: Hit) -> dict[str, Any]:
    return {"title": hit.title, "url": hit.url, "snippet": hit.snippet}


def _page(read: tasks.Reading | Error | None) -> dict[str, Any]:
    if isinstance(read, Error):
        return {"error": read.message, "code": read.code}
    if read is None:
        return {}
    shown = [name for name in ("truncated", "warnings", "omitted") if name in read.fields]
    return {"content": read.content, **{name: read.fields[name] for name in shown}}


@router.get("/search", response_model=SearchReply, responses=documented(Failure))
@router.get("/v1/search", response_model=SearchReply, responses=documented(Failure))
async def search(call: Keyed, asked: Annotated[SearchParameters, Query()]) -> Response:
    """Search the web, and optionally read each hit."""
    query = asked.query(is_news=asked.news)
    ask = (
        Ask("", tasks.Wanted(asked.options(), extras=asked.extras), asked.max_age)
        if asked.fetch
        else None
    )
    hits = [
        _hit(hit) | {"published": hit.published, "source": hit.source} | _page(read)
        for hit, read in await call.service.search(call.caller, query, ask)
    ]
    return json_reply({"success": True, **_answer(query, "results", hits), "took_ms": call.took_ms})


@router.get("/s/web", response_model=WebReply, responses=documented(NestedFailure))
async def search_web(call: Keyed, asked: Annotated[WebParameters, Query()]) -> Response:
    """Search the web."""
    query = asked.query(is_news=False)
    hits = [_hit(hit) for hit, _ in await call.service.search(call.caller, query)]
    return json_reply(_answer(query, "results", hits))


@router.get("/s/news", response_model=NewsReply, responses=documented(NestedFailure))
async def search_news(call: Keyed, asked: Annotated[NewsParameters, Query()]) -> Response:
    """Search news articles."""
    query = asked.query(is_news=True)
    articles = [
        _hit(hit)
        | {
            "source": {"name": hit.source, "url": parse_target(hit.url).origin},
            "publishedAt": hit.published,
        }
        for hit, _ in await call.service.search(call.caller, query)
    ]
    return json_reply(_answer(query, "articles", articles))
