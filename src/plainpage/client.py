"""The library's verbs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, Unpack

from plainpage.engine.core import Engine
from plainpage.engine.crawl.crawler import Crawl
from plainpage.engine.crawl.mapping import MAX_LINKS, Links, map_plan
from plainpage.engine.crawl.plan import DEFAULT_LIMIT, crawl_plan
from plainpage.engine.cursor_store import CursorMemory
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Answer, Ask, folder_named
from plainpage.engine.search.query import Found, Hit, make_query
from plainpage.model.errors import Code, Error
from plainpage.model.options import OptionArguments, Options, Render, invalid, lists_options
from plainpage.model.request import Request, private_headers
from plainpage.model.settings import Settings
from plainpage.page import Page

if TYPE_CHECKING:
    from plainpage.engine.extract.extractor import Extraction

# One for the process, so that a cursor from one `plainpage.fetch` continues in the next.
_CURSORS = CursorMemory()


class Client:
    """Reads pages over pooled, guarded connections. Use it with `async with`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._engine: Engine | None = Engine(self._settings, _CURSORS)

    async def __aenter__(self) -> Self:
        self._engine = self._engine or Engine(self._settings, _CURSORS)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            await engine.close()

    def _open_engine(self) -> Engine:
        if self._engine is None:
            raise Error(Code.INVALID_PARAM, "The Client is closed. Use it inside its `async with`.")
        return self._engine

    @lists_options()
    async def fetch(
        self,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[OptionArguments],
    ) -> Page:
        """Download a URL and read it. A bare host gains `https://`.

        `headers`, such as a cookie, go to the URL's origin and to no other.
        """
        return await self._open_engine().page(_request(url, headers, **options))

    @lists_options(without=("cursor",))
    async def extract(
        self,
        url: str | Page,
        schema: Mapping[str, Any] | str | type,
        *,
        prompt: str | None = None,
        headers: Mapping[str, str] | None = None,
        **options: Unpack[OptionArguments],
    ) -> "Extraction":
        """A page's data, with evidence. The arguments are those of `plainpage.extract`."""
        from plainpage.engine.extract.extractor import Wanted

        if isinstance(url, Page) and (options or headers):
            raise invalid(next(iter(options), "headers"), "is for a URL, not a Page in hand")
        source = url if isinstance(url, Page) else _request(url, headers, **options)
        found = await self._open_engine().extract(source, Wanted.checked(schema, prompt))
        return found.as_model(schema) if isinstance(schema, type) else found

    async def map(
        self,
        url: str,
        *,
        limit: int = MAX_LINKS,
        same_host: bool = True,
        sitemap: bool = False,
        search: str | None = None,
        render: Render | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Links:
        """The links of a page, and with `sitemap` those of the site's sitemaps."""
        plan = map_plan(limit, same_host, sitemap, search)
        return await self._open_engine().map(_request(url, headers, render=render), plan)

    @lists_options(without=("cursor",))
    def crawl(
        self,
        url: str,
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
        """Read a site, with `async for`. The arguments are those of `plainpage.crawl`."""
        plan = crawl_plan(
            url, limit, depth, include_paths, exclude_paths, same_host, sitemap, delay, all_editions
        )
        return Crawl(self._open_engine().crawler(plan, _request(url, headers, **options)))

    async def find(
        self,
        source: str | os.PathLike[str],
        question: str,
        *,
        max: int = DEFAULT_CHARS,
        limit: int = DEFAULT_PAGES,
        timeout: float | None = None,
        fresh: bool = False,
        render: Render | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        """Ask a site or a folder a question. The arguments are those of `plainpage.find`."""
        ask = Ask.checked(question, max, limit, timeout)
        if folder := folder_named(source):
            from plainpage.engine.folder.searching import find_in_folder

            settings = self._open_engine().settings
            return await find_in_folder(folder, ask, settings, may_use_thread=True)
        site = replace(_request(str(source), headers, render=render), max_age=0 if fresh else None)
        return await self._open_engine().find(site, ask)

    @lists_options(without=("cursor",))
    async def search(
        self,
        query: str,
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
        """Search the web. The arguments are those of `plainpage.search`."""
        asked = make_query(
            query, is_news=news, country=country, lang=lang, when=when, limit=limit,
            include_domains=include_domains, exclude_domains=exclude_domains,
        )  # fmt: skip
        request = _request("", None, **options)
        return await self._open_engine().search(asked, request if fetch else None)

    @lists_options(without=("cursor",))
    async def news(
        self,
        query: str,
        *,
        country: str = "US",
        lang: str | None = None,
        when: str | None = None,
        limit: int = 10,
        fetch: bool = False,
        include_domains: str | Sequence[str] = (),
        exclude_domains: str | Sequence[str] = (),
        **options: Unpack[OptionArguments],
    ) -> Found[Hit]:
        """As `search`, for news articles."""
        return await self.search(
            query, news=True, country=country, lang=lang, when=when, limit=limit, fetch=fetch,
            include_domains=include_domains, exclude_domains=exclude_domains, **options,
        )  # fmt: skip


def _request(url: str, headers: object, **options: object) -> Request:
    return Request(url, Options.checked(**options), headers=private_headers(headers, ""))
