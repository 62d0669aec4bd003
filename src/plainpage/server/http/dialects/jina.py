"""The Jina Reader dialect: GET /{url} and POST /.

Each option is a header, or a field of a POST's body. A reply is blocks of plain text, JSON, or one
server-sent event.
"""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import fastapi
from fastapi import Response
from pydantic import BeforeValidator, ConfigDict, Field
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.datastructures import UploadFile

from plainpage.engine.result import Result
from plainpage.model import media
from plainpage.model.errors import Code, Error, Notice
from plainpage.model.options import MAX_CHARS, MIN_CHARS, invalid
from plainpage.model.request import Request, private_headers
from plainpage.model.settings import Settings
from plainpage.model.tree import Item, ItemList, Paragraph, Span
from plainpage.model.urls import parse_target, within_domain
from plainpage.model.words import tidy
from plainpage.model.writers.markdown import write_markdown
from plainpage.server.http import fields, replies
from plainpage.server.http.calls import FORM, Dialect, Keyed, Upload, json_reply, present
from plainpage.server.http.dialects.path import Target, described, target_of
from plainpage.server.http.fields import NO_MODEL, NO_PROXY, Json, Unmet, about, maybe, spelt
from plainpage.server.http.parameters import ForeignRequest, ReadingHeaders, own_headers

_EVENTS = "text/event-stream"
_FORMS = ("application/x-www-form-urlencoded", FORM)
# The comma in an Expires date is followed by no name and equals sign.
_NEXT_COOKIE = re.compile(r",\s*(?=[^\s;,=]{1,256}=)")
_ATTRIBUTES = {"domain", "path", "expires", "max-age", "samesite", "priority"}
_CHARS_A_TOKEN = 4
_OFF: tuple[object, ...] = (False, "false", "0", [], {})
_ONE_STYLE = "Markdown is written in one style"
_NO_SCRIPTS = "callers cannot run scripts"
PATH_HEADERS = [name.title() for name in ReadingHeaders.names().values()]
UNMET = {
    "X-With-Generated-Alt": Unmet(NO_MODEL, _OFF),
    "X-Instruction": Unmet(NO_MODEL),
    "X-Json-Schema": Unmet(NO_MODEL),
    "X-With-Images-Summary": Unmet("no list of images is made", _OFF),
    "X-Keep-Img-Data-Url": Unmet("images in data URLs are always left out", _OFF),
    "X-With-Iframe": Unmet("the content of frames is not read", _OFF),
    "X-With-Shadow-Dom": Unmet("shadow roots are read whenever the browser is used", _OFF),
    "X-Retain-Media": Unmet("video and audio are kept in one way"),
    "X-Proxy": Unmet(NO_PROXY, ("none",)),
    "X-Proxy-Url": Unmet(NO_PROXY),
    "X-User-Agent": Unmet("this server always gives its own name"),
    "X-Referer": Unmet("the site is sent no Referer"),
    "X-Locale": Unmet("the site is sent no language"),
    "X-Respond-Timing": Unmet("the browser waits until the page has settled"),
    "X-Token-Budget": Unmet("a page costs one credit, whatever its length"),
    "X-Base": Unmet("links are resolved against the final URL", ("final",)),
    "X-Preset": Unmet("each option has to be given by itself"),
    "X-Markdown-Chunking": Unmet("the content comes in one piece", _OFF),
    "X-No-Gfm": Unmet(_ONE_STYLE, _OFF),
    "X-Md-Heading-Style": Unmet(_ONE_STYLE, ("atx",)),
    "X-Md-Hr": Unmet(_ONE_STYLE, ("---",)),
    "X-Md-Bullet-List-Marker": Unmet(_ONE_STYLE, ("-",)),
    "X-Md-Em-Delimiter": Unmet(_ONE_STYLE, ("*",)),
    "X-Md-Strong-Delimiter": Unmet(_ONE_STYLE, ("**",)),
    "X-Md-Link-Style": Unmet(_ONE_STYLE, ("inlined",)),
    "X-Md-Link-Reference-Style": Unmet(_ONE_STYLE),
    "markdown": Unmet(_ONE_STYLE),
    "viewport": Unmet("the browser has one size"),
    "injectPageScript": Unmet(_NO_SCRIPTS),
    "injectFrameScript": Unmet(_NO_SCRIPTS),
    **dict.fromkeys(PATH_HEADERS, Unmet("it is a header of /md/, and not one of Jina's")),
    "X-Robots-Txt": Unmet("a single page is read without robots.txt", _OFF, is_refused=True),
}
_KEPT = {"all": True, "true": True, "none": False, "false": False}
_CHOICES: Mapping[str, Mapping[str, object]] = {
    "images": _KEPT,
    "link_urls": _KEPT | {"text": False},
    "render": {"auto": None, "browser": "always", "curl": "never", "direct": "never"},
}
_IN_ANY_CASE = BeforeValidator(lambda given: given.lower() if isinstance(given, str) else given)
_WITH_UNIT = BeforeValidator(lambda s: s.removesuffix("s") if isinstance(s, str) else s)
Word = Annotated[str, _IN_ANY_CASE]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), _WITH_UNIT]
Texts = str | list[str] | None


