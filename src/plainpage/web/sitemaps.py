"""The URLs in a site's sitemaps and llms.txt."""

from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing

from plainpage.concurrency.timeslice import Timeslice
from plainpage.model.errors import Error
from plainpage.model.urls import Target, parse_target, web_url
from plainpage.model.warnings import Notice
from plainpage.web.llms import is_llms_txt, llms_urls, parse_llms
from plainpage.web.robots import Downloader, Robots, Rules
from plainpage.web.sitemap_file import MAX_SITEMAP_BYTES, Sitemap, parse_sitemap

_MAX_FILES = 50
_MAX_DEPTH = 3
# Storage services answer 403 for a file that they do not have.
_NO_SUCH_FILE = (400, 401, 403, 404, 405, 410)

Lists = AsyncGenerator[tuple[str, Sitemap]]
"""Each with what to call it in a warning."""


async def sitemap_targets(
    site: Target, robots: Robots, download: Downloader, problems: list[Notice]
) -> AsyncGenerator[Target]:
    """What is not read goes to `problems`."""
    rules, timeslice = await robots.rules(site), Timeslice()
    if rules.unreachable:
        problems.append(_unread("robots.txt, which may name sitemaps,", rules.unreachable))
    for source in (_sitemaps, _llms_lists):
        async with aclosing(source(site, rules, download, problems)) as lists:
            async for name, listed in lists:
                problems += [
                    _partial(f"{name} was read only in part: {why}") for why in listed.faults
                ]
                unusable = listed.unusable
                try:
                    for page in listed.pages:
                        await timeslice.share()  # a yield alone gives no other task a turn
                        try:
                            target = parse_target(page)
                        except Error:
                            unusable += 1
                        else:
                            yield target
                finally:  # the caller may have enough before the end
                    if unusable:
                        entries = "1 entry" if unusable == 1 else f"{unusable:,} entries"
                        problems.append(_partial(f"{name} has {entries} without a usable URL."))


def _unread(name: str, why: object) -> Notice:
    return Notice("SITEMAP_UNREAD", f"{name} was not read: {why}")


def _partial(message: str) -> Notice:
    return Notice("SITEMAP_PARTIAL", message)


async def _sitemaps(
    site: Target, rules: Rules, download: Downloader, problems: list[Notice]
) -> Lists:
    """Those that robots.txt names, else /sitemap.xml."""
    named = [name for name in dict.fromkeys(rules.file.sitemaps) if name][: _MAX_FILES + 1]
    queue = deque((web_url(site.origin, name) or name, 1) for name in named or ["/sitemap.xml"])
    seen: set[str] = set()
    while queue:
        url, depth = queue.popleft()
        if url in seen:
            continue
        if len(seen) == _MAX_FILES:
            problems.append(_partial(f"Only the first {_MAX_FILES} sitemaps were read."))
            return
        seen.add(url)
        try:
            file = await download(parse_target(url), MAX_SITEMAP_BYTES)
            sitemap = await parse_sitemap(file.body, file.final_url)
        except (Error, ValueError) as problem:
            is_absent = depth == 1 and not named and getattr(problem, "status_code", None) == 404
            if not is_absent:
                problems.append(_unread(f"The sitemap {url}", getattr(problem, "message", problem)))
            continue
        inner = [name for name in dict.fromkeys(sitemap.sitemaps) if name not in seen]
        if depth < _MAX_DEPTH:
            queue.extend((name, depth + 1) for name in inner[:_MAX_FILES])
        elif inner:
            why = f"The sitemaps in {url} are over {_MAX_DEPTH} levels deep: not read."
            problems.append(_partial(why))
        yield f"The sitemap {url}", sitemap


async def _llms_lists(
    site: Target, rules: Rules, download: Downloader, problems: list[Notice]
) -> Lists:
    """Nothing names these, so robots.txt holds for them, and their absence is no problem."""
    for url in llms_urls(site):
        if await rules.refusal(url):
            continue
        try:
            file = await download(parse_target(url))
        except Error as error:
            if error.status_code not in _NO_SUCH_FILE:
                problems.append(_unread(url, error.message))
            continue
        # A redirect to another file, such as the front page, means that there is none.
        if is_llms_txt(file.final_url):
            yield url, await parse_llms(file.body, file.final_url)
