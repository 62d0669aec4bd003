"""The convert dialect: a URL or an uploaded document in, the whole content out."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response

from plainpage.server.http.calls import Keyed, json_reply
from plainpage.server.http.dialect import Dialect
from plainpage.server.http.failures import Failure, documented, flat
from plainpage.server.http.fields import about
from plainpage.server.http.parameters import Output, UrlRequest
from plainpage.server.http.replies import PageReply, page_reply
from plainpage.server.http.unmet import with_warnings
from plainpage.server.http.uploads import upload_body, uploaded

router = APIRouter(tags=["convert"], responses=documented(Failure))
DIALECT = Dialect(router, flat, uploads="/v1/convert/html")


class UploadParameters(Output):
    url: str | None = about("The document's address, which only resolves its relative links.", None)


_UPLOAD = UploadParameters.declared("query") | upload_body()


@router.post("/v1/convert/url", response_model=PageReply)
async def convert_url(call: Keyed, asked: UrlRequest, http: Request) -> Response:
    """Read one page, uncut."""
    request = asked.request(
        http,
        asked.url,
        headers=asked.headers,
        max_redirects=call.service.settings.convert_max_redirects,
        warnings=asked.misplaced(http.query_params, "options go in the JSON body"),
    )
    result = await call.service.fetch(call.caller, request)
    return json_reply(page_reply(result, asked.format, call.took_ms))


@router.post("/v1/convert/html", response_model=PageReply, openapi_extra=_UPLOAD)
async def convert_html(call: Keyed, http: Request) -> Response:
    """Read an uploaded page or document, uncut. `url` resolves its relative links."""
    asked = UploadParameters.in_query(http)
    request = asked.request(http, "")
    if not request.options.cursor:  # which is free
        await call.service.billing.refuse_early(call.caller)  # before the body is read
    upload, fields = await uploaded(http)
    stated_url = fields.pop("url", "")
    request = replace(request, url=asked.url or stated_url, headers=None)
    request = with_warnings(request, *asked.misplaced(fields, "options go in the query string"))
    result = await call.service.convert(call.caller, request, *upload)
    return json_reply(page_reply(result, asked.format, call.took_ms))
