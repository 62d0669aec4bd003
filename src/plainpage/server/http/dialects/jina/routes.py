"""GET /{url} and POST /."""

import base64
from dataclasses import replace
from typing import Any

import fastapi
from fastapi import Response
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import UploadFile

from plainpage.engine.result import Result
from plainpage.model import media
from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid
from plainpage.model.warnings import Notice, codes_of, with_codes
from plainpage.server.http.calls import Call, Keyed
from plainpage.server.http.dialect import Dialect, NestedFailure, router_for
from plainpage.server.http.dialects.jina import replies
from plainpage.server.http.dialects.jina.requests import CHARS_A_TOKEN, NAMES, JinaOptions
from plainpage.server.http.dialects.path import Target, described, target_of
from plainpage.server.http.fields import Asked, about, json_object
from plainpage.server.http.parameters import own_headers
from plainpage.server.http.unmet import renamed


class _WebUrl(PathConvertor):
    regex = r"(?i:https?):/+[^/][\s\S]*"  # a proxy may have merged the two slashes


class JinaBody(Asked):
    """Give `url` or a document. A header's option may be here too, spelt like `targetSelector`."""

    url: str = about("The page to read. With a document, it only resolves relative links.", "")
    html: str | None = about("A page to read, in place of a download.", None)
    pdf: str | None = about("A PDF to read, in Base64.", None)
    file: str | None = about("Any other document, in Base64.", None)


register_url_convertor("web", _WebUrl())
_AS_TEXT: dict[int | str, Any] = {200: {"content": {media.PLAIN: {}, replies.EVENTS: {}}}}
router = router_for("jina", replies.JinaFailure, responses=_AS_TEXT)
DIALECT = Dialect(router, replies.failure, replies.STATUSES)
_HEADERS = JinaOptions.declared("header")
_BODY = {"requestBody": {"content": {media.JSON: {"schema": JinaBody.model_json_schema()}}}}
_NO_URL: dict[int | str, Any] = {
    "4XX": {
        "model": replies.JinaFailure | NestedFailure,
        "description": "Refused. A path that is no http or https URL is an unknown route.",
    }
}
_UTF8_HTML = f"{media.HTML}; charset=utf-8"
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def _reply(result: Result, asked: JinaOptions, http: fastapi.Request) -> Response:
    warnings = with_codes([renamed(w, NAMES) for w in result.warnings], codes_of(result.warnings))
    if result.truncated:
        cut = f"{len(result.content):,} characters, counting {CHARS_A_TOKEN} to a token"
        warnings.append(Notice("CONTENT_CUT", f"X-Max-Tokens cut the content at {cut}."))
    result = replace(result, warnings=warnings, next_cursor=None)
    response = replies.reply(result, asked, http.headers.get("accept", "").lower())
    response.headers.update(described(result))
    return response


@router.get(
    "/{url:web}", response_model=replies.JinaReply, responses=_NO_URL, openapi_extra=_HEADERS
)
async def jina_read(url: Target, call: Keyed, http: fastapi.Request) -> Response:
    """Read one page as Jina Reader does. The query string belongs to the target."""
    asked = JinaOptions.of(own_headers(http))
    request = asked.request(target_of(http.scope, below=0), call.service.settings)
    return _reply(await call.service.fetch(call.caller, request), asked, http)


@router.post("/", response_model=replies.JinaReply, openapi_extra=_HEADERS | _BODY)
async def jina_post(call: Keyed, http: fastapi.Request) -> Response:
    """Read a URL or a small document that is given in a JSON or form body."""
    fields = await _fields(http)
    asked, body = JinaOptions.of(own_headers(http) | fields), JinaBody.of(fields)
    return _reply(await _read(call, asked, body), asked, http)


async def _fields(http: fastapi.Request) -> dict[str, Any]:
    if media.essence(http.headers.get("content-type")) in _FORMS:
        async with http.form(max_files=1, max_fields=100) as form:
            return {
                name: base64.b64encode(await value.read()).decode()
                if isinstance(value, UploadFile)
                else value
                for name, value in form.items()
            }
    return json_object("The request body", await http.body())


async def _read(call: Call, asked: JinaOptions, body: JinaBody) -> Result:
    request = asked.request(body.url, call.service.settings)
    if body.html:
        page = body.html.encode(errors="replace")
        return await call.service.convert(call.caller, request, page, _UTF8_HTML, None)
    if encoded := body.pdf or body.file:
        try:
            document = base64.b64decode("".join(encoded.split()), validate=True)
        except ValueError:
            raise invalid("pdf" if body.pdf else "file", "must be Base64") from None
        return await call.service.convert(call.caller, request, document, None, None)
    if not body.url:
        raise Error(Code.MISSING_PARAM, "url is missing.")
    return await call.service.fetch(call.caller, request)
