"""Point a page's links at the files of the pages that they lead to."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from markdown_it import MarkdownIt

from plainpage.engine.crawl.scope import identity, key_of
from plainpage.model.errors import Error
from plainpage.model.urls import absolute, route_of

# Finding the code blocks needs only the first, quick stage of parsing.
_BLOCKS = MarkdownIt("commonmark", {"maxNesting": 60}).disable(["inline", "reference"])
_TARGET = r"<[^<>\n]*+>|(?:[^\s()\\]|\\.|\([^\s()]*+\))++"
_INLINE = re.compile(
    rf"""
      \\. | (?P<ticks>`++)(?s:.*?)(?<!`)(?P=ticks)(?!`) | `++           # an escape; code
    | !\[(?:[^\[\]\\]|\\.)*+\]\(                                        # an image
    | (?:\]\(|^\ {{0,3}}\[(?!\^)[^\[\]\n]++\]:\ *+)(?P<target>{_TARGET})  # a link; a definition
    | <(?P<autolink>https?://[^\s<>\[\]\\]++)>
    """,
    re.X | re.M,
)
_FOOTNOTE = re.compile(r"^\[\^[^\[\]\s]++\]: *", re.M)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")


class LocalLinks:
    def __init__(self, paths_by_url: Mapping[str, str]) -> None:
        self._paths = {identity(key_of(url)): path for url, path in paths_by_url.items()}
        self._file_of = lru_cache(10_000)(self._look_up)

    def _look_up(self, url: str) -> str | None:
        with suppress(Error):
            return self._paths.get(identity(key_of(url)))
        return None

    def apply(self, markdown: str, url: str, path: str) -> str:
        """`markdown` is the page at `url`, and its file is at `path`."""

        def local(target: str) -> str | None:
            address, mark, fragment = target.removeprefix("<").removesuffix(">").partition("#")
            if route := route_of(mark + fragment):
                address, mark, fragment = address + route, "", ""
            page = address and absolute(url, _ESCAPE.sub(r"\1", address))
            if not (file := page and self._file_of(page)):
                return None
            relative = posixpath.relpath(f"/{file}", posixpath.dirname(f"/{path}"))
            return relative + mark + fragment.replace(" ", "%20")

        def rewrite(found: re.Match[str]) -> str:
            if found["target"] and (link := local(found["target"])):
                return found[0].removesuffix(found["target"]) + link
            if found["autolink"] and (link := local(found["autolink"])):
                return f"[{found['autolink']}](<{link}>)"
            return found[0]

        lines = markdown.split("\n")
        # A footnote's later paragraphs are indented as a list item's are, and are not code.
        for token in _BLOCKS.parse(_FOOTNOTE.sub("-   ", markdown)):
            if token.type == "inline" and token.map:
                start, end = token.map
                lines[start:end] = _INLINE.sub(rewrite, "\n".join(lines[start:end])).split("\n")
        return "\n".join(lines)
