"""One request for a page: its URL, the caller's headers, how to fetch it, and how to read it."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, Self

from plainpage.model.document import DataKind, RowFormat
from plainpage.model.errors import Code, Error, Notice, codes_of, with_codes
from plainpage.model.options import Options
from plainpage.model.rules import Domains
from plainpage.model.urls import Target
from plainpage.model.version import VERSION

_MAX_HEADERS = 50
_MAX_CHARS = 16 * 1024
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,100}", re.A)  # RFC 9110, 5.1
_VALUE = re.compile(r"[\t -~]*")
# These say who we are, frame the request, or would make the reply something other than the page.
_RESERVED = re.compile(
    r"host|user-agent|content-length|transfer-encoding|connection|keep-alive|te|trailer|upgrade"
    r"|http2-settings|expect|proxy-.*|accept-encoding|range"
    r"|if-(?:match|none-match|modified-since|unmodified-since|range)",
    re.I,
)

_Data = Literal[DataKind, "csv", "images"]
"""The keys of `Result.data`."""
_Inner = Literal["doubtful", "trail", "controls", "passages", "frozen"]
"""Those that only our own code asks for. `controls` is a part of the trail."""
Extra = Literal["links", "html", "source", "omitted", _Inner, _Data]
"""A field of `Result` that is filled only on request."""
BeforeHop = Callable[[Target], Awaitable[None]]
"""Called for every hop of a download. It may wait, or refuse by raising."""

_DEFAULTS = Options()
_TYPED = ":typed"  # no header has this name
_LATER_FIELDS = ("allows_empty", "may_store", "may_download", "extraction", "server_url")


@dataclass(frozen=True, slots=True)
class PrivateHeaders:
    """Those that a caller supplies. They are secrets, and belong to one origin."""

    origin: str
    pairs: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def digest(self) -> str:
        """Stands for the headers in a cache key."""
        pairs = sorted((name.lower(), value) for name, value in self.pairs)
        return hashlib.sha256(json.dumps([self.origin, pairs]).encode()).hexdigest()

    def covers(self, url: str) -> bool:
        """Their origin, and its https twin if that origin is http on the default port."""
        has_port = re.search(r":\d+$", self.origin)
        secure = self.origin if has_port else self.origin.replace("http:", "https:", 1)
        return url.startswith((f"{self.origin}/", f"{secure}/"))

    def for_target(self, target: Target) -> dict[str, str]:
        return dict(self.pairs) if self.covers(target.url) else {}


def private_headers(given: object, origin: str) -> PrivateHeaders | None:
    """Check a caller's mapping of names to values. No error shows a value."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise _invalid(f"expected a mapping of names to values, not {type(given).__name__}")
    if len(given) > _MAX_HEADERS:
        raise _invalid(f"there are more than {_MAX_HEADERS}")
    pairs: dict[str, tuple[str, str]] = {}
    chars = 0
    for position, (name, value) in enumerate(given.items(), 1):
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            # A malformed name is often a whole "Name: value" line, so it is not shown.
            raise _invalid(f"name number {position} is not a header name, such as X-Api-Key")
        if _RESERVED.fullmatch(name):
            raise _invalid(f"{name} cannot be set")
        if name.lower() in pairs:
            raise _invalid(f"{name} is given twice")
        if not isinstance(value, str):
            raise _invalid(f"the value of {name} must be text, not {type(value).__name__}")
        chars += len(name) + len(value)
        if chars > _MAX_CHARS:
            raise _invalid(f"{name} takes them past the limit of {_MAX_CHARS:,} characters")
        if not _VALUE.fullmatch(value):
            raise _invalid(f"the value of {name} has a line break, control or non-ASCII character")
        pairs[name.lower()] = name, value.strip()
    return PrivateHeaders(origin, tuple(pairs.values())) if pairs else None


def _invalid(problem: str) -> Error:
    return Error(Code.INVALID_PARAM, f"headers: {problem}.", option="headers")


async def at_once(hop: Target) -> None:
    """The `BeforeHop` of a caller who keeps no pace."""