def cookie_header(given: list[str], host: str) -> tuple[str, bool]:
    """From the syntax of `Set-Cookie`. Also whether one was left out for naming another domain."""
    pairs: list[str] = []
    is_partial = False
    for cookie in (one for line in given for one in _NEXT_COOKIE.split(line)):
        first, *rest = (part.strip().partition("=") for part in cookie.split(";"))
        domain = next((value for name, _, value in rest if name.lower() == "domain"), host)
        if within_domain(host, domain.lower().lstrip(".")):
            # People also paste a whole Cookie header, whose later pairs are no attributes.
            more = [part for part in rest if part[1] and part[0].lower() not in _ATTRIBUTES]
            pairs += map("".join, [first, *more])
        else:
            is_partial = True
    return "; ".join(filter(None, pairs)), is_partial


class JinaOptions(ForeignRequest):
    model_config = ConfigDict(alias_generator=ReadingHeaders.model_config["alias_generator"])
    UNMET = UNMET
    SYNONYMS: ClassVar = {
        "x-return-format": "x-respond-with",
        "x-max-output-tokens": "x-max-tokens",
        "setCookies": "x-set-cookie",
        "doNotTrack": "dnt",
    }

    respond_with: Annotated[Literal["content", "markdown", "html", "text"], _IN_ANY_CASE] = about(
        "`content` is the main content, `markdown` and `text` are the whole page, and"
        " `html` is the site's HTML. It may be spelt `X-Return-Format`.",
        "content",
    )
    select: Texts = spelt("x-target-selector")
    exclude: Texts = spelt("x-remove-selector")
    wait_for: Texts = spelt("x-wait-for-selector")
    images: Word = about("`all` or `none`.", "all", alias="x-retain-images")
    link_urls: Word = about("`all`, or `none` or `text` for words.", "all", alias="x-retain-links")
    render: Word = about(
        "`auto`, `browser`, or for none `curl` or `direct`.", "auto", alias="x-engine"
    )
    with_links_summary: bool | Literal["all", "gpt-oss"] = about(
        "Add the page's links. In JSON, `all` gives them as a list of pairs.", False
    )
    fresh: bool = spelt("x-no-cache", False)
    cache_tolerance: Seconds | None = maybe("The greatest age of a cached page, in seconds.")
    timeout: Seconds | None = maybe("Seconds for the download, within the operator's limit.")
    max_tokens: Annotated[int, Field(ge=1)] | None = maybe(
        f"The most tokens, at {_CHARS_A_TOKEN} characters each, from {MIN_CHARS} to {MAX_CHARS:,} characters."
    )
    headers: Texts = maybe("Cookies for the site. The page is not cached.", alias="x-set-cookie")
    do_not_track: bool = about("Keep the page out of the cache.", False, alias="dnt")

    @property
    def other_format(self) -> str | None:
        """The format, unless it is Markdown."""
        return self.respond_with if self.respond_with in ("html", "text") else None

    def request(self, url: str, settings: Settings) -> Request:
        warnings, chosen = self.ignored(), {}
        for name, meanings in _CHOICES.items():
            chosen[name] = meanings.get(value := getattr(self, name))
            if value not in meanings:
                reason = f"only {', '.join(meanings)} are supported"
                warnings.append(fields.ignored(NAMES[name], reason))
        most = self.max_tokens and max(MIN_CHARS, min(self.max_tokens * _CHARS_A_TOKEN, MAX_CHARS))
        main = self.respond_with == "content"
        options = self.options(main=main, format=self.other_format, max=most, **chosen)
        is_edited = options.select or options.exclude or not (options.images and options.link_urls)
        is_source = self.respond_with == "html" and not is_edited
        cookie = ""
        if self.headers and url:
            given = [self.headers] if isinstance(self.headers, str) else self.headers
            cookie, is_partial = cookie_header(given, parse_target(url).host)
            if is_partial:
                foreign = "X-Set-Cookie has a cookie for another domain, which was not sent."
                warnings.append(Notice("HEADERS_WITHHELD", foreign))
        request = Request(
            url,
            replace(options, format="text") if is_source else options,
            "source" if is_source else "page",
            extras=("links",) if self.with_links_summary else (),
            headers=private_headers({"Cookie": cookie} if cookie else None, ""),
            timeout=self.timeout or None,
            max_age=0 if self.fresh else self.cache_tolerance,
            # Jina also promises not to cache a page that was read with cookies.
            may_store=not (self.do_not_track or self.headers),
            warnings=tuple(warnings),
        )
        return self.within_limits(request, settings, NAMES)


