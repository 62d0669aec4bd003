"""The library's calls that wait for their result. All work inside a running event loop too."""

import os
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack, cast

from plainpage.client import Client
from plainpage.engine.background import iterate, wait_for
from plainpage.engine.batch.files import Files
from plainpage.engine.batch.run import CONVERT_SECONDS, Batch, Run
from plainpage.engine.batch.urls import Urls
from plainpage.engine.crawl.crawler import Crawl
from plainpage.engine.crawl.mapping import MAX_LINKS, Links
from plainpage.engine.crawl.plan import DEFAULT_LIMIT
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Answer
from plainpage.engine.folder.folder import Report, take_back
from plainpage.engine.folder.mirror import Mirror
from plainpage.engine.search.query import Found, Hit
from plainpage.model.document import RowFormat, SaveAs
from plainpage.model.errors import DEFAULT_MAX_BYTES
from plainpage.model.options import (
    DECLARED,
    NEED_A_URL,
    OptionArguments,
    Options,
    Render,
    lists_options,
)
from plainpage.model.request import Request, private_headers
from plainpage.model.settings import Settings
from plainpage.page import Page

if TYPE_CHECKING:
    from plainpage.engine.extract.extractor import Extraction

Value = TypeVar("Value")
AnyPath = str | os.PathLike[str]


def _wait_for(method: Callable[..., Awaitable[Value]], arguments: dict[str, Any]) -> Value:
    """`arguments` are the `locals()` of a call that takes what the client's method does, and settings."""

    async def once() -> Value:
        async with Client(arguments["settings"]) as client:
            return await method(client, **_without(arguments, "settings"))

    return wait_for(once)


