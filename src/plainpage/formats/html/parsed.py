"""A page as a tree: parsed as a browser would show it, rid of what is unwanted, and laid out."""

import re
from collections import defaultdict
from collections.abc import Collection
from copy import deepcopy
from urllib.parse import quote

import turbohtml
from turbohtml import Comment, Element, Node, Text

from plainpage.formats.html.declared import Graph, Head, read_jsonld
from plainpage.formats.html.layout import lay_out
from plainpage.formats.html.normalise import normalise, survey
from plainpage.formats.html.normalise.embeds import is_machinery
from plainpage.formats.html.normalise.hidden import find_hidden
from plainpage.formats.html.tree import BLOCK_TAGS, MENU, ClassIndex, by_tag, replace
from plainpage.model.document import Anchors
from plainpage.model.errors import Code, Error
from plainpage.model.lazy import pattern
from plainpage.model.options import Options
from plainpage.model.urls import parse_target, web_url

MAX_ELEMENTS = 1_200_000
# These take twice the memory of a paragraph or a cell.
_HEAVY = pattern(r"<(?:li|d[dt]|h[1-6]|blockquote|[uod]l|t[hr])[\s>]", re.I)
_MAX_FRAMED_TAGS = 100_000
_STREAMED_ID = pattern(r"(.*)S:([0-9a-f]+)")
_BOUNDARY_STARTS = ("$", "$?", "$!", "$~")
_NAMED = "[id]:not(script, link, style, input, svg *), a[name]"
_HOLDERS = "h1, h2, h3, h4, h5, h6, dt, pre"
_MAX_NAME_CHARS = 500
_MIN_MENU_LINKS = 13
_WORDS_AN_ENTRY = 8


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
        self._links = self._find_links(site_of(url or head.base) if tags["iframe"] else None)
        # Both selectors see the page as it was written, and neither can reveal what that hides.
        self.excluded = root.select(options.exclude) if options.exclude else []
        is_chosen = options.main and not options.select
        self.menus = _take_out_menus(root, set(self.excluded)) if is_chosen else {}
        found = survey(root)
        self.hidden = find_hidden(found)
        if options.select or self.excluded:
            _apply_selectors(root, options.select, self.excluded)
            found, self.tags = survey(root), by_tag(root, ("script", "noscript"))
        self.classes, self._names = found.classes, _find_names(root)
        normalise(found, self.hidden.but(shown))
        self.layout = lay_out(root, self._names)

    def _find_links(self, site: str | None) -> list[Element]:
        """Frames of the page's own site are links too. Those of others are mostly advertisements."""
        frames = [e for e in self.tags["iframe"] if site and e.attr("srcdoc") is None]
        own = [e for e in frames if site_of(web_url(self.head.base, e.attr("src"))) == site]
        # With no words, a frame is never taken for a link to the next page.
        links = {frame: Element("a", {"href": frame.attr("src")}) for frame in own}
        found = self.root.select("a[href], iframe" if own else "a[href]")
        return [links.get(e, e) for e in found if e in links or e.tag == "a"] if own else found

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
        for at in [at for at, text in enumerate(texts) if "<" in text or "{" in text]:
            texts[at] = deepcopy(links[at]).remove("noscript, script, style").text
        return Anchors(self.head.base, [link.attr("href") or "" for link in links], texts)


def parse(html: str) -> Element:
    """With frames, shadow roots and streamed content where a browser would show them."""
    if _is_too_large(html):
        message = f"more than {MAX_ELEMENTS:,} elements, where an item, row or heading counts twice"
        raise Error(Code.RESPONSE_TOO_LARGE, f"The page has {message}.")
    html = html.removeprefix("\ufeff")
    root = turbohtml.parse(
        html, positions=False, scripting=True, allow_declarative_shadow_roots=False
    ).root
    assert root is not None  # the HTML parser always makes one
    tags = by_tag(root, ("template", "iframe", "frameset"))
    _open_frames(root, tags)
    # Innermost first, so that a slot is filled by its own host.
    for template in reversed(tags["template"]):
        is_shadow = template.attr("shadowrootmode") or template.attr("shadowroot")
        if is_shadow and isinstance(host := template.parent, Element):
            _flatten_shadow_root(host, template.extract())
    if places := {name: template for template in tags["template"] if (name := template.attr("id"))}:
        _place_streamed_content(root, places)
    for template in tags["template"]:
        template.extract()
    return root


def _is_too_large(html: str) -> bool:
    """Counting is slow. An element counts at most twice, and for at most half of its characters."""
    if len(html) <= 2 * MAX_ELEMENTS or 2 * (tags := html.count("<")) <= MAX_ELEMENTS:
        return False
    count = tags - html.count("</")
    return count > MAX_ELEMENTS or count + sum(1 for _ in _HEAVY.finditer(html)) > MAX_ELEMENTS