NAMES = {ours: theirs.title() for ours, theirs in JinaOptions.names().items()}


class JinaBody(fields.Asked):
    """Give `url` or a document. A header's option may be here too, spelt like `targetSelector`."""

    url: str = about("The page to read. With a document, it only resolves relative links.", "")
    html: str | None = maybe("A page to read, in place of a download.")
    pdf: str | None = maybe("A PDF to read, in Base64.")
    file: str | None = maybe("Any other document, in Base64.")

    def upload(self) -> Upload | None:
        if self.html:
            return self.html.encode(errors="replace"), f"{media.HTML}; charset=utf-8", None
        if not (encoded := self.pdf or self.file):
            return None
        try:
            return b64decode("".join(encoded.split()), validate=True), None, None
        except ValueError:
            raise invalid("pdf" if self.pdf else "file", "must be Base64") from None


class JinaPage(replies.WarnedInOneText):
    title: str
    description: str
    url: str
    content: str | None = maybe("The Markdown, for the formats `content` and `markdown`.")
    html: str | None = maybe("The HTML, for that format.")
    text: str | None = maybe("The plain text, for that format.")
    published: str | None = spelt("publishedTime")
    links: dict[str, str] | list[list[str]] | None = maybe(
        "With `X-With-Links-Summary`, each link's words and URL."
    )


class JinaReply(fields.Described):
    code: int = about("Always 200.")
    status: int = about("Always 20000.")
    data: JinaPage = about("The page.")


class JinaFailure(replies.ForeignReply):
    data: None = about("Always null.")
    http_status: int = about("The HTTP status.", alias="code")
    status: int = about("The HTTP status times 100.")
    code: Code = spelt("name", ...)
    error: str = spelt("message", ...)
    readable: str = about("The code and the message together.", alias="readableMessage")


def _failure(error: Error) -> Json:
    status = router.statuses.get(error.code, error.code.status)
    message = replies.renamed(error, NAMES)
    said = {"error": message, "readable": f"{error.code}: {message}"}
    return JinaFailure.written(error, http_status=status, status=status * 100, **said)


class _WebUrl(PathConvertor):
    regex = r"(?i:https?):/+[^/][\s\S]*"  # a proxy may have merged the two slashes


register_url_convertor("web", _WebUrl())
router = Dialect("jina", JinaFailure, _failure)
router.responses[200] = {"content": {media.PLAIN: {}, _EVENTS: {}}}
router.statuses = dict.fromkeys((*replies.SITE_FAILURES, Code.NO_MATCH), 422)
_HEADERS = JinaOptions.declared("header")
_BODY = {"requestBody": {"content": {media.JSON: {"schema": JinaBody.model_json_schema()}}}}
_NO_URL = "Refused. A path that is no http or https URL is an unknown route."
_REFUSAL: Json = {"model": JinaFailure | replies.NestedFailure, "description": _NO_URL}


