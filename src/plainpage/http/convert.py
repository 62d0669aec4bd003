"""The convert dialect: a URL or an uploaded document in, the whole content out."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.datastructures import UploadFile

from plainpage import media
from plainpage.errors import Code, Error
from plainpage.http.calls import Keyed, json_reply
from plainpage.http.failures import Failure, documented
from plainpage.http.parameters import Output, Url
from plainpage.http.replies import PageReply, page_reply
from plainpage.service.tasks import Upload

router = APIRouter(tags=["convert"], responses=documented(Failure))
_BINARY = {"type": "string", "format": "binary"}
_UPLOAD = {
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        },
        media.HTML: {"schema": _BINARY},
        media.PDF: {"schema": _BINARY},
    }
}


class UrlRequest(Output):
    url: Url


class UploadParameters(Output):
    url: str | None = None


@router.post("/v1/convert/url", response_model=PageReply)
async def convert_url(call: Keyed, asked: UrlRequest) -> Response:
    """Read one page, uncut."""
    ask = asked.ask(asked.url, max_redirects=call.service.settings.convert_max_redirects)
    return json_reply(
        page_reply(await call.service.read(call.caller, ask), asked.format, call.took_ms)
    )


@router.post("/v1/convert/html", response_model=PageReply, openapi_extra={"requestBody": _UPLOAD})
async def convert_html(
    call: Keyed, asked: Annotated[UploadParameters, Query()], request: Request
) -> Response:
    """Read an uploaded HTML page or PDF, uncut. `url` resolves its relative links."""
    wanted, url = asked.wanted(), asked.url
    content_type = request.headers.get("content-type")
    if media.essence(content_type) == "multipart/form-data":
        async with request.form(max_files=1, max_fields=20) as form:
            file, stated_url = form.get("file"), form.get("url")
            if not isinstance(file, UploadFile):
                raise Error(Code.MISSING_PARAM, "file is missing: send it as a file upload.")
            body, content_type = await file.read(), file.content_type
            url = url or (stated_url if isinstance(stated_url, str) else None)
    else:
        body = await request.body()
    upload = Upload(body, content_type, url, call.service.settings.max_bytes)
    return json_reply(
        page_reply(
            await call.service.convert(call.caller, upload, wanted), asked.format, call.took_ms
        )
    )
