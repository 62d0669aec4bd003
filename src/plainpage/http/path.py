"""The path dialect: /md/, /html/ and /ld+json/, and /usage."""

import json
import re
from typing import Any
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from starlette.convertors import PathConvertor, register_url_convertor

from plainpage import media
from plainpage.http.calls import Call, Keyed, json_reply
from plainpage.http.failures import NestedFailure, documented
from plainpage.http.parameters import ReadingHeaders, split_patterns
from plainpage.http.quick_parameters import declared, parse
from plainpage.options import Options
from plainpage.service.core import Ask
from plainpage.service.tasks import Reading, Wanted


class _Anything(PathConvertor):
    regex = r"[\s\S]*"  # the stock one misses a target with %0A


register_url_convertor("anything", _Anything())
router = APIRouter(tags=["path"], responses=documented(NestedFailure))
_HEADERS = declared(ReadingHeaders, "header")
_ENCODED_WHOLE = re.compile(r"https?%3A", re.I)
_OR_PLAIN_TEXT: dict[int | str, Any] = {200: {"content": {media.PLAIN: {}}}}
_MAX_OMITTED_HEADER = 3000
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}


class Markdown(Response):
    media_type = media.MARKDOWN


class Html(Response):
    media_type = media.HTML


class Usage(BaseModel):
    key: str
    credits_remaining: int | None = Field(description="Null for an unlimited key.")
    usage: dict[str, dict[str, int]] = Field(description="Credits by UTC day, then by route.")


async def _read(call: Call, request: Request, headers: ReadingHeaders, wanted: Wanted) -> Reading:
    url = request.scope["raw_path"].split(b"/", 2)[-1].decode(errors="replace")
    if _ENCODED_WHOLE.match(url):
        url = unquote(url)
    if query := request.scope["query_string"]:
        url += f"?{query.decode(errors='replace')}"
    ask = Ask(
        url, wanted, headers.max_age, split_patterns(headers.block_patterns), needs_scheme=True
    )
    return await call.service.read(call.caller, ask)


def _described(reading: Reading) -> dict[str, str]:
    """These replies are bare content, so what /fetch says in fields goes in headers."""
    fields = reading.fields
    headers = {
        **_INERT,
        "X-Cache": "hit" if reading.cached else "miss",
        "X-Final-Url": fields["final_url"],
        "X-Truncated": str(fields["truncated"]).lower(),
        "X-Total-Chars": str(fields["total_chars"]),
    }
    if fields["next_cursor"]:
        headers["X-Next-Cursor"] = fields["next_cursor"]
    if fields["warnings"]:
        headers["X-Warnings"] = quote(" ".join(fields["warnings"]), safe=" ,:")
    if "omitted" in fields:
        headers["X-Omitted"] = _omitted_header(fields["omitted"])
    return headers


def _omitted_header(parts: list[dict[str, Any]]) -> str:
    """JSON in ASCII. Proxies refuse long headers, so the previews are shortened to fit."""
    for length in (None, 40, 15, 0):
        shortened = [part | {"preview": part["preview"][:length]} for part in parts]
        if len(header := json.dumps(shortened, separators=(",", ":"))) <= _MAX_OMITTED_HEADER:
            break
    return header


@router.get("/md/{url:anything}", response_class=Markdown, openapi_extra=_HEADERS)
async def markdown(url: str, call: Keyed, request: Request) -> Response:
    """A page's content as Markdown. The query string belongs to the target."""
    headers = parse(ReadingHeaders, request.headers)
    reading = await _read(call, request, headers, Wanted(headers.options(), extras=headers.extras))
    return Markdown(reading.content, headers=_described(reading))


@router.get(
    "/html/{url:anything}", response_class=Html, responses=_OR_PLAIN_TEXT, openapi_extra=_HEADERS
)
async def raw_html(url: str, call: Keyed, request: Request) -> Response:
    """A page's HTML as the site sent it, in UTF-8."""
    headers = parse(ReadingHeaders, request.headers)
    asked = headers.options()
    options = Options(format="text", max=asked.max, cursor=asked.cursor, render=asked.render)
    reading = await _read(call, request, headers, Wanted(options, "source"))
    media_type = media.HTML if reading.fields["content_type"] == media.HTML else media.PLAIN
    return Response(reading.content, headers=_described(reading), media_type=media_type)


@router.get("/ld+json/{url:anything}", response_model=list[dict[str, Any]], openapi_extra=_HEADERS)
async def structured_data(url: str, call: Keyed, request: Request) -> Response:
    """A page's JSON-LD objects."""
    headers = parse(ReadingHeaders, request.headers)
    options = Options(format="text", render=headers.options().render)
    reading = await _read(call, request, headers, Wanted(options, "jsonld"))
    return Response(reading.content, headers=_described(reading), media_type=media.JSON)


@router.get("/usage", response_model=Usage)
async def usage(call: Keyed) -> Response:
    """The key's balance and usage. Free."""
    return json_reply(await call.service.usage(call.caller))
