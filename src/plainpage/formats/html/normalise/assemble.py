"""Put content where a browser would show it: shadow roots, inline frames, streamed content."""

import re
from collections import defaultdict
from urllib.parse import quote

from turbohtml import Comment, Element, Node, parse_fragment

from plainpage.formats.html.normalise.embeds import is_machinery
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import replace

_STREAMED_ID = pattern(r"(.*)S:([0-9a-f]+)")
_BOUNDARY_STARTS = ("$", "$?", "$!", "$~")
_MAX_FRAMED_TAGS = 100_000


def assemble(root: Element) -> None:
    found = list(root.iter_elements(("template", "iframe", "frameset")))
    if not found:
        return
    if frameset := next((e for e in found if e.tag == "frameset" and e.parent == root), None):
        _open_frameset(frameset)
    framed = {frame: html for frame in found if (html := frame.attr("srcdoc"))}
    if sum([html.count("<") for html in framed.values()]) < _MAX_FRAMED_TAGS:
        for frame, html in framed.items():
            _open_frame(frame, html)
    templates = [element for element in found if element.tag == "template"]
    # Innermost first, so that a slot is filled by its own host.
    for template in reversed(templates):
        if template.attr("shadowrootmode") or template.attr("shadowroot"):
            _flatten_shadow_root(template)
    if places := {name: template for template in templates if (name := template.attr("id"))}:
        _place_streamed_content(root, places)
    for template in templates:
        template.extract()


def encode_queries(root: Element, encoding: str) -> None:
    """A browser writes a link's query in the page's encoding, and the rest of it in UTF-8."""
    for link in () if encoding.lower().startswith("utf") else root.select('a[href*="?"]'):
        if parts := re.fullmatch(r"([^?#]*\?)([^#]*)(.*)", link.attr("href") or "", re.S):
            query = re.sub(
                r"[^\0-~]+",
                lambda text: quote(text[0], "", encoding, "xmlcharrefreplace"),
                parts[2],
            )
            link.attrs["href"] = parts[1] + query + parts[3]


def _open_frameset(frameset: Element) -> None:
    """It stands in place of the body, and its frames are all that the page has."""
    body = Element("body")
    for frame in frameset.select("frame[src]"):
        title = frame.attr("title") or frame.attr("name") or ""
        body.append(Element("iframe", {"src": frame.attr("src"), "title": title}))
    frameset.replace_with(body)


def _open_frame(frame: Element, html: str) -> None:
    """One that has a `src` too shows only a poster, such as a film's, until it is clicked."""
    if "//" not in (frame.attr("src") or "") and not is_machinery(frame, ""):
        content = parse_fragment(html).remove("script, title, meta, base, link, template, noscript")
        frame.clear()
        frame.tag = "div"
        frame.extend(list(content))


def _flatten_shadow_root(template: Element) -> None:
    host = template.parent
    if not isinstance(host, Element):
        return
    template.extract()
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
        streamed = _STREAMED_ID.fullmatch(segment.attr("id") or "")
        if not streamed:
            continue
        prefix, number = streamed.groups()
        place = templates.pop(f"{prefix}P:{number}", None)
        if place is None and (place := templates.pop(f"{prefix}B:{number}", None)):
            _remove_fallback(place)
        if place is None or segment in place.ancestors:
            segment.attrs.pop("hidden", None)
        else:
            replace(place, *segment)
            segment.extract()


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
