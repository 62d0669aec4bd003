"""The URLs in a site's sitemaps."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator

from plainpage.crawl.robots import Downloader, Robots
from plainpage.crawl.sitemap_file import MAX_SITEMAP_BYTES, Sitemap, parse_sitemap
from plainpage.errors import Error
from plainpage.urls import Target, parse_target, web_url

_MAX_FILES = 50
_MAX_DEPTH = 3
_URLS_A_TURN = 200


async def sitemap_targets(
    site: Target, robots: Robots, download: Downloader, problems: list[str]
) -> AsyncGenerator[Target]:
    """From those that robots.txt names, else /sitemap.xml. What is not read goes to `problems`."""
    rules = await robots.rules(site)
    if rules.unreachable:
        problems.append(f"robots.txt, which may name sitemaps, was not read: {rules.unreachable}")
    named = [web_url(site.origin, name) or name for name in rules.file.sitemaps if name]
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
            sitemap = await _read(url, download)
        except (Error, ValueError) as problem:
            is_absent = depth == 1 and not named and getattr(problem, "status_code", None) == 404
            if not is_absent:
                problems.append(
                    f"The sitemap {url} was not read: {getattr(problem, 'message', problem)}"
                )
            continue
        problems += [f"The sitemap {url} was read only in part: {why}" for why in sitemap.faults]
        inner = [name for name in dict.fromkeys(sitemap.sitemaps) if name not in seen]
        if depth < _MAX_DEPTH:
            queue.extend((name, depth + 1) for name in inner[:_MAX_FILES])
        elif inner:
            problems.append(f"The sitemaps in {url} are over {_MAX_DEPTH} levels deep: not read.")
        unusable = sitemap.unusable
        try:
            for count, page in enumerate(sitemap.pages):
                if count % _URLS_A_TURN == 0:
                    await asyncio.sleep(0)  # a yield alone gives no other task a turn
                try:
                    target = parse_target(page)
                except Error:
                    unusable += 1
                else:
                    yield target
        finally:  # the caller may have enough before the end
            if unusable:
                entries = "1 entry" if unusable == 1 else f"{unusable:,} entries"
                problems.append(f"The sitemap {url} has {entries} without a usable URL.")


async def _read(url: str, download: Downloader) -> Sitemap:
    file = await download(parse_target(url), MAX_SITEMAP_BYTES)
    return await asyncio.to_thread(parse_sitemap, file.body, file.final_url)
