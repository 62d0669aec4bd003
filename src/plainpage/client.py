"""The library's verbs."""

from collections.abc import Sequence
from typing import Self, Unpack

from plainpage.crawl.mapping import MAX_LINKS, map_plan
from plainpage.crawl.plan import DEFAULT_LIMIT, crawl_plan
from plainpage.crawl.results import Crawl
from plainpage.direct import Direct
from plainpage.options import OptionArguments, read_options
from plainpage.page import Link, Page
from plainpage.reading.shelves import MemoryShelf
from plainpage.search.query import Hit, make_query
from plainpage.settings import Settings

# One for the process, so that a cursor from one `plainpage.fetch` continues in the next.
_SHELF = MemoryShelf()


class Client:
    """Reads pages over pooled, guarded connections. Use it with `async with`."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._direct = Direct(self._settings, _SHELF)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._direct.close()

    async def fetch(self, url: str, **options: Unpack[OptionArguments]) -> Page:
        """Download a URL and read it. A bare host gains `https://`."""
        return await self._direct.fetch(url, read_options(options))

    async def map(
        self, url: str, *, limit: int = MAX_LINKS, same_host: bool = True, sitemap: bool = False
    ) -> list[Link]:
        """The links of a page, and with `sitemap` those of the site's sitemaps."""
        return (await self._direct.map(url, map_plan(limit, same_host, sitemap))).links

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
        **options: Unpack[OptionArguments],
    ) -> Crawl:
        """Read a site breadth-first, at most `limit` pages. The paths are regular expressions."""
        plan = crawl_plan(
            url, limit, depth, include_paths, exclude_paths, same_host, sitemap, delay
        )
        return Crawl(self._direct.crawler(plan, read_options(options)))

    async def search(
        self,
        query: str,
        *,
        country: str = "US",
        lang: str | None = None,
        when: str | None = None,
        limit: int = 10,
        fetch: bool = False,
        **options: Unpack[OptionArguments],
    ) -> list[Hit]:
        """Search the web. With `fetch`, each hit has its page, focused on the query."""
        asked = make_query(query, is_news=False, country=country, lang=lang, when=when, limit=limit)
        return await self._direct.search(asked, read_options(options) if fetch else None)

    async def news(
        self,
        query: str,
        *,
        country: str = "US",
        lang: str | None = None,
        when: str | None = None,
        limit: int = 10,
        fetch: bool = False,
        **options: Unpack[OptionArguments],
    ) -> list[Hit]:
        """As `search`, for news articles."""
        asked = make_query(query, is_news=True, country=country, lang=lang, when=when, limit=limit)
        return await self._direct.search(asked, read_options(options) if fetch else None)