def _open_frames(root: Element, tags: dict[str, list[Element]]) -> None:
    # A frameset stands in place of the body, and its frames are all that the page has.
    for frameset in [e for e in tags["frameset"] if e.parent == root][:1]:
        frameset.replace_with(body := Element("body"))
        for frame in frameset.select("frame[src]"):
            title = frame.attr("title") or frame.attr("name") or ""
            body.append(Element("iframe", {"src": frame.attr("src"), "title": title}))
    framed = {frame: html for frame in tags["iframe"] if (html := frame.attr("srcdoc"))}
    if sum([html.count("<") for html in framed.values()]) < _MAX_FRAMED_TAGS:
        for frame, html in framed.items():
            # One that has a `src` too shows only a poster, such as a film's, until it is clicked.
            if "//" not in (frame.attr("src") or "") and not is_machinery(frame, ""):
                frame.tag = "div"
                frame.set_inner_html(html)
                frame.remove("script, title, meta, base, link, template, noscript")


def _flatten_shadow_root(host: Element, template: Element) -> None:
    slotted: dict[str, list[Node]] = defaultdict(list)
    for child in list(host):
        name = child.attr("slot") if isinstance(child, Element) else None
        slotted[name or ""].append(child.extract())
    for slot in template.select("slot"):
        if assigned := slotted.pop(slot.attr("name") or "", None):
            slot.clear()
            slot.extend(assigned)
        slot.tag = "span"
    host.extend([node for content in template for node in content])


def _place_streamed_content(root: Element, templates: dict[str, Element]) -> None:
    """React sends late content as a hidden "S:n", to replace placeholder "P:n" or fallback "B:n"."""
    for segment in root.select('[id*="S:"]'):
        if streamed := _STREAMED_ID.fullmatch(segment.attr("id") or ""):
            place = templates.pop(streamed.expand(r"\1P:\2"), None)
            if place is None and (place := templates.pop(streamed.expand(r"\1B:\2"), None)):
                _remove_fallback(place)
            if place is None or segment in place.ancestors:
                segment.attrs.pop("hidden", None)
            else:
                replace(place, *segment.extract())


def _remove_fallback(place: Element) -> None:
    fallback, depth = [], 0
    for node in place.next_siblings:
        if isinstance(node, Comment):
            depth += (node.data in _BOUNDARY_STARTS) - (node.data == "/$")
        if depth < 0:
            break
        fallback.append(node)
    # Without its end mark, there is no telling the fallback from what follows it.
    for node in fallback if depth < 0 else ():
        node.extract()


def encode_queries(root: Element, encoding: str) -> None:
    """A browser writes a link's query in the page's encoding, and the rest of it in UTF-8."""
    for link in () if encoding.lower().startswith("utf") else root.select('a[href*="?"]'):
        if parts := re.fullmatch(r"([^?#]*\?)([^#]*)(.*)", link.attr("href") or "", re.S):
            query = re.sub(
                r"[^\0-~]+", lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), parts[2]
            )
            link.attrs["href"] = parts[1] + query + parts[3]


def site_of(url: str | None) -> str | None:
    try:
        return parse_target(url or "").origin.partition("://")[2].removeprefix("www.")
    except Error:
        return None


def _take_out_menus(root: Element, excluded: set[Element]) -> dict[Element, Element]:
    """Each large menu, by the mark that it has left in its place.

    They are a quarter of the average page's elements, and never its content. So they are set aside
    before normalising, and read only when somebody asks what was left out.
    """
    taken: dict[Element, Element] = {}
    has_text = root.select_one("p:not(nav p, header p, footer p)")
    for menu in list(root.iter_elements(("nav", "header", "footer"))) if has_text else ():
        if (
            menu not in excluded
            and menu.closest("main, article, [role=main], html") == root
            and len(menu.select("a")) >= _MIN_MENU_LINKS
            and menu.select_one("h1, main, article, pre, table") is None
            and (menu.tag == "nav" or _is_all_entries(menu))
        ):
            menu.replace_with(mark := Element(MENU))
            taken[mark] = menu
    return taken


def _is_all_entries(menu: Element) -> bool:
    return len(menu.select("li, a")) * _WORDS_AN_ENTRY > len(menu.text.split())


def _find_names(root: Element) -> dict[Element, list[str]]:
    """Taken before normalising, which removes permalinks. A name in a heading, term or listing
    counts for all of it.
    """
    names: dict[Element, list[str]] = {}
    # Of two elements with one name, a browser goes to the first.
    seen = set()
    for element in root.select(_NAMED):
        for name in element.attr("id"), element.attr("name") if element.tag == "a" else None:
            if name and name not in seen and len(name) <= _MAX_NAME_CHARS:
                seen.add(name)
                names.setdefault(element.closest(_HOLDERS) or element, []).append(name)
    return names


def _apply_selectors(root: Element, select: str | None, excluded: list[Element]) -> None:
    if select and not root.matches(select):
        if not (selected := root.select(select)):
            raise Error(Code.NO_MATCH, f"select: nothing on the page matches {select!r}.")
        root.prune(select)
        for element in selected:
            if element.tag not in BLOCK_TAGS and not element.closest("pre"):
                element.insert_after(Text(" "))
    for element in excluded:
        element.extract()
