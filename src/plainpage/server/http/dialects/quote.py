"""/quote, which asks and fails as the query dialect does."""

from typing import Annotated, Literal

import fastapi
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from plainpage.engine.result import fields_of
from plainpage.model.options import DECLARED, Ocr, Render, read_options
from plainpage.model.request import Request
from plainpage.reading.quotes import MAX_QUOTE_CHARS, checked_quote
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.misplaced import misplaced
from plainpage.server.http.parameters import Url, site_headers

router = APIRouter(tags=["query"], responses=documented(Failure))
DIALECT = Dialect(router, flat)


class QuoteParameters(BaseModel):
    url: Url
    text: str = Field(description=f"The quote, of at most {MAX_QUOTE_CHARS:,} characters.")
    render: Render | None = Field(None, description=DECLARED["render"].help)
    ocr: Ocr | None = Field(None, description=DECLARED["ocr"].help)
    wait: float | None = Field(None, description=DECLARED["wait"].help)
    wait_for: str | None = Field(None, description=DECLARED["wait_for"].help)
    fresh: bool = Field(False, description="Download the page again, even if it is in the cache.")


class QuoteReply(BaseModel):
    success: Literal[True] = Field(description="Always true. A failure has false.")
    match: Literal["exact", "near", "absent"] = Field(
        description="Whether the page has the quote itself, something close to it, or neither."
    )
    text: str = Field(description="The passage in the page's own words. Empty if it is absent.")
    headings: list[str] = Field(description="The headings above it, the outermost first.")
    url: str | None = Field(description="A link to the passage.")
    warnings: list[str] = Field(
        description="Sentences that say what was ignored or may be missing."
    )
    final_url: str = Field(description="The URL after redirects.")
    title: str | None = Field(description="The page's title, if it has one.")
    cached: bool = Field(description="Whether the page came from the cache.")
    took_ms: int = Field(description="Milliseconds that the server spent.")


@router.get("/quote", response_model=QuoteReply)
@router.get("/v1/quote", response_model=QuoteReply)
async def quote(
    call: Keyed, asked: Annotated[QuoteParameters, Query()], http: fastapi.Request
) -> Response:
    """Check that a page says what it is quoted as saying, and get a link to the passage."""
    request = Request(
        asked.url,
        read_options(asked.model_dump(include=set(DECLARED))),
        omit_content=True,
        headers=site_headers(http.scope),
        max_age=0 if asked.fresh else None,
        warnings=misplaced(http.query_params, QuoteParameters),
        quote=checked_quote(asked.text),
    )
    result = await call.service.fetch(call.caller, request)
    assert result.quote  # the request has one
    page = {name: getattr(result, name) for name in ("final_url", "title", "cached")}
    verdict = fields_of(result.quote) | {"warnings": [*result.quote.warnings, *request.warnings]}
    return json_reply({"success": True, **verdict, **page, "took_ms": call.took_ms})