@dataclass(frozen=True, slots=True)
class Request:
    """Nothing here can widen the guard or raise one of the operator's limits for a caller."""

    url: str = ""
    """Empty in the request that a search or a batch makes of each of its pages."""
    options: Options = _DEFAULTS
    content: Literal["page", "none", "source", "jsonld"] | RowFormat = "page"
    extras: tuple[Extra, ...] = ()
    omit_content: bool = False
    """The content is read, but only the extras are wanted."""
    allows_empty: bool = False
    """A `select` that matches nothing gives no content and a warning, in place of an error."""
    chunk_size: int | None = None
    """With it, the result has chunks."""
    fragment: str = ""
    """If the page does not fit `max`, it starts at what this points to."""

    headers: PrivateHeaders | None = None
    """Their origin is empty until `at` names it."""
    timeout: float | None = None
    max_redirects: int | None = None
    block_patterns: tuple[str, ...] = ()
    max_bytes: int | None = None
    """Only for sitemaps, which may be larger than pages."""
    ocr_languages: str | None = None
    """The operator's setting."""

    owner: int = 0
    """The key whose cache and cursors it may use."""
    domains: Domains | None = None
    """The only sites that this key may read."""
    max_age: float | None = None
    """In seconds; 0 bypasses the cache."""
    may_store: bool = True
    """False keeps the page out of the cache, and gives it no cursor."""
    may_download: bool = True
    """False answers from the cache or fails."""
    is_background: bool = False
    """It waits for whatever is busy, as a job's page does, and is never refused for load."""
    is_check: bool = False
    """A crawl reads it only to compare versions or to check a sign-in. It is not kept or billed."""
    warnings: tuple[Notice, ...] = ()
    """About the request itself. Each of its results repeats them."""
    quote: str = ""
    """To check against the page. The result then has its verdict."""
    extraction: str = ""
    """What to extract from the page, as JSON. It is in no cache key."""
    server_url: str = ""
    """With it, a server gives links to screenshots in place of the images."""

    def at(self, target: Target) -> Self:
        """The same request for `target`. The first URL that it is aimed at gets its headers."""
        headers = self.headers
        if headers and not headers.origin:
            headers = replace(headers, origin=target.origin)
        elif target.url == self.url:
            return self
        return replace(self, url=target.url, headers=headers)

    def for_file(self, target: Target, max_bytes: int | None) -> Self:
        """The same caller's request for a site's robots.txt or sitemap."""
        options = Options(render="never")
        return replace(
            self,
            url=target.url,
            options=options,
            max_bytes=max_bytes,
            block_patterns=(),
            timeout=None,
        )

    def with_options(self, **changes: Any) -> Self:
        return replace(self, options=replace(self.options, **changes))

    @property
    def download_key(self) -> str:
        """Equal for requests that may share a download."""
        private = f" {self.headers.digest}" if self.headers else ""
        steps = self.options.step_option and self.options.steps
        asker = f"{VERSION} {self.owner}{self.domains_key}"
        return _digest(f"{asker} {self.url}{private}{steps!a}{self.block_patterns!a}")

    @property
    def domains_key(self) -> str:
        """What was read under other domains may have come by way of a site that is now refused."""
        return "" if self.domains is None else f":{self.domains.digest}"

    @property
    def result_key(self) -> str:
        """Equal for requests that make the same result of one download."""
        reading = self.content, self.extras, self.omit_content
        shaping = self.allows_empty, self.chunk_size, self.fragment, self.quote
        return _digest(f"{_spelling(self.options)} {reading} {shaping!a}")

    def cursor_name(self, version: str) -> str:
        """A cursor of a page's source must not go on where its content was asked for."""
        return version if self.content in ("page", "none") else f"{version}-{self.content}"

    @property
    def whole_key(self) -> str:
        """Equal for requests that pick their parts from the same content."""
        return _digest(f"{_spelling(self.options.for_whole())} {self.content} {self.allows_empty}")

    def stored(self) -> dict[str, Any]:
        """As a job keeps it, without its secrets. Later releases must read this: only add to it."""
        wanted = {name: getattr(self, name) for name in ("content", "extras", "omit_content")}
        return {
            "wanted": {"options": self.options.stored(), **wanted},
            **{name: getattr(self, name) for name in ("max_age", "timeout", "warnings")},
            **{name: getattr(self, name) for name in _LATER_FIELDS},
            "warning_codes": codes_of(self.warnings),
        }

    def secrets(self) -> str:
        """What a job keeps only while it runs: the headers, and what the actions type."""
        kept: dict[str, Any] = dict(self.headers.pairs) if self.headers else {}
        if any(typed := [action.text for action in self.options.actions]):
            kept[_TYPED] = typed
        return json.dumps(kept) if kept else ""

    @classmethod
    def restore(cls, stored: dict[str, Any], owner: int, secrets: str | None) -> Self:
        wanted, headers = stored["wanted"], json.loads(secrets or "{}")
        return cls(
            options=Options.restore(wanted["options"], headers.pop(_TYPED, ())),
            content=wanted["content"],
            extras=tuple(wanted["extras"]),
            omit_content=wanted["omit_content"],
            headers=private_headers(headers, ""),
            timeout=stored.get("timeout"),
            owner=owner,
            max_age=stored["max_age"],
            warnings=tuple(with_codes(stored.get("warnings", ()), stored.get("warning_codes"))),
            **{name: stored[name] for name in _LATER_FIELDS if name in stored},
        )


@lru_cache(maxsize=256)
def _spelling(options: Options) -> str:
    """How a page was downloaded is checked on the result itself."""
    return f"{VERSION} {replace(options, render=None)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
