"""The eight tools. Arguments have plain types and defaults, which every client accepts."""

import json
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field, ValidationError

from plainpage._version import VERSION
from plainpage.crawl.mapping import map_plan
from plainpage.crawl.plan import STOP_REASONS, Stop
from plainpage.errors import Error
from plainpage.mcp import wording
from plainpage.options import DEFAULT_MAX, MAX_CHARS, MIN_CHARS, Options, invalid, read_options
from plainpage.search.query import MAX_HITS, Query, make_query
from plainpage.service.admission import Caller
from plainpage.service.core import Ask, Service
from plainpage.service.tasks import Wanted

Url = Annotated[str, Field(description="A public web address.")]
Max = Annotated[
    int, Field(ge=MIN_CHARS, le=MAX_CHARS, description="Characters of content for a page.")
]
Cursor = Annotated[str, Field(description="From the last line of a cut reply. Free.")]
Focus = Annotated[str, Field(description="Return only the passages that best match these words.")]
Country = Annotated[str, Field(description="Two letters, such as US or DE.")]
Language = Annotated[str, Field(description="Two letters; by default the country's language.")]
When = Annotated[str, Field(description="How recent: d, w, m, y, 1d, 7d, 30d or 180d.")]
Hits = Annotated[int, Field(ge=1, le=MAX_HITS)]
Fetch = Annotated[
    bool, Field(description="Also read each hit, focused on the query. One credit each.")
]
Render = Annotated[
    Literal["default", "never", "auto", "always"], Field(description="Run the page's JavaScript.")
]

_INSTRUCTIONS = (
    "Search, then fetch the best hits. On a long page use focus, or outline and then section."
)
_TOOLS = (
    "fetch", "fetch_html", "fetch_structured_data", "search_web", "search_news", "check_usage", "crawl", "map",
)  # fmt: skip


class _Server(MCPServer):
    async def call_tool(self, *arguments: Any, **keywords: Any) -> Any:
        """Arguments that miss their schema get an error like any other of ours."""
        try:
            return await super().call_tool(*arguments, **keywords)
        except ToolError as refusal:
            if not isinstance(refusal.__cause__, ValidationError):
                raise
            problem = refusal.__cause__.errors()[0]
            error = invalid(str(problem["loc"][0]), f"is invalid: {problem['msg']}")
            raise ToolError(wording.failure(error)) from None


def build_server(
    service: Service, caller_of: Callable[[Any], Caller], *, for_operator: bool = False
) -> MCPServer:
    """Only the operator is told which setting would lift a refusal."""
    server = _Server(
        "plainpage",
        instructions=_INSTRUCTIONS,
        version=VERSION,
        subscriptions=False,
        log_level="WARNING",
    )
    tools = _Tools(service, caller_of)
    for name in _TOOLS:
        hints = ToolAnnotations(read_only_hint=True, open_world_hint=name != "check_usage")
        tool = getattr(tools, name)
        # Structured output would send each page twice.
        description = " ".join(tool.__doc__.split())
        server.add_tool(
            _explained(tool, for_operator),
            description=description,
            annotations=hints,
            structured_output=False,
        )
    return server


def _explained(
    tool: Callable[..., Awaitable[str]], with_hint: bool
) -> Callable[..., Awaitable[str]]:
    """Only a ToolError's text reaches the model."""

    @wraps(tool)
    async def call(*arguments: Any, **keywords: Any) -> str:
        try:
            return await tool(*arguments, **keywords)
        except Error as error:
            hint = f" For the user: {error.hint}" if with_hint and error.hint else ""
            raise ToolError(wording.failure(error) + hint) from None

    return call


def _options(**given: Any) -> Options:
    if given.get("render") == "default":
        del given["render"]
    return read_options(given)  # type: ignore[arg-type]