@router.get(
    "/{url:web}", response_model=JinaReply, responses={"4XX": _REFUSAL}, openapi_extra=_HEADERS
)
async def jina_read(url: Target, call: Keyed, http: fastapi.Request) -> Response:
    """Read one page as Jina Reader does. The query string belongs to the target."""
    asked = JinaOptions.of(own_headers(http))
    request = asked.request(target_of(http.scope, below=0), call.service.settings)
    return _reply(await call.service.fetch(call.caller, request), asked, http)


@router.post("/", response_model=JinaReply, openapi_extra=_HEADERS | _BODY)
async def jina_post(call: Keyed, http: fastapi.Request) -> Response:
    """Read a URL or a small document that is given in a JSON or form body."""
    given = await _body_fields(http)
    asked, body = JinaOptions.of(own_headers(http) | given), JinaBody.of(given)
    request = asked.request(body.url, call.service.settings)
    if upload := body.upload():
        result = await call.service.convert(call.caller, request, *upload)
    elif body.url:
        result = await call.service.fetch(call.caller, request)
    else:
        raise Error(Code.MISSING_PARAM, "url is missing.")
    return _reply(result, asked, http)


async def _body_fields(http: fastapi.Request) -> Json:
    if media.essence(http.headers.get("content-type")) not in _FORMS:
        return fields.json_object("The request body", await http.body())
    async with http.form(max_files=1, max_fields=100) as form:
        files = {name: file for name, file in form.items() if isinstance(file, UploadFile)}
        return dict(form) | {k: b64encode(await file.read()).decode() for k, file in files.items()}


def _reply(result: Result, asked: JinaOptions, http: fastapi.Request) -> Response:
    warnings = [Notice(one.code, replies.renamed(one, NAMES)) for one in result.warnings]
    if result.truncated:
        cut = f"{len(result.content):,} characters, counting {_CHARS_A_TOKEN} to a token"
        warnings.append(Notice("CONTENT_CUT", f"X-Max-Tokens cut the content at {cut}."))
    result = replace(result, warnings=warnings, next_cursor=None)
    page, accept = _page(result, asked), http.headers.get("accept", "").lower()
    if _EVENTS in accept:
        response = Response(f"event: data\ndata: {json.dumps(page)}\n\n", media_type=_EVENTS)
    # Some HTTP libraries accept both by default, so that is no wish for JSON.
    elif "/json" in accept and media.PLAIN not in accept:
        response = json_reply({"code": 200, "status": 20000, "data": page})
    else:
        response = Response(_as_text(result, page).encode(errors="replace"), media_type=media.PLAIN)
    response.headers.update(described(result))
    return response


def _page(result: Result, asked: JinaOptions) -> Json:
    page: Json = {name: getattr(result, name) or "" for name in ("title", "description", "url")}
    page[asked.other_format or "content"] = result.content
    if result.published:
        page["publishedTime"] = result.published
    if result.links is not None:
        pairs = [(link.text, link.url) for link in result.links]
        page["links"] = pairs if asked.with_links_summary == "all" else _by_text(pairs)
    return page | {"warning": " ".join(result.warnings)} if result.warnings else page


def _by_text(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """A link whose words are missing or taken goes under its URL, so that none is lost."""
    links: dict[str, str] = {}
    for text, url in pairs:
        links[text if text and text not in links else url] = url
    return links


def _as_text(result: Result, page: Json) -> str:
    blocks = [result.content]
    if "content" in page:
        heads = {
            "Title": _escaped(page["title"]),
            "URL Source": page["url"],
            "Published Time": page.get("publishedTime"),
            "Warning": _escaped(page["warning"]) if "warning" in page else None,
        }
        blocks = [f"{label}: {text}" for label, text in present(heads).items()]
        blocks.append(f"Markdown Content:\n{result.content}")
    if result.links is not None:
        spans = (Span(link.text or link.url, link=link.url) for link in result.links)
        items = [Item(None, [Paragraph([span])]) for span in spans]
        blocks.append(f"Links/Buttons:\n{write_markdown([ItemList(items)]) if items else ''}")
    return "\n\n".join(blocks) + "\n" * ("content" in page)


def _escaped(text: str) -> str:
    """The reply is Markdown, in which a page's words must stay text. These begin no line."""
    return write_markdown([Paragraph([Span(f"x {tidy(text)}")])])[2:]
