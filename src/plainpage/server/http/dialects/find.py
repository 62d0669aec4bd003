"""GET /find: ask a site a question."""

from dataclasses import asdict

import fastapi
from fastapi import APIRouter, Response

from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask
from plainpage.server.http import parameters, replies
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.fields import Described, about

router = APIRouter(tags=["query"], responses=documented(Failure))
DIALECT = Dialect(router, flat)
_MAX_PAGES = 100
_MAX_SECONDS = 120


class FindParameters(parameters.Rendering):
    url: parameters.Url
    q: str = about("The question, or the words to look for.")
    max: parameters.Max = DEFAULT_CHARS
    limit: int = about("The most pages to search.", DEFAULT_PAGES, ge=1, le=_MAX_PAGES)
    timeout: float = about("The most seconds to read for.", 30, gt=0, le=_MAX_SECONDS)


class PassageReply(Described):
    text: str = about("The passage, as Markdown.")
    title: str = about("The title of its page.")
    headings: list[str] = about("The headings that it stands under, the outermost first.")
    url: str = about("The page's URL, with the nearest anchor or `#page=N`.")


class FindReply(replies.Timed):
    passages: list[PassageReply] = about("The best first. It is empty if nothing is relevant.")
    markdown: str = about("The passages with their sources, within `max` characters.")
    pages_searched: int = about("How many pages were searched.")
    pages_downloaded: int = about("How many were not in the cache. Each costs a credit.")
    has_more: bool = about("Whether the site has pages that were not searched.")


@router.get("/find", response_model=FindReply, openapi_extra=FindParameters.declared("query"))
@router.get("/v1/find", response_model=FindReply, openapi_extra=FindParameters.declared("query"))
async def find(call: Keyed, http: fastapi.Request) -> Response:
    """Ask a site a question, at one credit for each page that is downloaded, and at least one."""
    asked = FindParameters.in_query(http)
    ask = Ask.checked(asked.q, asked.max, asked.limit, asked.timeout)
    answer = await call.service.find(call.caller, asked.request(http, asked.url), ask)
    reply = asdict(answer) | replies.warned(answer.warnings)
    return json_reply(
        {"success": True, **reply, "markdown": answer.markdown, "took_ms": call.took_ms}
    )
