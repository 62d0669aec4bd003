"""The tools. Arguments have plain types and defaults, which every client accepts."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import Context
from mcp.types import ImageContent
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

# A model reads these words on every turn, so each thing is explained once.
Chars = Annotated[int, Field(ge=MIN_CHARS, le=MAX_CHARS)]
When = Annotated[str, Field(description="d, w, m or y")]
Hits = Annotated[int, Field(ge=1, le=MAX_HITS)]
Pages = Annotated[int, Field(ge=1, le=100)]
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


def tools_of(service: Service, root: Path | None) -> dict[str, Tool]:
    methods = {name: method for name, method in vars(_Tools).items() if not name.startswith("_")}
    return {name: _as_tool(method, service, root) for name, method in methods.items()}


def _as_tool(method: Tool, service: Service, root: Path | None) -> Tool:
    """One that takes `url` also takes `fresh`, and its `**given` becomes the reading options."""

    async def tool(context: Context, fresh: bool = False, **given: Any) -> object:
        # Over HTTP the caller was identified on the way in. Over stdio there are no keys.
        http = context.request_context.request
        caller = http.state.caller if http else await service.billing.identify(None, "/mcp")
        return await method(_Tools(service, caller, root, fresh), **given)

    own, shared = dict(signature(method).parameters), signature(tool).parameters
    own["self"] = shared["context"]  # in its place, at the front
    if "url" in own:
        own["fresh"] = shared["fresh"]
    if own.pop("given", None):  # without `actions`, since the tools are read-only
        own |= {name: _argument(name) for name in DECLARED if name not in ("format", "actions")}
    tool.__signature__ = Signature([*own.values()])  # type: ignore[attr-defined]
    tool.__doc__ = method.__doc__
    return tool


def _argument(option: str) -> Parameter:
    declared = DECLARED[option]
    kind, default = {
        "flag": (bool, declared.default),
        "chars": (Chars, DEFAULT_MAX),
        "count": (int, 1),
        "seconds": (float, 0),
        "choice": (Literal[("default", *declared.choices)], "default"),
    }.get(declared.kind, (str, ""))
    described = Annotated[kind, Field(description=_HINTS.get(option))]  # type: ignore[valid-type]
    return Parameter(option, Parameter.KEYWORD_ONLY, default=default, annotation=described)


def _options(**given: Any) -> Options:
    """A choice that is left at "default" is the operator's."""
    chosen = {k: v for k, v in given.items() if not DECLARED[k].choices or v != "default"}
    return Options.checked(**chosen)


