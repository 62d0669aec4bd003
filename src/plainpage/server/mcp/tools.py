"""The tools. Arguments have plain types and defaults, which every client accepts."""

import asyncio
import json
import os
import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import Context, MCPServer
from mcp.types import ImageContent, ToolAnnotations
from pydantic import BeforeValidator, Field

from plainpage.engine.conversion import read_file
from plainpage.engine.crawl.mapping import map_plan
from plainpage.engine.crawl.visits import STOP_REASONS, Stop
from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.engine.find.answer import DEFAULT_CHARS, DEFAULT_PAGES, Ask, is_host
from plainpage.engine.folder.searching import find_in_folder, inside
from plainpage.engine.result import Result, fields_of
from plainpage.engine.search.query import MAX_HITS, make_query
from plainpage.model.document import DataKind
from plainpage.model.errors import Code, Error
from plainpage.model.options import DECLARED, DEFAULT_MAX, MAX_CHARS, MIN_CHARS, Options, invalid
from plainpage.model.request import Extra, Request
from plainpage.model.urls import route_of
from plainpage.reading.quotes import checked_quote
from plainpage.server.billing import Caller
from plainpage.server.core import Service
from plainpage.server.mcp import wording
from plainpage.server.mcp.server import Server

# A model reads these words on every turn, so each thing is explained once.
Chars = Annotated[int, Field(ge=MIN_CHARS, le=MAX_CHARS)]
When = Annotated[str, Field(description="d, w, m or y")]
Hits = Annotated[int, Field(ge=1, le=MAX_HITS)]
Domains = Annotated[Sequence[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Render = Literal["default", "never", "auto", "always"]

# The other options' names say enough.
_HINTS = {
    "main": "false keeps menus and comments",
    "outline": "only the headings, with ids",
    "render": "run JavaScript",
    "select": "CSS",
    "exclude": "CSS",
    "wait_for": "CSS",
    "wait": "seconds",
    "section": "id or heading",
    "focus": "words or a question",
    "pages": "of a PDF: 10-20",
    "max_pages": "follow next-page links",
}

Tool = Callable[..., Awaitable[object]]
# Models refuse an image of over 8,000 pixels a side, or of several megabytes.
_QUALITY, _MAX_PIXELS = 70, 7900

# An agent's client gives up on a call after a minute.
_INDEXING_SECONDS = 40


def build_server(
    service: Service, *, for_operator: bool = False, root: Path | None = None
) -> MCPServer:
    """The operator pays no credits, and alone is told which setting would lift a refusal."""
    server = Server(for_operator=for_operator)
    tools = _Tools(service, root)
    own = {"check_usage": "Usage by day."} if for_operator else {}
    if root:
        local = 'Here and in fetch, url may be a local path. "." is all files.'
        own["find"] = f"{tools.find.__doc__} {local}"
    for name in (name for name in vars(_Tools) if not name.startswith("_")):
        hints = ToolAnnotations(
            read_only_hint=True, open_world_hint=False if name == "check_usage" else None
        )
        tool = getattr(tools, name)
        # Structured output would send each page twice.
        description = " ".join(own.get(name, tool.__doc__).split())
        with warnings.catch_warnings(action="ignore"):  # pydantic has a `schema` of its own
            server.add_tool(
                tool, name, description=description, annotations=hints, structured_output=False
            )
    return server


def _request(url: str, fresh: bool, *arguments: Any, **fields: Any) -> Request:
    return replace(Request(url, *arguments, **fields), max_age=0 if fresh else None)


def _options(**given: Any) -> Options:
    """A choice that is left at "default" is the operator's."""
    return Options.checked(
        **{k: v for k, v in given.items() if not DECLARED[k].choices or v != "default"}
    )


def _with_options(tool: Tool) -> Tool:
    """Give a tool an argument for each reading option, in place of its `**given`."""
    own = [p for p in signature(tool).parameters.values() if p.kind != p.VAR_KEYWORD]
    for name, declared in DECLARED.items():
        kind, default = {
            "flag": (bool, declared.default),
            "chars": (Chars, DEFAULT_MAX),
            "count": (int, 1),
            "seconds": (float, 0),
            "choice": (Literal[("default", *declared.choices)], "default"),
        }.get(declared.kind, (str, ""))
        if name not in ("format", "actions"):  # the tools are read-only
            described = Annotated[kind, Field(description=_HINTS.get(name))]  # type: ignore[valid-type]
            own.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=described)
            )
    tool.__signature__ = signature(tool).replace(parameters=own)  # type: ignore[attr-defined]
    return tool


