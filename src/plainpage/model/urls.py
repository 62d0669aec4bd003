"""URLs, parsed the way a browser parses them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

import ada_url

from plainpage.model.errors import Code, Error, Notice

Address = IPv4Address | IPv6Address

MAX_URL_BYTES = 8192
# A page may have us repeat an ordinary URL freely, but longer ones only up to this total.
ORDINARY_URL_CHARS = 256
SPARE_URL_CHARS = 2_000_000
WEB_SCHEMES = ("https://", "http://")
LINK_SCHEMES = (*WEB_SCHEMES, "mailto:", "tel:", "ftp://")
_DEFAULT_PORTS = {"http:": 80, "https:": 443}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Most links are spelt as the parser would spell them, and matching this is ten times quicker.
_NORMAL_PATH = r"(?:/(?![./])[\w.,+=@~-]*)+(?:\?[\w.,+=&%:/-]+)?(?:#[\w.-]+)?"
_ALREADY_NORMAL = re.compile(
    rf"(https://(?![^/]*xn--)(?:[a-z0-9-]+\.)+[a-z]+)?{_NORMAL_PATH}", re.A
)
_RELATIVE = re.compile(r"[^:\s]*(?:[/?#]\S*)?")
_TRACKING = re.compile(
    r"(?:utm_\w*|(?:fb|g|d|ms|y|tt|tw)cl(?:k?id)|[gw]braid|gad_source|srsltid|igshid|_ga|_gl"
    r"|mc_[ce]id|mkt_tok|_?_hs\w+|(?:pk|mtm)_campaign|ref_src|p[df]_rd_\w+|_trk\w+"
    r"|pr_(?:prod_strat|rec_id|rec_pid|ref_pid|seq)|phpsessid|jsessionid|sid(?==[0-9a-f]{32}$))(?:=|$)",
    re.I,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/;]*", re.I)
_QUOTED = re.compile(r"""\A["'`<“‘„«](.*)["'`>”’“»]\Z""")  # as it was copied from code or a chat
# An app's script reads "#/fees" or "#!fees" as a page's address. "#/" alone is its home page.
_ROUTE = re.compile(r"(?:!?/|!(?!/))[^#]+")
_SENDABLE = re.compile(r"[!-~]+")
# "host:8080/x" looks like a scheme, so a colon before a port does not count as one.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)

BASE_TOO_LONG = Notice(
    "LINKS_NOT_RESOLVED",
    "The document's base URL is too long, so relative links and images are not resolved.",
)


@dataclass(frozen=True, slots=True)
class Target:
    """A web URL, parsed once. Policy, connection, cache and log all use this value."""

    url: str
    """Normalised, and without its fragment unless that is a route."""
    host: str
    """Lower-case ASCII, without brackets or a trailing dot; an address in its usual spelling."""
    port: int
    origin: str
    path: str
    """With the query and the route."""

    @property
    def has_route(self) -> bool:
        return "#" in self.path

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_target(text: str) -> Target:
    """Parse a caller's URL. A bare host gains `https://`."""
    if not isinstance(text, str):
        raise Error(Code.INVALID_URL, f"The URL must be text, not {type(text).__name__}.")
    return _parse_target(_QUOTED.sub(r"\1", text.strip()))


@lru_cache(64)  # each layer of one request asks again
def _parse_target(text: str) -> Target:
    if not text:
        raise Error(Code.INVALID_URL, "The URL is empty.")
    if _CONTROL.search(text):
        raise Error(Code.INVALID_URL, "The URL contains a control character.")
    if len(text.encode()) > MAX_URL_BYTES:
        raise Error(Code.INVALID_URL, f"The URL is longer than {MAX_URL_BYTES:,} bytes.")
    if text.startswith(("/", ".")) and not text.startswith("//"):
        raise Error(Code.INVALID_URL, "The URL is malformed: it is a path without a host.")
    try:
        url = ada_url.URL(text if _SCHEME.match(text) else f"https://{text}")
    except ValueError:
        raise Error(Code.INVALID_URL, "The URL is malformed: check its host and port.") from None
    if url.protocol not in _DEFAULT_PORTS:
        raise Error(Code.INVALID_URL, f"Only http and https URLs are read, not {url.protocol[:20]}")
    if url.username or url.password:
        raise Error(Code.INVALID_URL, "The URL contains a user name or password.")
    host = url.hostname.strip("[]").rstrip(".")
    if not host:
        raise Error(Code.INVALID_URL, "The URL is malformed: it has no host.")
    href = url.href.partition("#")[0]
    # Browsers encode a few characters of a query, but a caller's own spelling may be signed.
    if (query := text.partition("#")[0].partition("?")[2]) and _SENDABLE.fullmatch(query):
        href = f"{href.partition('?')[0]}?{query}"
    href += route_of(url.href)
    port = int(url.port) if url.port else _DEFAULT_PORTS[url.protocol]
    return Target(href, host, port, url.origin, href[len(url.origin) :])


def route_of(url: str) -> str:
    """Its fragment, with the "#", if that names a page of an app and not a place within a page."""
    route = _ROUTE.match(url.partition("#")[2].partition(":~:")[0])
    return f"#{route[0]}" if route else ""


def without_anchor(url: str) -> str:
    return url.partition("#")[0] + route_of(url) if "#" in url else url


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = literal_address(host.strip("[]"))
    return address.is_loopback if address else host.lower() == "localhost"


def absolute(base: str | None, reference: str) -> str | None:
    """Resolve `reference`; None if it is malformed, or relative with no base."""
    if normal := _ALREADY_NORMAL.fullmatch(reference):
        if normal[1]:
            return reference
        if base and (site := _site_of(base)):
            return site + reference
    return _resolve(base, reference)


@lru_cache(16)
def _site_of(base: str) -> str:
    return (_resolve(base, "/") or "").removesuffix("/")


def _resolve(base: str | None, reference: str) -> str | None:
    try:
        return ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None


def web_url(base: str | None, reference: str | None) -> str | None:
    """The absolute http(s) URL that `reference` names, if it names one."""
    url = absolute(base, reference) if reference and not reference.isspace() else None
    return url if url and url.startswith(WEB_SCHEMES) else None


def written_url(base: str | None, reference: str, schemes: tuple[str, ...]) -> str | None:
    """The URL to write for a document's link or image, if it has one of the `schemes`."""
    if not reference or len(reference) > MAX_URL_BYTES:
        return None
    if url := absolute(base, reference):
        return url if url.startswith(schemes) else None
    # With no base to resolve against, a relative address stays as it is.
    reference = reference.replace(" ", "%20")
    return reference if not base and _RELATIVE.fullmatch(reference) else None


def untracked(url: str) -> str:
    """Without the parameters that only say who follows it: campaigns, clicks and sessions."""
    address, mark, fragment = url.partition("#")
    path, asks, query = address.partition("?")
    if kept := [part for part in query.split("&") if not _TRACKING.match(part)]:
        query = asks + "&".join(kept)
    return _SESSION_IN_PATH.sub("", path) + (query if kept else "") + mark + fragment


def within_domain(host: str, domain: str) -> bool:
    return host == domain or host.endswith(f".{domain}")


def is_affordable(url: str | None, uses: int) -> bool:
    """Each link that is resolved with a URL repeats it, so a long one multiplies the document."""
    return not url or len(url) <= ORDINARY_URL_CHARS or len(url) * uses <= SPARE_URL_CHARS
