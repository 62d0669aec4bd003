"""Jina's options. Each is a header, or a field of a POST's body."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from plainpage.model.headers import private_headers
from plainpage.model.options import MAX_CHARS, MIN_CHARS
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.urls import parse_target, within_domain
from plainpage.model.warnings import Notice
from plainpage.server.http.fields import about, spelt
from plainpage.server.http.parameters import Foreign, ReadingHeaders
from plainpage.server.http.unmet import NO_MODEL, NO_PROXY, Unmet, ignored, within_limits

# The comma in an Expires date is followed by no name and equals sign.
_NEXT_COOKIE = re.compile(r",\s*(?=[^\s;,=]{1,256}=)")
_ATTRIBUTES = {"domain", "path", "expires", "max-age", "samesite", "priority"}
CHARS_A_TOKEN = 4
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


def _word(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _number(value: Any) -> Any:
    return value.removesuffix("s") if isinstance(value, str) else value


Word = Annotated[str, BeforeValidator(_word)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_number)]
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


class JinaOptions(Foreign):
    model_config = ConfigDict(alias_generator=ReadingHeaders.model_config["alias_generator"])
    UNMET = UNMET
    SYNONYMS: ClassVar = {
        "x-return-format": "x-respond-with",
        "x-max-output-tokens": "x-max-tokens",
        "setCookies": "x-set-cookie",
        "doNotTrack": "dnt",
    }

    respond_with: Annotated[
        Literal["content", "markdown", "html", "text"], BeforeValidator(_word)
    ] = about(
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
    cache_tolerance: Seconds | None = about("The greatest age of a cached page, in seconds.", None)
    timeout: Seconds | None = about("Seconds for the download, within the operator's limit.", None)
    max_tokens: Annotated[int, Field(ge=1)] | None = about(
        f"The most tokens, at {CHARS_A_TOKEN} characters each, from {MIN_CHARS} to {MAX_CHARS:,} characters.",
        None,
    )
    headers: Texts = about(
        "Cookies for the site. The page is not cached.", None, alias="x-set-cookie"
    )
    do_not_track: bool = about("Keep the page out of the cache.", False, alias="dnt")

    def request(self, url: str, settings: Settings) -> Request:
        warnings, chosen = self.ignored(), {}
        for name, meanings in _CHOICES.items():
            chosen[name] = meanings.get(value := getattr(self, name))
            if value not in meanings:
                warnings.append(ignored(NAMES[name], f"only {', '.join(meanings)} are supported"))
        most = self.max_tokens and max(MIN_CHARS, min(self.max_tokens * CHARS_A_TOKEN, MAX_CHARS))
        options = self.options(
            main=self.respond_with == "content",
            format=self.respond_with if self.respond_with in ("html", "text") else None,
            max=most,
            **chosen,
        )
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
        return within_limits(request, settings, NAMES)


NAMES = {ours: theirs.title() for ours, theirs in JinaOptions.names().items()}