def _without(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    """A call's arguments but for these, with its reading options among them."""
    own = {name: value for name, value in arguments.items() if name not in (*names, "options")}
    return {**own, **arguments.get("options", {})}


@lists_options()
def fetch(
    url: str,
    settings: Settings | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    **options: Unpack[OptionArguments],
) -> Page:
    """Download a URL and read it.

    url: The page's address. A bare host gains `https://`.
    settings: What may be connected to, and the limits. By default they are the environment's.
    headers: Request headers, such as a cookie. They go to the URL's origin and to no other.
    """
    Options.checked(**options)  # editors find the options by this call
    return _wait_for(Client.fetch, locals())


@lists_options(without=("cursor",))
def extract(
    url: str | Page,
    schema: Mapping[str, Any] | str | type,
    settings: Settings | None = None,
    *,
    prompt: str | None = None,
    headers: Mapping[str, str] | None = None,
    **options: Unpack[OptionArguments],
) -> "Extraction":
    """Get a page's data in the shape of a schema, with evidence for each value.

    url: The page's address, or a `Page` that you have already read.
    schema: A JSON Schema or a Pydantic model. A property with `x-css` is read by that selector,
        and the others by the language model that the settings name.
    prompt: What else the language model should know.
    settings, headers: As for `fetch`.
    """
    Options.checked(**options)  # editors find the options by this call
    return _wait_for(Client.extract, locals())


def map(
    url: str,
    settings: Settings | None = None,
    *,
    limit: int = MAX_LINKS,
    same_host: bool = True,
    sitemap: bool = False,
    search: str | None = None,
    render: Render | None = None,
    headers: Mapping[str, str] | None = None,
) -> Links:
    """List a page's links without reading them.

    limit: The most links to give.
    same_host: Leave out links to other sites.
    sitemap: Add the URLs of the site's sitemaps and llms.txt.
    search: List only the links that match these words, the best first.
    url, settings, render, headers: As for `fetch`.
    """
    return _wait_for(Client.map, locals())


def find(
    source: AnyPath,
    question: str,
    settings: Settings | None = None,
    *,
    max: int = DEFAULT_CHARS,
    limit: int = DEFAULT_PAGES,
    timeout: float | None = None,
    fresh: bool = False,
    render: Render | None = None,
    headers: Mapping[str, str] | None = None,
) -> Answer:
    """Ask a site or a folder a question, and get the best passages with their sources.

    source: The URL to start at, or a folder of documents. Check a stranger's text before you pass it.
    question: A question, or the words to look for.
    max: The most characters of the answer's Markdown.
    limit: The most pages of a site to search.
    timeout: The most seconds to read for. The default is 30 for a site, and none for a folder.
    fresh: Download again the pages that an earlier question read.
    settings, render, headers: As for `fetch`.
    """
    return _wait_for(Client.find, locals())


@lists_options(without=("cursor",))
def crawl(
    url: str,
    settings: Settings | None = None,
    *,
    limit: int = DEFAULT_LIMIT,
    depth: int | None = None,
    include_paths: str | Sequence[str] = (),
    exclude_paths: str | Sequence[str] = (),
    same_host: bool = True,
    sitemap: bool = False,
    delay: float = 0,
    all_editions: bool = False,
    headers: Mapping[str, str] | None = None,
    **options: Unpack[OptionArguments],
) -> Crawl:
    """Read a site by following its links, nearest pages first. Iterate over the result.

    limit: The most pages to read.
    depth: The most links to go away from `url`.
    include_paths: Follow only the paths that match one of these regular expressions.
    exclude_paths: Do not follow the paths that match one of these.
    same_host: Leave out links to other sites.
    sitemap: Also read the pages that the site's sitemaps and llms.txt list.
    delay: The least time between two requests, in seconds.
    all_editions: Also read other versions and languages than those of `url`.
    url, settings, headers: As for `fetch`.
    """
    Options.checked(**options)  # editors find the options by this call
    arguments, client = _without(locals(), "settings"), Client(settings)
    return Crawl(client.crawl(**arguments)._crawler, client.aclose)


@lists_options(without=("cursor",))
def search(
    query: str,
    settings: Settings | None = None,
    *,
    news: bool = False,
    country: str = "US",
    lang: str | None = None,
    when: str | None = None,
    limit: int = 10,
    fetch: bool = False,
    include_domains: str | Sequence[str] = (),
    exclude_domains: str | Sequence[str] = (),
    **options: Unpack[OptionArguments],
) -> Found[Hit]:
    """Search the web.

    query: What to search for.
    news: Search news articles.
    country: Two letters, such as US or DE.
    lang: Two letters, such as en. The default is the country's language.
    when: How recent the hits must be: d, w, m, y, 1d, 7d, 30d or 180d.
    limit: How many hits to give, from 1 to 100.
    fetch: Also read each hit, and give it the passages that match the query as its `page`.
    include_domains: Keep only the hits from these domains.
    exclude_domains: Drop the hits from these domains.
    settings: As for `fetch`.
    """
    Options.checked(**options)  # editors find the options by this call
    return _wait_for(Client.search, locals())


@lists_options(
    without=[name for name, option in DECLARED.items() if option.picks_part] + ["screenshot"]
)
def mirror(
    url: str,
    folder: AnyPath,
    settings: Settings | None = None,
    *,
    refresh: bool = True,
    trust_site: bool = False,
    save_as: Literal["markdown", "chunks"] | RowFormat | None = None,
    chunk_size: int | None = None,
    local_links: bool | None = None,
    limit: int | None = None,
    depth: int | None = None,
    include_paths: str | Sequence[str] | None = None,
    exclude_paths: str | Sequence[str] | None = None,
    same_host: bool | None = None,
    sitemap: bool | None = None,
    delay: float | None = None,
    all_editions: bool | None = None,
    headers: Mapping[str, str] | None = None,
    **options: Unpack[OptionArguments],
) -> Report:
    """Crawl a site into a folder, or bring that folder up to date, and report what changed.

    The folder remembers each argument that is left out, apart from the values of `headers`.

    folder: It gets a file for each page.
    refresh: False only adds the pages that an earlier run has not read.
    trust_site: Accept the changes that look like an outage.
    save_as: Markdown files, which is the default, chunks, or rows such as items.csv.
    chunk_size: The largest size of a chunk, in characters.
    local_links: Point links between the pages at their files.
    limit, depth, include_paths, exclude_paths, same_host, sitemap, delay, all_editions: As for `crawl`.
    url, settings, headers: As for `fetch`.
    """
    Options.checked(**options)
    arguments = _without(locals(), "folder", "settings", "refresh", "trust_site", "headers")
    given = {name: value for name, value in arguments.items() if value is not None} | options
    private = private_headers(headers, "")
    run = Mirror(Path(folder), given, private, lambda _: settings or Settings())
    [report] = deque(iterate(run.run(refresh=refresh, trusts=trust_site)), maxlen=1)
    return cast(Report, report)


def undo(folder: AnyPath, *, redo: bool = False) -> Report:
    """Put a folder back as it was before the last run that changed it, and report what changed.

    folder: One that `mirror`, `convert_many` or `fetch_many` wrote.
    redo: Take back the last undo instead.
    """
    [report] = take_back(Path(folder), redo=redo)
    return report


@lists_options(without=("cursor", *NEED_A_URL))
def convert_many(
    paths: AnyPath | Iterable[AnyPath],
    folder: AnyPath | None = None,
    *,
    url: str | None = None,
    save_as: SaveAs = "markdown",
    chunk_size: int | None = None,
    workers: int | None = None,
    convert_timeout: float = CONVERT_SECONDS,
    max_bytes: int = DEFAULT_MAX_BYTES,
    **options: Unpack[OptionArguments],
) -> Batch:
    """Read files, folders and WARC archives, on all cores. Iterate over the result to do it.

    paths: One path, or many.
    folder: It gets a file for each page. An input whose file is up to date gives no result.
    url: The address of the one file or folder, against which its links are resolved.
    save_as: What the files hold: markdown, text, html, json, chunks, or rows such as items.csv.
    chunk_size: The largest size of a chunk, in characters.
    workers: How many processes convert. The default is one for each core.
    convert_timeout: Give up on an input after this many seconds.
    max_bytes: A larger document is refused.
    """
    out = None if folder is None else Path(folder)
    run = Run(Options.checked(**options), save_as, chunk_size, out, workers, convert_timeout)
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    return Batch(run.events(Files(run, [Path(path) for path in named], url, max_bytes).convert))


@lists_options(without=("cursor", "screenshot"))
def fetch_many(
    urls: Iterable[str],
    folder: AnyPath | None = None,
    settings: Settings | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    delay: float = 0,
    trust_site: bool = False,
    save_as: SaveAs = "markdown",
    chunk_size: int | None = None,
    workers: int | None = None,
    convert_timeout: float = CONVERT_SECONDS,
    **options: Unpack[OptionArguments],
) -> Batch:
    """Download many URLs, politely, and read them on all cores. Iterate over the result to do it.

    urls: The pages' addresses.
    headers: Request headers, such as a cookie. All the URLs must then have one origin.
    delay: The least time between two requests to a host, in seconds.
    trust_site: Accept the changes that look like an outage.
    folder, save_as, chunk_size, workers, convert_timeout: As for `convert_many`.
    settings: As for `fetch`.
    """
    out = None if folder is None else Path(folder)
    run = Run(Options.checked(**options), save_as, chunk_size, out, workers, convert_timeout)
    request = Request(options=run.job.options, headers=private_headers(headers, ""))
    batch = Urls(run, request, settings or Settings(), delay, trusts=trust_site)
    return Batch(run.events(partial(batch.fetch, [urls] if isinstance(urls, str) else [*urls])))
