"""The route that gives a page's data in the shape of a schema."""

from typing import Any

from fastapi import APIRouter, Request, Response

from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.server.http import replies
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.fields import Described, about
from plainpage.server.http.parameters import ReadingParameters, Url, UrlRequest

router = APIRouter(tags=["convert"], responses=documented(Failure))
DIALECT = Dialect(router, flat)


class ExtractRequest(ReadingParameters):
    LIKE = (UrlRequest,)

    url: Url
    shape: dict[str, Any] = about(
        "A JSON Schema. A property with `x-css` is read by that selector, and the others by the "
        "operator's language model.",
        alias="schema",
    )
    prompt: str | None = about("What else the language model should know.", None)
    headers: dict[str, str] | None = None


class EvidenceReply(Described):
    supported: bool = about("Whether the page states the value.")
    text: str = about("The page's words, or the nearest if it does not.")
    url: str | None = about("A link to those words.")


class ExtractReply(replies.OfPage):
    data: Any = about("The data. What the page does not state is null.")
    evidence: dict[str, EvidenceReply] = about("For each value, by its JSON pointer.")


@router.post("/v1/extract", response_model=ExtractReply)
async def extract(call: Keyed, asked: ExtractRequest, http: Request) -> Response:
    """Get a page's data in the shape of a schema, with evidence for each value."""
    request = asked.request(http, asked.url, headers=asked.headers, omit_content=True)
    request = extracting(request, json=Wanted.checked(asked.shape, asked.prompt))
    result = await call.service.fetch(call.caller, request)
    found = (result.extraction or {})["json"]
    return json_reply(found | replies.of_page(result, result.warnings, call.took_ms))
