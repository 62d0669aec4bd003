"""The path dialect: /md/, /html/ and /ld+json/, /s/web and /s/news, and /usage."""

import json
import re
from dataclasses import asdict
from typing import Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Path, Response
from fastapi.responses import HTMLResponse
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.types import Scope

from plainpage.engine.result import Result
from plainpage.engine.search.query import MAX_HITS, Hit
from plainpage.model import media
from plainpage.model.document import Omitted
from plainpage.model.errors import codes_of
from plainpage.model.options import DECLARED, Options
from plainpage.model.urls import parse_target
from plainpage.server.http.calls import Call, Dialect, Keyed, json_reply
from plainpage.server.http.fields import Described, Json, about, spelt
from plainpage.server.http.parameters import ReadingHeaders, WebParameters, own_headers, query_of
from plainpage.server.http.replies import Answer, HitReply, NestedFailure, WebHit, answer, nested


class _Anything(PathConvertor):
    regex = r"[\s\S]*"  # the stock one misses a target with %0A


register_url_convertor("anything", _Anything())
router = Dialect("path", NestedFailure, nested)
_HEADERS = ReadingHeaders.declared("header")
_ENCODED_WHOLE = re.compile(r"https?%3A", re.I)
_OR_TEXT: Json = {"responses": {"200": {"content": {media.PLAIN: {}}}}}
_MAX_OMITTED_HEADER = 3000
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}
Target = Annotated[str, Path(description="The page's URL, with its scheme and any query string.")]


class Markdown(Response):
    media_type = media.MARKDOWN


class Usage(Described):
    key: str = about("The first characters of your key. Empty on a server without keys.")
    credits_remaining: int | None = about(
        "The credits that the key may spend now. Null if it is unlimited."
    )
    usage: dict[str, dict[str, int]] = about("The credits used, by UTC day and then by route.")
    policy: dict[str, int | list[str]] = about(
        "The key's own limits, if it has any: `domains`, `rate_second`, `rate_minute`,"
        " `monthly_credits`, and `expires` in Unix seconds.",
        {},
    )


class NewsParameters(WebParameters):
    limit: int = about("The most articles to return.", MAX_HITS, ge=1, le=MAX_HITS)


class Source(Described):
    name: str = about("The publisher's name, or else the host.")
    url: str = about("The origin of the article's URL.")


class Article(WebHit):
    LIKE = (HitReply,)

    source: Source = about("The publisher.")
    published: str | None = spelt("publishedAt", ...)


class WebReply(Answer):
    results: list[WebHit] = about("The hits, the best first.")


class NewsReply(Answer):
    articles: list[Article] = about("The articles, the best match first.")


def target_of(scope: Scope, below: int) -> str:
    """The URL that follows so many segments of the path, with the query."""
    url: str = scope["raw_path"].split(b"/", below + 1)[-1].decode(errors="replace")
    if _ENCODED_WHOLE.match(url):
        url = unquote(url)
    if query := scope["query_string"]:
        url += f"?{query.decode(errors='replace')}"
    return url


async def _read(call: Call, only: tuple[str, ...] = (), reason: str = "", **reading: Any) -> Result:
    """A route that chooses no content names the options that still apply, and why no others do."""
    asked = ReadingHeaders.of(own_headers(call.http))
    if only:
        options = asked.options()
        kept = {name: getattr(options, name) for name in only if name in DECLARED}
        reading["options"] = Options(format="text", **kept)
        reading["warnings"] = asked.unused(only, reason)
    else:
        reading["extras"] = asked.extras
    request = asked.request(call.http, target_of(call.http.scope, below=1), **reading)
    return await call.service.fetch(call.caller, request, needs_scheme=True)


def described(result: Result) -> dict[str, str]:
    """These replies are bare content, so what /fetch says in fields goes in headers."""
    headers = {
        **_INERT,
        "X-Cache": "hit" if result.cached else "miss",
        "X-Final-Url": result.final_url or "",
        "X-Truncated": str(result.truncated).lower(),
        "X-Total-Chars": str(result.total_chars),
    }
    if result.next_cursor:
        headers["X-Next-Cursor"] = result.next_cursor
    if result.warnings:
        headers["X-Warnings"] = quote(" ".join(result.warnings), safe=" ,:")
        headers["X-Warning-Codes"] = ", ".join(codes_of(result.warnings))
    if result.omitted is not None:
        headers["X-Omitted"] = _omitted_header(result.omitted)
    return headers


def _omitted_header(parts: list[Omitted]) -> str:
    """JSON in ASCII. Proxies refuse long headers, so the previews are shortened to fit."""
    for length in (None, 40, 15, 0):
        shortened = [asdict(part) | {"preview": part.preview[:length]} for part in parts]
        if len(header := json.dumps(shortened, separators=(",", ":"))) <= _MAX_OMITTED_HEADER:
            break
    return header


@router.get("/md/{url:anything}", response_class=Markdown, openapi_extra=_HEADERS)
async def markdown(url: Target, call: Keyed) -> Response:
    """Get a page as bare Markdown. The query string belongs to the target."""
    result = await _read(call)
    return Markdown(result.content, headers=described(result))


@router.get("/html/{url:anything}", response_class=HTMLResponse, openapi_extra=_HEADERS | _OR_TEXT)
async def raw_html(url: Target, call: Keyed) -> Response:
    """Get a page's HTML as the site sent it, in UTF-8."""
    used, reason = (*ReadingHeaders.FETCHING, "max", "cursor"), "/html gives the site's own HTML"
    result = await _read(call, used, reason, content="source")
    media_type = media.HTML if result.content_type == media.HTML else media.PLAIN
    return Response(result.content, headers=described(result), media_type=media_type)


@router.get("/ld+json/{url:anything}", response_model=list[dict[str, Any]], openapi_extra=_HEADERS)
async def structured_data(url: Target, call: Keyed) -> Response:
    """Get a page's JSON-LD objects."""
    reason = "/ld+json gives all of a page's JSON-LD"
    result = await _read(call, ReadingHeaders.FETCHING, reason, content="jsonld")
    return Response(result.content, headers=described(result), media_type=media.JSON)


@router.get("/usage", response_model=Usage)
async def usage(call: Keyed) -> Response:
    """Show your key's balance and usage. This is free."""
    return json_reply(await call.service.usage(call.caller))


@router.get("/s/web", response_model=WebReply, openapi_extra=WebParameters.declared("query"))
async def search_web(call: Keyed) -> Response:
    """Search the web."""
    reply, hits = await _search(call, WebParameters.in_query(call.http))
    return json_reply(reply | {"results": [WebHit.written(hit) for hit in hits]})


@router.get("/s/news", response_model=NewsReply, openapi_extra=NewsParameters.declared("query"))
async def search_news(call: Keyed) -> Response:
    """Search news articles."""
    reply, hits = await _search(call, NewsParameters.in_query(call.http))
    return json_reply(reply | {"articles": [_article(hit) for hit in hits]})


async def _search(call: Call, asked: WebParameters) -> tuple[Json, list[Hit]]:
    query = query_of(asked, is_news=isinstance(asked, NewsParameters))
    found = await call.service.search(call.caller, query)
    return answer(query, len(found), [*asked.ignored(), *found.warnings]), [hit for hit, _ in found]


def _article(hit: Hit) -> Json:
    return Article.written(hit, source={"name": hit.source, "url": parse_target(hit.url).origin})
