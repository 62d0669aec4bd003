"""The URLs in a site's sitemaps."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import suppress
from xml.parsers import expat

from plainpage.crawl.robots import Downloader, Robots
from plainpage.errors import Error
from plainpage.net.compression import decompress
from plainpage.urls import Target, parse_target, web_url

_MAX_FILES = 50
_MAX_DEPTH = 3
_MAX_UNPACKED_BYTES = 50 * 1024 * 1024  # the protocol's own limit
_MAX_URLS_A_FILE = 50_000


async def sitemap_targets(
    site: Target, robots: Robots, download: Downloader, problems: list[str]
) -> AsyncGenerator[Target]:
    """From those that robots.txt names, else /sitemap.xml. Unreadable ones go to `problems`."""
    named = [
        url
        for name in (await robots.rules(site)).parsed.sitemaps
        if (url := web_url(site.url, name))
    ]
    queue = deque((url, 1) for url in named or [f"{site.origin}/sitemap.xml"])
    seen: set[str] = set()
    while queue:
        url, depth = queue.popleft()
        if url in seen:
            continue
        if len(seen) == _MAX_FILES:
            problems.append(f"Only the first {_MAX_FILES} sitemaps were read.")
            return
        seen.add(url)
        try:
            body = (await download(parse_target(url))).body
            pages, sitemaps = await asyncio.to_thread(parse_sitemap, body)
        except (Error, ValueError) as problem:
            is_absent = depth == 1 and not named and getattr(problem, "status_code", None) == 404
            if not is_absent:
                problems.append(
                    f"The sitemap {url} was not read: {getattr(problem, 'message', problem)}"
                )
            continue
        if depth < _MAX_DEPTH:
            queue.extend((inner, depth + 1) for inner in sitemaps[:_MAX_FILES])
        elif sitemaps:
            problems.append(f"Sitemaps more than {_MAX_DEPTH} levels deep were not read.")
        for page in pages:
            with suppress(Error):
                yield parse_target(page)


def parse_sitemap(body: bytes) -> tuple[list[str], list[str]]:
    """Its pages, and the sitemaps that it lists. Raises ValueError if it is not a sitemap."""
    if body.startswith(b"\x1f\x8b"):
        body = decompress(body, "gzip", _MAX_UNPACKED_BYTES)
    body = body.removeprefix(b"\xef\xbb\xbf").lstrip()
    if body.startswith(b"http"):
        return body.decode(errors="replace").split()[:_MAX_URLS_A_FILE], []
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    open_tags: list[str] = []
    text: list[str] = []

    def start(tag: str, _: object) -> None:
        open_tags.append(tag.rpartition(":")[2])
        text.clear()

    def end(_: str) -> None:
        # Depth tells a page's <loc> from its images' <image:loc>.
        if len(open_tags) == 3 and open_tags[2] == "loc" and open_tags[1] in found:
            found[open_tags[1]].append("".join(text).strip())
        open_tags.pop()

    def refuse_doctype(*_: object) -> None:
        raise ValueError("it has a document type, which could define entities.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, refuse_doctype
    try:
        parser.Parse(body, True)
    except (expat.ExpatError, LookupError) as problem:
        raise ValueError(f"it is not well-formed XML ({problem}).") from None
    return found["url"][:_MAX_URLS_A_FILE], found["sitemap"]
