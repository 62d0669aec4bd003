"""The convert dialect: a URL or an uploaded document in, the whole content out."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field
from starlette.datastructures import UploadFile

from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import MAX_JSON_BYTES, Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.parameters import Output, SiteHeaders, Url, for_the_site, misplaced
from plainpage.server.http.replies import PageReply, page_reply
from plainpage.server.http.unmet import with_warnings

router = APIRouter(tags=["convert"], responses=documented(Failure))
_UPLOADS = "/v1/convert/html"
DIALECT = Dialect(
    router,
    flat,
    body_limit=lambda path, settings: settings.max_bytes if path == _UPLOADS else MAX_JSON_BYTES,
)
_BINARY = {"type": "string", "format": "binary"}
_FILE = _BINARY | {
    "description": "The page or document. Its name and type help to tell its format."
}
_UPLOAD = {
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
        media.HTML: {"schema": _BINARY},
        media.PDF: {"schema": _BINARY},
    }
}


class UrlRequest(Output):
    model_config = ConfigDict(extra="allow")

    url: Url
    headers: SiteHeaders = None


class UploadParameters(Output):
    url: str | None = Field(
        None, description="The document's address, which only resolves its relative links."
    )


@router.post("/v1/convert/url", response_model=PageReply)
async def convert_url(call: Keyed, asked: UrlRequest, http: Request) -> Response:
    """Read one page, uncut."""
    request = asked.request(
        asked.url,
        max_redirects=call.service.settings.convert_max_redirects,
        warnings=misplaced(http.query_params, reason="options go in the JSON body")
        + misplaced(asked.model_extra or ()),
        **for_the_site(http, asked.headers),
    )
    result = await call.service.fetch(call.caller, request)
    return json_reply(page_reply(result, asked.format, call.took_ms))


@router.post(_UPLOADS, response_model=PageReply, openapi_extra={"requestBody": _UPLOAD})
async def convert_html(
    call: Keyed, asked: Annotated[UploadParameters, Query()], http: Request
) -> Response:
    """Read an uploaded page or document, uncut. `url` resolves its relative links."""
    warnings = misplaced(http.query_params, asked)
    request, name = asked.request(asked.url or "", warnings=warnings), None
    if not request.options.cursor:  # which is free
        await call.service.billing.refuse_early(call.caller)  # before the body is read
    label = http.headers.get("content-type")
    if media.essence(label) == "multipart/form-data":
        async with http.form(max_files=1, max_fields=20) as form:
            file, stated_url = form.get("file"), form.get("url")
            if not isinstance(file, UploadFile):
                raise Error(Code.MISSING_PARAM, "file is missing: send it as a file upload.")
            body, label, name = await file.read(), file.content_type, file.filename
            if isinstance(stated_url, str) and not request.url:
                request = replace(request, url=stated_url)
            warnings = misplaced(form, reason="options go in the query string")
            request = with_warnings(request, *warnings)
    else:
        body = await http.body()
    result = await call.service.convert(call.caller, request, body, label, name)
    return json_reply(page_reply(result, asked.format, call.took_ms))
