"""A page's whole way. The server wraps it with its cache and credits, and a folder with its files."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Any, NamedTuple

import turbohtml

from plainpage.engine.conversion import Task
from plainpage.engine.result import MissingPartError, Result
from plainpage.model import media
from plainpage.model.download import Download, Version
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import Options, invalid
from plainpage.model.request import BeforeHop, PrivateHeaders, Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target, web_url
from plainpage.web.fetcher import Fetcher

Convert = Callable[[Task], Awaitable[Result]]
"""Performs a task in a thread, or in a process of the pool."""

OPT_IN = {"render": "the browser", "ocr": "reading scans"}
"""The options that the operator has to enable, by a setting of the same name."""

_PUBLISHERS = Notice(
    "PUBLISHER_MARKDOWN",
    "The page is empty without its scripts, so this is the Markdown that its publisher offers.",
)
_HEAD_BYTES = 100_000
_TWIN = 'link[rel~=alternate i][type*="markdown" i][href]'


class Unchanged(NamedTuple):
    """What was made of the previous version still holds."""

    version: Version
    """To keep in place of the previous one, since its validators may be newer."""


async def read(
    fetcher: Fetcher,
    request: Request,
    previous: Version | None,
    before_hop: BeforeHop,
    convert: Convert,
) -> Result | Unchanged:
    """Download a page and convert it. If it needs its scripts, render it and convert it again."""
    # To be refused for load after its actions would make the caller repeat them.
    waits = request.is_background or request.options.interacts
    with fetcher.memory.reservation(request.owner, waits) as room:
        download = await fetcher.download(request, before_hop, previous, room)
        if previous and download.status_code == HTTPStatus.NOT_MODIFIED:
            return Unchanged(download.version._replace(digest=previous.digest))
        if previous and download.version.digest == previous.digest:
            return Unchanged(download.version)

        try:
            plain = await _converted(download, request, convert)
            if plain.is_shell and request.content == "page" and not download.rendered:
                fetch = partial(fetcher.download, before_hop=before_hop, room=room)
                if markdown := await _markdown_twin(download, request, fetch):
                    # It may change while the shell does not, so it has no version.
                    return (await convert(Task(markdown, request))).warning(_PUBLISHERS)
            if not needs_browser(request, download.rendered, plain):
                return plain
            # Without its download it has no version, so the next request tries the browser again.
            fallback = None if plain.is_shell else replace(plain, download=None)
        except MissingPartError as error:
            if not needs_browser(request, download.rendered, error):
                raise
            fallback = None

        request = request.with_options(render="always")
        try:
            download = await fetcher.download(request, before_hop, None, room)
            return await _converted(download, request, convert)
        except Error as error:
            if fallback is None:
                raise
            problem = f"The browser could not fill it in. {error.message}"
            return fallback.warning(Notice("RENDER_FAILED", problem))


async def _converted(download: Download, request: Request, convert: Convert) -> Result:
    if request.options.interacts:  # a converter reads hostile input, so it gets nothing typed
        request = replace(request.with_options(actions=()), is_background=True)
    bare = replace(download, captures=()) if download.captures else download
    try:
        result = replace(await convert(Task(bare, request)), download=download)
    except MissingPartError as error:
        error.download = download
        raise
    return result.captured(download.captures) if download.captures else result


def needs_browser(request: Request, is_rendered: bool, read: Result | MissingPartError) -> bool:
    return read.needs_scripts and request.options.render == "auto" and not is_rendered


def permit(request: Request, settings: Settings) -> Request:
    """What the caller asked for, if the operator allows it; by default, the operator's choice."""
    options = request.options
    if name := options.step_option:
        if options.render == "never":
            raise invalid(name, "needs the browser, but render is never")
        _check_steps(options, settings)
        options = replace(options, render="always")
    options = _permitted(options, tuple([getattr(settings, name) for name in OPT_IN]))
    return replace(request, options=options, ocr_languages=settings.ocr_languages)


def _check_steps(options: Options, settings: Settings) -> None:
    most, in_all = settings.render_max_wait, settings.render_action_timeout
    for name, step in options.steps.items():
        if step.seconds > most:
            problem = f"must be at most {most:g} seconds, which is the limit here"
            error = invalid("wait" if name == "wait_for" else name, problem)
            error.hint = "PLAINPAGE_RENDER_MAX_WAIT raises it."
            raise error
        if step.type == "write" and not step.text:
            raise invalid(name, "needs its text, which a folder does not keep")
    if sum(action.seconds for action in options.actions) >= in_all:
        raise invalid("actions", f"must take under {in_all:g} seconds in all")


# Callers repeat their options, and copying them is a noticeable part of a cache hit.
@lru_cache(maxsize=256)
def _permitted(options: Options, settings: tuple[str, ...]) -> Options:
    modes: dict[str, Any] = {}
    for (name, what), allowed in zip(OPT_IN.items(), settings, strict=True):
        asked = getattr(options, name)
        if asked not in (None, "never") and allowed == "never":
            hint = f"PLAINPAGE_{name.upper()}=auto enables it."
            cause = (options.step_option or name) if name == "render" else name
            message = f"{cause}: {what} is not enabled here."
            raise Error(Code.INVALID_PARAM, message, hint=hint, option=cause)
        modes[name] = asked or allowed
    if options.ocr is None and modes["ocr"] == "never":
        del modes["ocr"]  # only a caller who did not decline OCR is told how to enable it
    return replace(options, **modes)


async def _markdown_twin(
    shell: Download, request: Request, download: Callable[[Request], Awaitable[Download]]
) -> Download | None:
    """The Markdown file that an empty shell names, or else its answer to a request for Markdown."""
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
