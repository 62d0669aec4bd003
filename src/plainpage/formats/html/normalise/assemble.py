"""Put content where a browser would show it: shadow roots, and streamed React content."""

import re
from collections import defaultdict

from turbohtml import Comment, Element, Node

from plainpage.formats.html.tree import replace

_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")
_BOUNDARY_STARTS = ("$", "$?", "$!", "$~")


def assemble(root: Element) -> None:
    templates = root.select("template")
    if not templates:
        return
    # Innermost first, so that a slot is filled by its own host.
    for template in reversed(templates):
        if template.attr("shadowrootmode") or template.attr("shadowroot"):
            _flatten_shadow_root(template)
    _place_streamed_content(root, {template.attr("id"): template for template in templates})
    root.remove("template")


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


def _place_streamed_content(root: Element, templates: dict[str | None, Element]) -> None:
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
