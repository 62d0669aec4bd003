"""The Markdown that a publisher offers in place of a page that is empty without its scripts."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

import turbohtml

from plainpage.model import media
from plainpage.model.download import Download
from plainpage.model.errors import Error
from plainpage.model.headers import PrivateHeaders
from plainpage.model.request import Request
from plainpage.model.urls import parse_target, web_url
from plainpage.model.warnings import Notice

NOTICE = Notice(
    "PUBLISHER_MARKDOWN",
    "The page is empty without its scripts, so this is the Markdown that its publisher offers.",
)
_HEAD_BYTES = 100_000
_TWIN = 'link[rel~=alternate i][type*="markdown" i][href]'


async def markdown_for(
    shell: Download, request: Request, download: Callable[[Request], Awaitable[Download]]
) -> Download | None:
    """The file that the page names, or else its answer to a request for Markdown."""
    if request.options.select:
        return None
    link = turbohtml.parse(shell.body[:_HEAD_BYTES].decode(errors="replace")).select_one(_TWIN)
    named = web_url(shell.final_url, link.attr("href")) if link is not None else None
    # Some sites answer 406 or ignore q-values, so only a shell is asked, and for nothing else.
    with suppress(Error):
        target = parse_target(named or shell.final_url)
        own = request.headers if request.headers and request.headers.covers(target.url) else None
        pairs = [pair for pair in (own.pairs if own else ()) if pair[0].lower() != "accept"]
        headers = PrivateHeaders(origin=target.origin, pairs=(*pairs, ("Accept", media.MARKDOWN)))
        file = await download(replace(request.for_file(target, None), headers=headers))
        label = media.essence(file.content_type)
        is_markdown = "markdown" in label or (named and label == media.PLAIN)
        if is_markdown and re.match(rb"\s*+(?!<!doctype|<html).", file.body, re.I):
            return replace(file, url=shell.url, content_type=media.MARKDOWN, warnings={})
    return None
