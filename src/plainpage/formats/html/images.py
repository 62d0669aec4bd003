"""Which address an `<img>` really shows, past lazy loaders and responsive variants."""

import re

from turbohtml import Element, parse_fragment

from plainpage.formats.html.tree import ancestors, first_element

_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-url", "data-echo")
_SOURCE_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_PLACEHOLDER = re.compile(
    r"(?:^|[/_-])(?:blank|spacer|placeholder|transparent|pixel|1x1|lazy|loading|gr[ae]y)"
    r"\.(?:gif|png|svg)(?:\?|$)"
)
# A candidate's address runs to the next space, commas and all (HTML, "parse a srcset attribute").
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|\s+(\d+(?:\.\d+)?)?[^,]*|$)")


def image_source(image: Element) -> str | None:
    """None for a tracking pixel, and for an image that has only a placeholder or inline data."""
    if image.attr("width") in ("0", "1") or image.attr("height") in ("0", "1"):
        return next(filter(_is_real, map(image.attr, _LAZY_SOURCES)), None)
    direct = next(filter(_is_real, map(image.attr, (*_LAZY_SOURCES, "src"))), None)
    if direct:
        return direct
    pictures = [parent for parent in ancestors(image, 1) if parent.tag == "picture"]
    for element in (image, *(source for p in pictures for source in p.select("source"))):
        if largest := next(filter(None, map(_largest, map(element.attr, _SOURCE_SETS))), None):
            return largest
    return None


def fallback_image(noscript: Element) -> Element | None:
    """The image in a `<noscript>`, unless the one beside it already gives the address."""
    if "<img" not in noscript.text:
        return None
    for siblings in (noscript.previous_siblings, noscript.next_siblings):
        beside = first_element(siblings)
        image = beside and (beside if beside.tag == "img" else None)
        if beside and beside.tag == "picture":
            image = beside.select_one("img")
        if image and image_source(image):
            return None
    return parse_fragment(noscript.text).select_one("img")


def _is_real(source: str | None) -> bool:
    source = (source or "").strip().lower()
    return bool(source) and not (source.startswith(("data:", "#")) or _PLACEHOLDER.search(source))


def _largest(source_set: str | None) -> str | None:
    candidates = [
        pair for pair in _CANDIDATE.findall((source_set or "")[:8192]) if _is_real(pair[0])
    ]
    return max(candidates, key=lambda pair: float(pair[1] or 1))[0] if candidates else None