class _Tools:
    def __init__(self, service: Service, caller_of: Callable[[Any], Caller]) -> None:
        self._service = service
        self._caller_of = caller_of

    def _caller(self, context: Context) -> Caller:
        return self._caller_of(context.request_context.request)

    async def fetch(
        self,
        context: Context,
        url: Url,
        max: Max = DEFAULT_MAX,
        cursor: Cursor = "",
        focus: Focus = "",
        outline: Annotated[
            bool, Field(description="Return only the headings, with ids and sizes.")
        ] = False,
        section: Annotated[
            str, Field(description="Return one section by id or heading, or an omitted part by id.")
        ] = "",
        main: Annotated[
            bool, Field(description="False also keeps menus, sidebars and comments.")
        ] = True,
        select: Annotated[str, Field(description="CSS selector: keep exactly this.")] = "",
        exclude: Annotated[str, Field(description="CSS selector: drop this.")] = "",
        images: bool = True,
        link_urls: Annotated[
            bool, Field(description="False drops link targets to save tokens.")
        ] = True,
        render: Render = "default",
        fresh: Annotated[bool, Field(description="Bypass the 15-minute cache.")] = False,
    ) -> str:
        """Read a web page or PDF as Markdown. On a long page, use focus, or outline and then section."""
        options = _options(
            max=max, cursor=cursor, focus=focus, outline=outline, section=section, main=main,
            select=select, exclude=exclude, images=images, link_urls=link_urls, render=render,
        )  # fmt: skip
        # Whoever asks for a section or the next part has seen the line about omitted parts.
        wanted = Wanted(options, extras=() if section or cursor else ("doubtful",))
        ask = Ask(url, wanted, 0 if fresh else None)
        return wording.page(await self._service.read(self._caller(context), ask), "fetch")

    async def fetch_html(
        self,
        context: Context,
        url: Url,
        max: Max = DEFAULT_MAX,
        cursor: Cursor = "",
        render: Render = "default",
    ) -> str:
        """Get a page's raw HTML. It is long: prefer fetch unless you need the markup."""
        wanted = Wanted(_options(format="text", max=max, cursor=cursor, render=render), "source")
        return wording.page(
            await self._service.read(self._caller(context), Ask(url, wanted)), "fetch_html"
        )

    async def fetch_structured_data(
        self, context: Context, url: Url, max: Max = DEFAULT_MAX, cursor: Cursor = ""
    ) -> str:
        """Get a page's schema.org data (JSON-LD), such as a product's price or a recipe."""
        wanted = Wanted(_options(format="text", max=max, cursor=cursor), "jsonld")
        reading = await self._service.read(self._caller(context), Ask(url, wanted))
        return wording.page(reading, "fetch_structured_data")

    async def search_web(
        self, context: Context, query: str, country: Country = "US", lang: Language = "",
        when: When = "", limit: Hits = 10, fetch: Fetch = False, max: Max = 2000,
    ) -> str:  # fmt: skip
        """Search the web. Returns titles, URLs and snippets."""
        asked = make_query(query, is_news=False, country=country, lang=lang, when=when, limit=limit)
        return await self._search(context, asked, max if fetch else None)

    async def search_news(
        self, context: Context, query: str, country: Country = "US", lang: Language = "",
        when: When = "", limit: Hits = 10, fetch: Fetch = False, max: Max = 2000,
    ) -> str:  # fmt: skip
        """Search news articles. Returns titles, publishers, dates and URLs."""
        asked = make_query(query, is_news=True, country=country, lang=lang, when=when, limit=limit)
        return await self._search(context, asked, max if fetch else None)

    async def _search(self, context: Context, query: Query, chars_a_page: int | None) -> str:
        ask = (
            Ask("", Wanted(Options(max=chars_a_page), extras=("doubtful",)))
            if chars_a_page
            else None
        )
        return wording.hits(await self._service.search(self._caller(context), query, ask))

    async def check_usage(self, context: Context) -> str:
        """Show the credits left (null is unlimited) and usage by day. Free."""
        return json.dumps(await self._service.usage(self._caller(context)))

    async def crawl(
        self,
        context: Context,
        url: Url,
        limit: Annotated[int, Field(ge=1, le=10, description="How many links to follow.")] = 5,
        same_host: bool = True,
        max: Annotated[
            Max, Field(description="Characters of content, shared among the pages.")
        ] = DEFAULT_MAX,
        focus: Focus = "",
    ) -> str:
        """Read a page and a few of the pages that it links to. One credit a page."""
        more = min(limit, max // MIN_CHARS - 1)
        ask = Ask(url, Wanted(_options(max=max // (more + 1), focus=focus), extras=("doubtful",)))
        site = await self._service.crawl(self._caller(context), ask, more=more, same_host=same_host)
        parts = [f"URL: {site.root.fields['url']}\n\n{wording.page(site.root, 'fetch')}"]
        for visit in site.visits:
            if visit.content or visit.error:
                text = (
                    wording.page(visit.content, "fetch")
                    if visit.content
                    else f"[Not read. {visit.step.reason}]"
                )
                parts.append(f"URL: {visit.step.url}\n\n{text}")
        skipped = len(site.visits) + 1 - len(parts)
        reason = STOP_REASONS[site.stopped]
        if site.stopped == Stop.LIMIT and more < limit:
            reason = f"Each page needs {MIN_CHARS} characters: raise max to read more pages."
        return "\n\n---\n\n".join([*parts, f"[{reason} Links skipped: {skipped}.]"])

    async def map(
        self,
        context: Context,
        url: Url,
        limit: Annotated[int, Field(ge=1, le=500)] = 100,
        same_host: bool = True,
        sitemap: Annotated[bool, Field(description="Add the site's sitemaps.")] = False,
    ) -> str:
        """List the links of a page without reading them, to choose what to fetch."""
        ask = Ask(url, Wanted(Options()))
        _, site = await self._service.map(
            self._caller(context), ask, map_plan(limit, same_host, sitemap)
        )
        lines = [f"{link.url} {link.text[:100]}".rstrip() for link in site.links] or ["No links."]
        notes = [
            *site.warnings,
            *["There are more links: raise limit to see them."] * site.truncated,
        ]
        return "\n".join([*lines, *(f"[{note}]" for note in notes)])
