"""HTML and XML without a parser: what they look like, and a tolerant stream of tags and text."""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5
from typing import NamedTuple

_VOID = "area base br col embed hr img input link meta param source track wbr"
_PAIRED = """a abbr acronym address article aside audio b bdi bdo big blockquote body button canvas
    caption center cite code colgroup data dd del details dfn dialog dir div dl dt em fieldset
    figcaption figure font footer form frame frameset h1 h2 h3 h4 h5 h6 head header hgroup html i
    iframe ins kbd label legend li main map mark marquee math menu meter nav nobr noscript object
    ol optgroup option output p picture pre progress q rp rt ruby s samp script search section
    select slot small span strike strong style sub summary sup svg table tbody td template textarea
    tfoot th thead time title tr tt u ul var video xmp"""
VOID_TAGS = frozenset(_VOID.split())
HTML_TAGS = VOID_TAGS.union(_PAIRED.split()) - {"param"}  # which is commoner in XML
FEED_ROOTS = ("rss", "feed", "rdf")
# The first element, after any declarations and comments.
_ROOT = re.compile(
    r"(?:[\s\0]|<\?[^>]*>|<!--.*?-->|<!doctype\s+([^\s>\[]*+)[^>\[]*+(?:\[.*?\]\s*)?>)*+"
    r"(?:<(?:[\w.-]+:)?([a-z_][\w.-]*+)(?![^\s/>]))?",
    re.I | re.S,
)
# `<b>` alone may be a placeholder or a type's parameter. These forms are only ever markup.
_SURE_TAG = re.compile(
    r"</([a-z]\w*)\s*>|<([a-z]\w*)\s+[\w-]+=|<(br|hr|p|li|div|h[1-6]|html|body)\s*/?>", re.I
)

_MAX_HELD_CHARS = 32 * 1024
_CDATA_END = "]]>"
_MARKUP = r"""<(?:(!--|!\[CDATA\[)|(/?)(%s)([\s/](?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?>)"""
_ATTRIBUTE = re.compile(r"""\s([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ENTITY = re.compile(r"&(?:#[0-9]{1,8}|#x[0-9a-fA-F]{1,8}|(\w++));")


def root_name(head: str) -> str:
    """The first element's name without its prefix, or "html" if the doctype says so."""
    found = _ROOT.match(head)
    assert found  # every part of the pattern is optional
    return "html" if (found[1] or "").lower() == "html" else (found[2] or "").lower()


def is_html_document(head: str) -> bool:
    return root_name(head) in ("html", "head", "body")


def html_tags(text: str) -> Iterator[tuple[int, str]]:
    """The places and names of the tags that can only be HTML."""
    for found in _SURE_TAG.finditer(text):
        if (name := (found[1] or found[2] or found[3]).lower()) in HTML_TAGS:
            yield found.start(), name


class Tag(NamedTuple):
    name: str
    """With its prefix. That of a declaration begins with "!" or "?"."""
    is_end: bool
    rest: str = ""

    @property
    def attributes(self) -> dict[str, str]:
        return {name: _unescaped("".join(value)) for name, *value in _ATTRIBUTE.findall(self.rest)}


class XmlReader:
    """An XML parser stops at the first bare "&". This never fails: what is no tag is text.

    It has no means to load a DTD, or to expand an entity that the document defines.
    """

    def __init__(self, names: str = r"[!?]?[^\W\d][\w:.-]*+") -> None:
        """A tag whose name does not match `names` counts as text, which is much quicker."""
        self._markup = re.compile(_MARKUP % names, re.I)
        self._held = ""

    def feed(self, piece: str) -> Iterator[Tag | str]:
        """What the piece completes. An empty element gives a start and an end."""
        text, at = self._held + piece, 0
        while found := self._markup.search(text, at):
            if found.start() > at:
                yield _unescaped(text[at : found.start()])
            at, (opening, slash, name, rest) = found.end(), found.groups("")
            if not opening:
                yield Tag(name, bool(slash), rest)
                if rest.endswith("/"):
                    yield Tag(name, True)
                continue
            closing = "-->" if opening == "!--" else _CDATA_END
            end = text.find(closing, at)
            stop = end if end >= 0 else max(at, len(text) - len(closing))
            yield text[at:stop] if closing == _CDATA_END else ""
            if end < 0:  # the next piece opens it again
                self._held = found[0] + text[stop:]
                return
            at = end + len(closing)
        # The last characters may be the start of a tag or of an entity.
        self._held = text[max(at, len(text) - _MAX_HELD_CHARS) :]
        if loose := text[at:-_MAX_HELD_CHARS]:
            yield _unescaped(loose)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    """HTML's entities count too, but only whole ones: `?a=1&copy=2` stays as it is."""
    return html5.get(f"{entity[1]};", entity[0]) if entity[1] else unescape(entity[0])