def _search_tool(description: str, *, is_news: bool) -> Tool:
    async def search(
        self: Any,
        context: Context,
        query: str,
        country: str = "US",
        lang: str = "",
        when: When = "",
        limit: Hits = 10,
        fetch: bool = False,
        max: Chars = 2000,
        include_domains: Domains = (),
        exclude_domains: Domains = (),
    ) -> str:
        asked = make_query(
            query,
            is_news=is_news,
            country=country,
            lang=lang,
            when=when,
            limit=limit,
            include_domains=include_domains,
            exclude_domains=exclude_domains,
        )
        each = Request("", Options(max=max), extras=("doubtful",)) if fetch else None
        return wording.hits(await self._service.search(await self._caller(context), asked, each))

    search.__doc__ = description
    return search


class _Tools:
    """Each public method is a tool."""

    def __init__(self, service: Service, root: Path | None) -> None:
        self._service, self._root = service, root

    def _local(self, url: str) -> Path | None:
        """None if it names a site. Without a root, nothing else is named."""
        if not self._root or (url[:5].lower() != "file:" and "://" in url):
            return None
        name = url2pathname(urlsplit(url).path) if url[:5].lower() == "file:" else url
        is_whole = os.path.lexists(self._root / name)  # a file may have a # in its name
        path = inside(self._root, name if is_whole else name.partition("#")[0])
        return path if name != url or os.path.lexists(path) or not is_host(url) else None

    async def _read(self, context: Context, request: Request) -> Result:
        caller, service = await self._caller(context), self._service
        if not (path := self._local(request.url)):
            return await service.fetch(caller, request)
        if not path.is_file():
            problem = "is a folder" if path.is_dir() else "is not a file that exists"
            raise Error(Code.FILE_ERROR, f"{path} {problem}. To search the files, call find.")
        body = await asyncio.to_thread(read_file, path, service.settings.max_bytes + 1)
        result = await service.convert(caller, replace(request, url=""), body, None, path.name)
        url, quote = path.as_uri(), result.quote
        if quote and quote.match != "absent":
            quote = replace(quote, url=url + (quote.url or ""))
        return replace(result, url=url, final_url=url, quote=quote)

    async def _caller(self, context: Context) -> Caller:
        """Over HTTP it was identified on the way in. Over stdio there are no keys."""
        http = context.request_context.request
        caller: Caller | None = http and http.scope["state"]["caller"]
        return caller or await self._service.billing.identify(None, "/mcp")

    @_with_options
    async def fetch(
        self, context: Context, url: str, fresh: bool = False, **given: Any
    ) -> str | list[str | ImageContent]:
        """Read a page or document as Markdown, up to max characters. If long, use focus, or outline then section."""
        options = _options(**given)
        # Whoever asks for a section or the next part has seen the line about omitted parts.
        extras: tuple[Extra, ...] = () if options.section or options.cursor else ("doubtful",)
        fragment = "" if route_of(url) else url.partition("#")[2].strip()
        if picture := options.screenshot:
            height = min(picture.max_height, _MAX_PIXELS)
            options = replace(
                options, screenshot=replace(picture, quality=_QUALITY, max_height=height)
            )
        result = await self._read(
            context, _request(url, fresh, options, extras=extras, fragment=fragment)
        )
        text, data = wording.page(result, "fetch"), (result.screenshot or "").partition(",")[2]
        return [text, ImageContent(data=data, mime_type="image/jpeg")] if data else text

    async def fetch_html(
        self,
        context: Context,
        url: str,
        max: Chars = DEFAULT_MAX,
        cursor: str = "",
        render: Render = "default",
        fresh: bool = False,
    ) -> str:
        """Get raw HTML. Prefer fetch."""
        options = _options(format="text", max=max, cursor=cursor, render=render)
        result = await self._read(context, _request(url, fresh, options, "source"))
        return wording.page(result, "fetch_html")

    async def fetch_structured_data(
        self,
        context: Context,
        url: str,
        max: Chars = DEFAULT_MAX,
        cursor: str = "",
        data: Literal["jsonld", DataKind] = "jsonld",
        max_pages: int = 1,
        fresh: bool = False,
    ) -> str:
        """Get a page's JSON-LD or other data."""
        options = _options(format="text", max=max, cursor=cursor, max_pages=max_pages)
        content: Any = {"jsonld": "jsonld", "tables": "tables.csv"}.get(data, f"{data}.jsonl")
        result = await self._read(context, _request(url, fresh, options, content))
        return wording.page(result, "fetch_structured_data")

    search_web = _search_tool("Search the web. fetch also reads each hit.", is_news=False)
    search_news = _search_tool("Search news.", is_news=True)

    async def find(
        self,
        context: Context,
        url: str,
        question: str,
        max: Chars = DEFAULT_CHARS,
        limit: Annotated[int, Field(ge=1, le=100)] = DEFAULT_PAGES,
        fresh: bool = False,
    ) -> str:
        """Ask a site a question. Searches up to limit pages, and gives passages to cite."""
        ask, service = Ask.checked(question, max, limit, None), self._service
        if path := self._local(url):
            ask = ask._replace(seconds=_INDEXING_SECONDS)
            answer = await find_in_folder(path, ask, service.settings)
        else:
            answer = await service.find(await self._caller(context), _request(url, fresh), ask)
        return "\n\n".join([answer.markdown, *wording.notes(answer.warnings)])

    async def extract(
        self,
        context: Context,
        url: str,
        schema: dict[str, Any],
        prompt: str = "",
        fresh: bool = False,
    ) -> str:
        """Get a page's data as JSON that fits schema.

        A property's x-css selects it; others need the operator's model.
        """
        wanted = Wanted.checked(schema, prompt)
        request = extracting(_request(url, fresh, omit_content=True), json=wanted)
        result = await self._read(context, request)
        reply = (result.extraction or {})["json"] | {"warnings": result.warnings}
        for shown in (reply, reply | {"evidence": "Left out for its size."}):
            if len(text := json.dumps(shown, ensure_ascii=False)) <= MAX_CHARS:
                return text
        raise invalid("schema", f"gives over {MAX_CHARS:,} characters: narrow its selectors")

    async def find_quote(self, context: Context, url: str, text: str, fresh: bool = False) -> str:
        """Verify a quote, and get its link."""
        request = _request(url, fresh, quote=checked_quote(text), omit_content=True)
        result = await self._read(context, request)
        return json.dumps(result.quote, ensure_ascii=False, default=fields_of)

    async def check_usage(self, context: Context) -> str:
        """Credits left, and usage."""
        return json.dumps(await self._service.usage(await self._caller(context)))

    async def crawl(
        self,
        context: Context,
        url: str,
        limit: Annotated[int, Field(ge=1, le=10)] = 5,
        same_host: bool = True,
        max: Chars = DEFAULT_MAX,
        focus: str = "",
        fresh: bool = False,
    ) -> str:
        """Read a page and up to 10 that it links to, the best for focus first. They share max."""
        more = min(limit, max // MIN_CHARS - 1)
        options = _options(max=max // (more + 1), focus=focus, link_urls=not focus)
        request = _request(url, fresh, options, extras=("doubtful",))
        site = await self._service.crawl(
            await self._caller(context), request, more=more, same_host=same_host
        )
        parts = [f"URL: {site.root.url}\n\n{wording.page(site.root, 'fetch', is_named=True)}"]
        for visit in site.visits:
            if visit.result:
                text = wording.page(visit.result, "fetch", is_named=True)
                parts.append(f"URL: {visit.step.url}\n\n{text}")
            elif visit.error:
                parts.append(f"URL: {visit.step.url}\n\n[Not read. {visit.step.reason}]")
        skipped = len(site.visits) + 1 - len(parts)
        reason = STOP_REASONS[site.stopped]
        if site.stopped == Stop.LIMIT and more < limit:
            reason = f"Each page needs {MIN_CHARS} characters: raise max to read more pages."
        ending = [*wording.notes(site.warnings), f"[{reason} Links skipped: {skipped}.]"]
        return "\n\n---\n\n".join([*parts, "\n".join(ending)])

    async def map(
        self,
        context: Context,
        url: str,
        limit: Annotated[int, Field(ge=1, le=500)] = 100,
        same_host: bool = True,
        sitemap: bool = False,
        search: str = "",
        fresh: bool = False,
    ) -> str:
        """List a page's links, ranked by search."""
        plan = map_plan(limit, same_host, sitemap, search)
        page, site = await self._service.map(
            await self._caller(context), _request(url, fresh), plan
        )
        lines = [f"{link.url} {link.text[:100]}".rstrip() for link in site.links] or ["No links."]
        more = ["[There are more links: raise limit to see them.]"] if site.truncated else []
        return "\n".join([*lines, *wording.notes([*page.warnings, *site.warnings]), *more])
