"""Jina's options. Each is a header, or a field of a POST's body."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, AliasGenerator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from plainpage.model.headers import private_headers
from plainpage.model.options import MAX_CHARS, MIN_CHARS, Options
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target
from plainpage.model.warnings import Notice
from plainpage.server.http.dialects.jina.cookies import cookie_header
from plainpage.server.http.parameters import ReadingHeaders
from plainpage.server.http.unmet import (
    NO_MODEL,
    NO_PROXY,
    Unmet,
    ignored,
    listing,
    unmet,
    within_limits,
)

CHARS_A_TOKEN = 4
NAMES = {
    "select": "X-Target-Selector",
    "exclude": "X-Remove-Selector",
    "wait_for": "X-Wait-For-Selector",
    "render": "X-Engine",
    "timeout": "X-Timeout",
    "headers": "X-Set-Cookie",
}
_OFF: tuple[object, ...] = (False, "", "false", "0", [], {})
_ONE_STYLE = "Markdown is written in one style"
_NO_SCRIPTS = "callers cannot run scripts"
PATH_HEADERS = [f"X-{name.replace('_', '-').title()}" for name in ReadingHeaders.model_fields]
UNMET = {
    "X-With-Generated-Alt": Unmet(NO_MODEL, _OFF),
    "X-Instruction": Unmet(NO_MODEL),
    "X-Json-Schema": Unmet(NO_MODEL),
    "X-With-Images-Summary": Unmet("no list of images is made", _OFF),
    "X-Keep-Img-Data-Url": Unmet("images in data URLs are always left out", _OFF),
    "X-With-Iframe": Unmet("the content of frames is not read", _OFF),
    "X-With-Shadow-Dom": Unmet("shadow roots are read whenever the browser is used", _OFF),
    "X-Retain-Media": Unmet("video and audio are kept in one way"),
    "X-Proxy": Unmet(NO_PROXY, ("", "none")),
    "X-Proxy-Url": Unmet(NO_PROXY),
    "X-User-Agent": Unmet("this server always gives its own name"),
    "X-Referer": Unmet("the site is sent no Referer"),
    "X-Locale": Unmet("the site is sent no language"),
    "X-Respond-Timing": Unmet("the browser waits until the page has settled"),
    "X-Token-Budget": Unmet("a page costs one credit, whatever its length"),
    "X-Base": Unmet("links are resolved against the final URL", ("", "final")),
    "X-Preset": Unmet("each option has to be given by itself"),
    "X-Markdown-Chunking": Unmet("the content comes in one piece", _OFF),
    "X-No-Gfm": Unmet(_ONE_STYLE, _OFF),
    "X-Md-Heading-Style": Unmet(_ONE_STYLE, ("", "atx")),
    "X-Md-Hr": Unmet(_ONE_STYLE, ("", "---")),
    "X-Md-Bullet-List-Marker": Unmet(_ONE_STYLE, ("", "-")),
    "X-Md-Em-Delimiter": Unmet(_ONE_STYLE, ("", "*")),
    "X-Md-Strong-Delimiter": Unmet(_ONE_STYLE, ("", "**")),
    "X-Md-Link-Style": Unmet(_ONE_STYLE, ("", "inlined")),
    "X-Md-Link-Reference-Style": Unmet(_ONE_STYLE),
    "markdown": Unmet(_ONE_STYLE),
    "viewport": Unmet("the browser has one size"),
    "injectPageScript": Unmet(_NO_SCRIPTS),
    "injectFrameScript": Unmet(_NO_SCRIPTS),
    **dict.fromkeys(PATH_HEADERS, Unmet("it is a header of /md/, and not one of Jina's")),
    "X-Robots-Txt": Unmet("a single page is read without robots.txt", _OFF, is_refused=True),
}
_ENGINES = {"auto": None, "browser": "always", "curl": "never", "direct": "never"}
_IMAGES = {"all": True, "true": True, "none": False, "false": False}
_LINKS = _IMAGES | {"text": False}


def _spellings(name: str, *others: str) -> AliasChoices:
    return AliasChoices(f"x-{name.replace('_', '-')}", to_camel(name), *others)


def _also(name: str, *others: str, default: object = None, description: str) -> Any:
    return Field(default, validation_alias=_spellings(name, *others), description=description)


_lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Word = Annotated[str, _lower]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class JinaOptions(BaseModel):
    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=_spellings),
        extra="allow",
        json_schema_extra=listing(UNMET),
    )

    respond_with: Annotated[Literal["content", "markdown", "html", "text"], _lower] = _also(
        "respond_with",
        "x-return-format",
        default="content",
        description="`content` is the main content, `markdown` and `text` are the whole page, and"
        " `html` is the site's HTML. Others are refused. It may be spelt `X-Return-Format`.",
    )
    target_selector: str | list[str] | None = Field(
        None, description="Keep exactly the elements that this CSS picks."
    )
    remove_selector: str | list[str] | None = Field(
        None, description="Drop the elements that this CSS picks."
    )
    wait_for_selector: str | list[str] | None = Field(
        None,
        description="Wait in the browser for this CSS to match. It is warned about if the browser is off.",
    )
    retain_images: Word = Field(
        "all", description="`all` or `none`. Other values are warned about."
    )
    retain_links: Word = Field(
        "all",
        description="`all`, or `none` or `text` to keep only their words. Other values are warned about.",
    )
    with_links_summary: bool | Literal["all"] = Field(
        False, description="Add the page's links. In JSON, `all` gives them as a list of pairs."
    )
    no_cache: bool = Field(
        False, description="Download the page again, even if it is in the cache."
    )
    cache_tolerance: Seconds | None = Field(
        None, description="The greatest age of a cached page, in seconds."
    )
    timeout: Seconds | None = Field(
        None, description="Seconds for the download, within the operator's limit."
    )
    engine: Word = Field(
        "auto",
        description="`auto`, `browser`, or `curl` or `direct` for no browser. Other values are warned about.",
    )
    max_tokens: Annotated[int, Field(ge=1)] | None = _also(
        "max_tokens",
        "x-max-output-tokens",
        "maxOutputTokens",
        description=f"The most tokens of content, at {CHARS_A_TOKEN} characters each. The limit stays"
        f" between {MIN_CHARS} and {MAX_CHARS:,} characters.",
    )
    set_cookie: str | list[str] | None = _also(
        "set_cookie",
        "setCookies",
        description="Cookies for the site, if the operator allows them. The page is then not cached.",
    )
    do_not_track: bool | None = Field(
        None,
        validation_alias=AliasChoices("dnt", "doNotTrack"),
        description="Keep the page out of the cache.",
    )

    def request(self, url: str, settings: Settings) -> Request:
        warnings = unmet(self.model_extra, UNMET)

        def choice(name: str, value: str, meanings: Mapping[str, object]) -> object:
            if value not in meanings:
                warnings.append(ignored(name, f"only {', '.join(meanings)} are supported"))
            return meanings.get(value)

        most = self.max_tokens and max(MIN_CHARS, min(self.max_tokens * CHARS_A_TOKEN, MAX_CHARS))
        options = Options.checked(
            main=self.respond_with == "content",
            format=self.respond_with if self.respond_with in ("html", "text") else None,
            select=self.target_selector,
            exclude=self.remove_selector,
            wait_for=self.wait_for_selector,
            images=choice("X-Retain-Images", self.retain_images, _IMAGES),
            link_urls=choice("X-Retain-Links", self.retain_links, _LINKS),
            render=choice("X-Engine", self.engine, _ENGINES),
            max=most,
        )
        is_edited = options.select or options.exclude or not (options.images and options.link_urls)
        is_source = self.respond_with == "html" and not is_edited
        cookie = ""
        if self.set_cookie and url:
            given = [self.set_cookie] if isinstance(self.set_cookie, str) else self.set_cookie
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
            max_age=0 if self.no_cache else self.cache_tolerance,
            # Jina also promises not to cache a page that was read with cookies.
            may_store=not (self.do_not_track or self.set_cookie),
            warnings=tuple(warnings),
        )
        return within_limits(request, settings, NAMES)
