"""The convert dialect: a URL or an uploaded document in, its whole content or its data out."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.server.http.calls import Dialect, Keyed, json_reply, upload_body, uploaded
from plainpage.server.http.fields import Described, about, maybe
from plainpage.server.http.parameters import Output, ReadingParameters, Url, UrlRequest
from plainpage.server.http.replies import Failure, OfPage, PageReply, flat, page_reply

router = Dialect("convert", Failure, flat)
router.uploads = "/v1/convert/html"


class UploadParameters(Output):
    url: str | None = maybe("The document's address, which only resolves its relative links.")


class ExtractRequest(ReadingParameters):
    LIKE = (UrlRequest,)

    url: Url
    shape: dict[str, Any] = about(
        "A JSON Schema. A property with `x-css` is read by that selector, and the others by the "
        "operator's language model.",
        alias="schema",
    )
    prompt: str | None = maybe("What else the language model should know.")
    headers: dict[str, str] | None = None


class EvidenceReply(Described):
    supported: bool = about("Whether the page states the value.")
    text: str = about("The page's words, or the nearest if it does not.")
    url: str | None = about("A link to those words.")


class ExtractReply(OfPage):
    data: Any = about("The data. What the page does not state is null.")
    evidence: dict[str, EvidenceReply] = about("For each value, by its JSON pointer.")


_UPLOAD = UploadParameters.declared("query") | upload_body()


@router.post("/v1/convert/url", response_model=PageReply)
async def convert_url(call: Keyed, asked: UrlRequest, http: Request) -> Response:
    """Read one page, uncut."""
    warnings = asked.misplaced(http.query_params, "options go in the JSON body")
    most = call.service.settings.convert_max_redirects
    request = asked.request(http, asked.url, max_redirects=most, warnings=warnings)
    result = await call.service.fetch(call.caller, request)
    return json_reply(page_reply(result, asked.format, call.took_ms))


@router.post("/v1/convert/html", response_model=PageReply, openapi_extra=_UPLOAD)
async def convert_html(call: Keyed, http: Request) -> Response:
    """Read an uploaded page or document, uncut. `url` resolves its relative links."""
    asked = UploadParameters.in_query(http)
    request = asked.request(http, "")
    if not request.options.cursor:  # which is free
        await call.caller.bill.refuse_early()  # before the body is read
    upload, fields = await uploaded(http)
    stated_url = fields.pop("url", "")
    warnings = (*request.warnings, *asked.misplaced(fields, "options go in the query string"))
    request = replace(request, url=asked.url or stated_url, warnings=warnings)
    result = await call.service.convert(call.caller, request, *upload)
    return json_reply(page_reply(result, asked.format, call.took_ms))


@router.post("/v1/extract", response_model=ExtractReply)
async def extract(call: Keyed, asked: ExtractRequest, http: Request) -> Response:
    """Get a page's data in the shape of a schema, with evidence for each value."""
    request = asked.request(http, asked.url, omit_content=True)
    request = extracting(request, json=Wanted.checked(asked.shape, asked.prompt))
    result = await call.service.fetch(call.caller, request)
    return ExtractReply.reply(call, result, **(result.extraction or {})["json"])