def _search_tool(description: str, *, is_news: bool) -> Tool:
    async def search(
        self: Any,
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
        filters: dict[str, Any] = {"country": country, "lang": lang, "when": when, "limit": limit}
        filters |= {"include_domains": include_domains, "exclude_domains": exclude_domains}
        asked = make_query(query, is_news=is_news, **filters)
        each = Request("", Options(max=max), extras=("doubtful",)) if fetch else None
        return wording.hits(await self._service.search(self._caller, asked, each))

    search.__doc__ = description
    return search


@dataclass
class _Tools:
    """Each public method is a tool. An instance serves one call."""

    _service: Service
    _caller: Caller
    _root: Path | None
    _fresh: bool

    def _request(self, url: str, *arguments: Any, **fields: Any) -> Request:
        return replace(Request(url, *arguments, **fields), max_age=0 if self._fresh else None)

    def _local(self, url: str) -> Path | None:
        """None if it names a site. Without a root, nothing else is named."""
        if not self._root or (url[:5].lower() != "file:" and "://" in url):
            return None
        name = url2pathname(urlsplit(url).path) if url[:5].lower() == "file:" else url
        is_whole = os.path.lexists(self._root / name)  # a file may have a # in its name
        path = inside(self._root, name if is_whole else name.partition("#")[0])
        return path if name != url or os.path.lexists(path) or not is_host(url) else None

    async def _read(self, request: Request) -> Result:
        caller, service = self._caller, self._service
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

    async def fetch(self, url: str, **given: Any) -> str | list[str | ImageContent]:
        """Read a page or document as Markdown, up to max characters. If long, use focus, or outline then section."""
        options = _options(**given)
        # Whoever asks for a section or the next part has seen the line about omitted parts.
        extras: tuple[Extra, ...] = () if options.section or options.cursor else ("doubtful",)
        fragment = "" if route_of(url) else url.partition("#")[2].strip()
        if picture := options.screenshot:
            height = min(picture.max_height, _MAX_PIXELS)
            picture = replace(picture, quality=_QUALITY, max_height=height)
            options = replace(options, screenshot=picture)
        result = await self._read(self._request(url, options, extras=extras, fragment=fragment))
        text, data = wording.page(result, "fetch"), (result.screenshot or "").partition(",")[2]
        return [text, ImageContent(data=data, mime_type="image/jpeg")] if data else text

    async def fetch_html(
        self, url: str, max: Chars = DEFAULT_MAX, cursor: str = "", render: Render = "default"
    ) -> str:
        """Get raw HTML. Prefer fetch."""
        options = _options(format="text", max=max, cursor=cursor, render=render)
        return wording.page(await self._read(self._request(url, options, "source")), "fetch_html")

    async def fetch_structured_data(
        self,
        url: str,
        max: Chars = DEFAULT_MAX,
        cursor: str = "",
        data: Literal["jsonld", DataKind] = "jsonld",
        max_pages: int = 1,
    ) -> str:
        """Get a page's JSON-LD or other data."""
        options = _options(format="text", max=max, cursor=cursor, max_pages=max_pages)
        content: Any = {"jsonld": "jsonld", "tables": "tables.csv"}.get(data, f"{data}.jsonl")
        result = await self._read(self._request(url, options, content))
        return wording.page(result, "fetch_structured_data")

    search_web = _search_tool("Search the web. fetch also reads each hit.", is_news=False)
    search_news = _search_tool("Search news.", is_news=True)

    async def find(
        self, url: str, question: str, max: Chars = DEFAULT_CHARS, limit: Pages = DEFAULT_PAGES
    ) -> str:
        """Ask a site a question. Searches up to limit pages, and gives passages to cite."""
        ask = Ask.checked(question, max, limit, None)
        if path := self._local(url):
            if not path.exists():
                raise Error(Code.FILE_ERROR, f'{path} does not exist. The url "." is all files.')
            ask = ask._replace(seconds=_INDEXING_SECONDS)
            answer = await find_in_folder(path, ask, self._service.settings)
        else:
            answer = await self._service.find(self._caller, self._request(url), ask)
        return "\n\n".join([answer.markdown, *wording.notes(answer.warnings)])

    async def extract(self, url: str, schema: dict[str, Any], prompt: str = "") -> str:
        """Get a page's data as JSON that fits schema.

        A property's x-css selects it; others need the operator's model.
        """
        wanted = Wanted.checked(schema, prompt)
        result = await self._read(extracting(self._request(url, omit_content=True), json=wanted))
        reply = (result.extraction or {})["json"] | {"warnings": result.warnings}
        for shown in (reply, reply | {"evidence": "Left out for its size."}):
            if len(text := json.dumps(shown, ensure_ascii=False)) <= MAX_CHARS:
                return text
        raise invalid("schema", f"gives over {MAX_CHARS:,} characters: narrow its selectors")

    async def find_quote(self, url: str, text: str) -> str:
        """Verify a quote, and get its link."""
        result = await self._read(self._request(url, quote=checked_quote(text), omit_content=True))
        return json.dumps(result.quote, ensure_ascii=False, default=fields_of)

    async def check_usage(self) -> str:
        """Credits left, and usage."""
        return json.dumps(await self._service.usage(self._caller))

    async def crawl(
        self,
        url: str,
        limit: Annotated[int, Field(ge=1, le=10)] = 5,
        same_host: bool = True,
        max: Chars = DEFAULT_MAX,
        focus: str = "",
    ) -> str:
        """Read a page and up to 10 that it links to, the best for focus first. They share max."""
        more = min(limit, max // MIN_CHARS - 1)
        options = _options(max=max // (more + 1), focus=focus, link_urls=not focus)
        request = self._request(url, options, extras=("doubtful",))
        site = await self._service.crawl(self._caller, request, more=more, same_host=same_host)
        parts = [f"URL: {site.root.url}\n\n{wording.named_page(site.root)}"]
        for visit in site.visits:
            if visit.result:
                parts.append(f"URL: {visit.step.url}\n\n{wording.named_page(visit.result)}")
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
        url: str,
        limit: Annotated[int, Field(ge=1, le=500)] = 100,
        same_host: bool = True,
        sitemap: bool = False,
        search: str = "",
    ) -> str:
        """List a page's links, ranked by search."""
        plan = map_plan(limit, same_host, sitemap, search)
        page, site = await self._service.map(self._caller, self._request(url), plan)
        lines = [f"{link.url} {link.text[:100]}".rstrip() for link in site] or ["No links."]
        more = ["[There are more links: raise limit to see them.]"] if site.truncated else []
        return "\n".join([*lines, *wording.notes([*page.warnings, *site.warnings]), *more])
