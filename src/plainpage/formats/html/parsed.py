"""A page as a tree: parsed, rid of what is hidden or unwanted, normalised, and laid out."""

import re
from collections.abc import Collection
from copy import deepcopy

import turbohtml
from turbohtml import Element, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.layout import lay_out
from plainpage.formats.html.menus import Menus, take_out_menus
from plainpage.formats.html.metadata.head import Head
from plainpage.formats.html.metadata.jsonld import Graph, read_jsonld
from plainpage.formats.html.normalise import normalise, survey
from plainpage.formats.html.normalise.assemble import assemble, encode_queries
from plainpage.formats.html.normalise.hidden import find_hidden
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.places import find_names
from plainpage.formats.html.tree import BLOCK_TAGS, by_tag
from plainpage.model.document import Anchors
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.urls import parse_target, web_url

MAX_ELEMENTS = 1_200_000
# These take twice the memory of a paragraph or a cell.
_HEAVY = pattern(r"<(?:li|d[dt]|h[1-6]|blockquote|[uod]l|t[hr])[\s>]", re.I)


class Parsed:
    def __init__(
        self, html: str, url: str | None, encoding: str, options: Options, shown: Collection[int]
    ) -> None:
        """`encoding` is the one that the page was written in. `shown` is as for `Hidden.but`."""
        self.options, self.shown = options, shown
        self.root = root = parse(html)
        encode_queries(root, encoding)
        self.head = head = Head(root, url)
        self.tags = tags = head.tags
        self.jsonld, self.broken_jsonld = read_jsonld(tags["script"])
        self.graph = Graph(self.jsonld)
        self._links = _links(root, tags["iframe"], url or head.base, head.base)
        # Both selectors see the page as it was written, and neither can reveal what that hides.
        self.excluded = root.select(options.exclude) if options.exclude else []
        menus = take_out_menus(root, self.excluded) if options.main and not options.select else {}
        self.menus = Menus(tags["style"], menus)
        found = survey(root)
        self.hidden = find_hidden(found)
        if options.select or self.excluded:
            _apply_selectors(root, options.select, self.excluded)
            found, self.tags = survey(root), by_tag(root, ("script", "noscript"))
        self.classes, self._names = found.classes, find_names(root)
        normalise(found, self.hidden.but(shown))
        self.layout = lay_out(root, self._names)

    def add(self, html: str) -> Element:
        """Append more content. It is laid out by `lay_out_again`."""
        content = parse(html).select_one("body") or Element("body")
        content.tag = "div"
        self.root.append(content)
        self._links += content.select("a[href]")
        if self.options.exclude:
            content.remove(self.options.exclude)
        normalise(survey(content))
        return content

    def lay_out_again(self) -> None:
        self.classes, self.layout = ClassIndex(self.root), lay_out(self.root, self._names)

    def anchors(self) -> Anchors:
        links, texts = self._links, [link.text for link in self._links]
        # Markup for a browser without scripts, and the style sheets in a menu, are no words.
        for at, text in (
            enumerate(texts) if "<" in (words := "".join(texts)) or "{" in words else ()
        ):
            if "<" in text or "{" in text:
                texts[at] = deepcopy(links[at]).remove("noscript, script, style").text
        return Anchors(self.head.base, [link.attr("href") or "" for link in links], texts)


def parse(html: str) -> Element:
    if len(html) > MAX_ELEMENTS and _weight(html) > MAX_ELEMENTS:
        message = f"more than {MAX_ELEMENTS:,} elements, where an item, row or heading counts twice"
        raise Error(Code.RESPONSE_TOO_LARGE, f"The page has {message}.")
    root = turbohtml.parse(
        html.removeprefix("\ufeff"),
        positions=False,
        scripting=True,
        allow_declarative_shadow_roots=False,
    ).root
    assert root is not None  # the HTML parser always makes one
    assemble(root)
    return root


def _weight(html: str) -> int:
    count = html.count("<") - html.count("</")
    return count + sum(1 for _ in _HEAVY.finditer(html)) if 2 * count > MAX_ELEMENTS else count


def _links(
    root: Element, frames: list[Element], url: str | None, base: str | None
) -> list[Element]:
    """Frames of the page's own site are links too. Those of others are mostly advertisements."""
    sites = {e: site_of(web_url(base, e.attr("src"))) for e in frames if e.attr("srcdoc") is None}
    # With no words, a frame is never taken for a link to the next page.
    own = {
        frame: Element("a", {"href": frame.attr("src")})
        for frame, site in sites.items()
        if site and site == site_of(url)
    }
    if not own:
        return root.select("a[href]")
    return [own.get(e, e) for e in root.select("a[href], iframe") if e in own or e.tag == "a"]


def site_of(url: str | None) -> str | None:
    try:
        return parse_target(url or "").origin.partition("://")[2].removeprefix("www.")
    except Error:
        return None


def _apply_selectors(root: Element, select: str | None, excluded: list[Element]) -> None:
    if select and not root.matches(select):
        selected = root.select(select)
        if not selected:
            raise Error(Code.NO_MATCH, f"select: nothing on the page matches {select!r}.")
        root.prune(select)
        for element in selected:
            if element.tag not in BLOCK_TAGS and not element.closest("pre"):
                element.insert_after(Text(" "))
    for element in excluded:
        element.extract()
