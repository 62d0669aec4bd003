"""XML as sitemaps and feeds really write it, as a stream of tags and text.

An XML parser stops at the first bare "&". This reader never fails: what is no tag is text. It has
no means to load a DTD, or to expand an entity that the document defines.
"""

import re
from collections.abc import Iterator
from html import unescape
from html.entities import html5
from typing import NamedTuple

_MAX_HELD_CHARS = 32 * 1024
_CDATA_END = "]]>"
_MARKUP = r"""<(?:(!--|!\[CDATA\[)|(/?)(%s)([\s/](?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?>)"""
_ATTRIBUTE = re.compile(r"""\s([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ENTITY = re.compile(r"&(?:#[0-9]{1,8}|#x[0-9a-fA-F]{1,8}|(\w++));")


class Tag(NamedTuple):
    name: str
    """With its prefix. That of a declaration begins with "!" or "?"."""
    is_end: bool
    rest: str = ""

    @property
    def attributes(self) -> dict[str, str]:
        return {name: _unescaped("".join(value)) for name, *value in _ATTRIBUTE.findall(self.rest)}


class XmlReader:
    def __init__(self, names: str = r"[!?]?[^\W\d][\w:.-]*+") -> None:
        """A tag whose name does not match `names` counts as text, which is much quicker."""
        self._markup = re.compile(_MARKUP % names, re.I)
        self._held = ""
        self._awaited = ""  # the end of the comment or CDATA section that is open

    def feed(self, piece: str) -> Iterator[Tag | str]:
        """What the piece completes. An empty element gives a start and an end."""
        text, at = self._held + piece, 0
        while True:
            if self._awaited:
                end = text.find(self._awaited, at)
                stop = end if end >= 0 else max(at, len(text) - len(self._awaited))
                yield text[at:stop] if self._awaited == _CDATA_END else ""
                if end < 0:
                    self._held = text[stop:]
                    return
                at, self._awaited = end + len(self._awaited), ""
            found = self._markup.search(text, at)
            # Without a match, the last characters may be the start of a tag or of an entity.
            stop = found.start() if found else max(at, len(text) - _MAX_HELD_CHARS)
            if stop > at:
                yield _unescaped(text[at:stop])
            if not found:
                self._held = text[stop:]
                return
            at = found.end()
            opening, slash, name, rest = found.groups("")
            if opening:
                self._awaited = "-->" if opening == "!--" else _CDATA_END
                continue
            yield Tag(name, bool(slash), rest)
            if rest.endswith("/"):
                yield Tag(name, True)


def _unescaped(text: str) -> str:
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(entity: re.Match[str]) -> str:
    """HTML's entities count too, but only whole ones: `?a=1&copy=2` stays as it is."""
    return html5.get(f"{entity[1]};", entity[0]) if entity[1] else unescape(entity[0])
