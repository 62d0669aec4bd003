"""Find a site's sitemaps and llms.txt, and give the pages that they list."""

import re
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sized

from plainpage.concurrency.tasks import Timeslice
from plainpage.model.errors import Error, Notice
from plainpage.model.urls import Target, parse_target, web_url
from plainpage.web.robots import Robots
from plainpage.web.sitemap_files import MAX_SITEMAP_BYTES, Sitemap, parse_llms, parse_sitemap

_MAX_FILES = 50
_MAX_DEPTH = 3
_MAX_FOLDERS = 2
_SITEMAP_NAME = re.compile(r"(?i)(?:sitemap[^/]*\.txt|/sitemap|\.xml)(?:\.gz)?$")
_MARKDOWN_ENDING = re.compile(r"(?:/index)?(?:\.html?)?(?:\.md)?/?$")
# Storage services answer 403 for a file that they do not have.
_NO_SUCH_FILE = (400, 401, 403, 404, 405, 410)

_Lists = AsyncIterator[tuple[str, Sitemap]]
"""Each with what to call it in a warning."""


def is_sitemap(url: str, links: Sized) -> bool:
    """Whether a start page is one. As a page, it has no links."""
    return not links and bool(_SITEMAP_NAME.search(url.partition("?")[0]))


def is_llms_txt(url: str) -> bool:
    return url.partition("?")[0].lower().endswith("/llms.txt")


def page_of(url: str) -> str:
    """Equal for a page and for its Markdown twin, which llms.txt usually names in its place."""
    return url[:-20] + _MARKDOWN_ENDING.sub("", url[-20:])


async def sitemap_targets(
    site: Target, robots: Robots, problems: list[Notice], is_own: bool
) -> AsyncGenerator[tuple[Target, str]]:
    """Each with what its list says of it. With `is_own`, `site` is the only sitemap to read."""
    timeslice, sitemaps = Timeslice(), _sitemaps(site, robots, problems, is_own)
    for lists in [sitemaps] if is_own else [sitemaps, _llms_lists(site, robots, problems)]:
        async for name, listed in lists:
            problems += [_partial(f"{name} was read only in part: {why}") for why in listed.faults]
            try:
                for page in listed.pages:
                    await timeslice.share()  # a yield alone gives no other task a turn
                    try:
                        yield parse_target(page), listed.labels.get(page, "")
                    except Error:
                        listed.unusable += 1
            finally:  # the caller may have enough before the end
                if listed.unusable:
                    entries = "1 entry" if listed.unusable == 1 else f"{listed.unusable:,} entries"
                    problems.append(_partial(f"{name} has {entries} without a usable URL."))


async def _sitemaps(site: Target, robots: Robots, problems: list[Notice], is_own: bool) -> _Lists:
    """Those that are named, else the nearest sitemap.xml in or above the start's folder."""
    rules, folders = await robots.rules(site), _folders_of(site)
    if rules.unreachable and not is_own:
        problems.append(_unread("robots.txt, which may name sitemaps,", rules.unreachable))
    named = [site.url] if is_own else [*dict.fromkeys(rules.sitemaps)]
    urls = [web_url(site.origin, name) or name for name in named[: _MAX_FILES + 1]]
    # A manual below a larger site keeps its own, which that site's robots.txt does not name.
    is_named = any(url.startswith(folder) for url in urls for folder in folders[:-1])
    places = [] if is_named else folders[: -1 if named else None]
    guesses = [f"{folder}sitemap.xml" for folder in places if f"{folder}sitemap.xml" not in urls]
    queue = deque((url, 1) for url in [*urls, *guesses])
    seen, has_guessed = set[str](), False
    while queue:
        url, depth = queue.popleft()
        if url in seen or (url in guesses and has_guessed):
            continue
        if len(seen) == _MAX_FILES:
            problems.append(_partial(f"Only the first {_MAX_FILES} sitemaps were read."))
            return
        seen.add(url)
        try:
            file = await robots.download(parse_target(url), MAX_SITEMAP_BYTES)
            sitemap = await parse_sitemap(file.body, file.final_url)
        except Error as error:
            is_absent = url != f"{site.origin}/sitemap.xml" or error.status_code == 404
            if not (url in guesses and is_absent):
                problems.append(_unread(f"The sitemap {url}", error.message))
            continue
        has_guessed |= url in guesses
        inner = [name for name in dict.fromkeys(sitemap.sitemaps) if name not in seen]
        if depth < _MAX_DEPTH:
            queue.extend((name, depth + 1) for name in inner[:_MAX_FILES])
        elif inner:
            why = f"The sitemaps in {url} are over {_MAX_DEPTH} levels deep: not read."
            problems.append(_partial(why))
        yield f"The sitemap {url}", sitemap


async def _llms_lists(site: Target, robots: Robots, problems: list[Notice]) -> _Lists:
    """Nothing names these, so robots.txt holds for them, and their absence is no problem."""
    # It belongs at the root, but a manual often has its own in its first folder.
    for url in [f"{folder}llms.txt" for folder in _folders_of(site)[-2:]]:
        if await (await robots.rules(site)).refusal(url):
            continue
        try:
            file = await robots.download(parse_target(url), None)
        except Error as error:
            if error.status_code not in _NO_SUCH_FILE:
                problems.append(_unread(url, error.message))
            continue
        # A redirect to another file, such as the front page, means that there is none.
        if is_llms_txt(file.final_url):
            yield url, await parse_llms(file.body, file.final_url)


def _folders_of(site: Target) -> list[str]:
    """The first few above the page, the innermost first and the root last."""
    *names, last = site.path.partition("?")[0].split("/")[1:]
    names += [last] if last and "." not in last and not names else []
    depths = range(min(len(names), _MAX_FOLDERS), -1, -1)
    return ["/".join([site.origin, *names[:depth], ""]) for depth in depths]


def _unread(name: str, why: str) -> Notice:
    return Notice("SITEMAP_UNREAD", f"{name} was not read: {why}")


def _partial(message: str) -> Notice:
    return Notice("SITEMAP_PARTIAL", message)
