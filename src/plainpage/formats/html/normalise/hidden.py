"""Take out what people cannot see. What they can open (tabs, accordions) stays."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Node

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.normalise.rules import Found, Styled
from plainpage.formats.html.normalise.styles import Concealed, concealment, rules_with
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import ancestors, child_elements, first_element, names

KEYS = ("style", "dialog", "h1", "[hidden]", "[aria-controls]")
_ALWAYS_HIDING = (Concealed.UNDISPLAYED, Concealed.OUT_OF_SIGHT)
BODY_BYTES = 200
# fmt: off
SPOKEN = (
    "sr-only", "sronly", "visually-hidden", "visuallyhidden", "screen-reader-text", "offscreen",
    "screen-reader-only", "screenreader-only", "screenreader", "assistive-text", "a-offscreen",
    "element-invisible", "show-for-sr", "hidden-visually", "skip-link", "mw-jump-link",
    "sr-only-focusable", "visually-hidden-focusable", "u-visually-hidden", "u-sr-only",
    "v-visible-sr",
)
# fmt: on
_HIDING_CLASSES = ("hidden", "d-none", "hide", "is-hidden", "u-hidden")
_SHOWN_WHEN_WIDE = pattern(r"(?:sm|md|lg|xl|xxl)[:-](?:block|flex|grid|inline|table|contents)")
_OPENABLE = pattern(
    r"(?<![a-z])tab(?:s|bed|panel?|content|item)?(?![a-z])|accordion|collaps|faq|spoiler|answer"
    r"|toggle|expand|disclosure|(?:read|show)[-_]?more|more[-_]?(?:text|content)|transcript"
)
_NOT_CONTENT = (Role.MENU, Role.DIALOG, Role.SEARCH, Role.CONSENT)
_UNDRAWN = ("noscript", "script", "style", "svg")
_MAX_STYLE_SHEET = 20_000
_SIMPLE_SELECTOR = pattern(r"[.#][a-z_][\w-]*", re.I)


class Hidden(NamedTuple):
    parents: dict[Element, Node | None]
    """Each hidden element, with what holds it until it is taken out."""
    long: list[Element]
    """Those that a script might yet show, and that have enough text to be the page's body."""

    def but(self, shown: Container[int]) -> list[Element]:
        """All except those at these places, which are the same in each parse of the page."""
        return [element for place, element in enumerate(self.parents) if place not in shown]

    def around(self, element: Node | None) -> Iterator[Element]:
        """Itself and its ancestors, even once it is taken out."""
        while type(element) is Element:
            yield element
            element = element.parent or self.parents.get(element)


def find_hidden(found: Found) -> Hidden:
    """It changes nothing. Labels for screen readers do not count."""
    root, classes, tags, styled = found
    hidden = _hidden_by_style_sheets(root, classes, tags["style"])
    for element in classes.named(_HIDING_CLASSES):
        if not _SHOWN_WHEN_WIDE.search(element.attr("class") or ""):
            hidden.append(element)
    hidden += [e for e in tags["[hidden]"] if e.attr("hidden") != "until-found"]
    hidden += [dialog for dialog in tags["dialog"] if dialog.attr("open") is None]
    undisplayed, banished = _hidden_by_own_style(styled)
    hidden += undisplayed
    if not (hidden or banished):
        return Hidden({}, [])
    controls = tags["[aria-controls]"]
    controlled = {name for e in controls for name in (e.attr("aria-controls") or "").split()}
    page = _outer_elements(root, tags["h1"])
    parents: dict[Element, Node | None] = {
        element: element.parent
        for element in dict.fromkeys(hidden + banished)
        if element not in page and (_is_blank(element) or not _can_be_opened(element, controlled))
    }
    return Hidden(parents, [e for e in hidden if e in parents and size_of(e.text) >= BODY_BYTES])


def remove(found: Found, unseen: Iterable[Element]) -> None:
    found.root.remove("script, style, svg, title")
    for element in found.classes.named(SPOKEN):
        _remove_spoken(element)
    for element in unseen:
        element.extract()


def size_of(text: str) -> int:
    """In UTF-8 bytes, which weigh a Chinese character about as much as it says."""
    return len(text.encode(errors="replace"))


def _is_blank(element: Element) -> bool:
    """Half of what pages hide is empty, and needs no judging."""
    return element.tag == "svg" or not (len(element) or element.tag in ("img", "iframe", "video"))


def _remove_spoken(spoken: Element) -> None:
    """Unless it is the one sound copy of a number that is drawn in parts, as prices often are."""
    drawn = first_element(spoken.next_siblings)
    if drawn and drawn.attr("aria-hidden") == "true":
        digits = re.sub(r"\D", "", spoken.text)
        if digits and digits == re.sub(r"\D", "", drawn.text):
            drawn.extract()
            return
    # The stroke of a fraction is drawn as a border, and without it 1/2 would read 12.
    if not (spoken.text in ("/", "+") and spoken.closest('[class*="frac"]')):
        spoken.extract()


def _hidden_by_own_style(styled: Styled) -> tuple[list[Element], list[Element]]:
    """Those that a script might yet show, and those that are put out of sight for good."""
    undisplayed, banished = [], []
    for style, elements in styled.items():
        match concealment(style):
            case Concealed.UNDISPLAYED:
                undisplayed += elements
            case Concealed.OUT_OF_SIGHT:
                banished += elements
            # Both have innocent uses on containers: fading in, and closing gaps between children.
            case Concealed.INVISIBLE_INK:
                undisplayed += [e for e in elements if e.tag != "img" and not e.select_one("*")]
            case Concealed.FOLDED:
                undisplayed += filter(_is_folded_for_good, elements)
    return undisplayed, banished


def _is_folded_for_good(box: Element) -> bool:
    """A box of no height may also be a player's frame, or the panel of an unnamed accordion."""
    before = first_element(box.previous_siblings)
    follows_prose = before is None or before.tag in ("p", "h1", "ul", "ol")
    return follows_prose and box.select_one("img, iframe, video") is None


def _hidden_by_style_sheets(
    root: Element, classes: ClassIndex, sheets: list[Element]
) -> list[Element]:
    """What the page's own small style sheets hide by one name that they use nowhere else."""
    css = ""
    for style in sheets:
        if not style.attr("media") and "none" in (sheet := style.text):
            css += sheet
            if len(css) > _MAX_STYLE_SHEET:
                return []
    hidden = [
        selector
        for selectors, style in rules_with(["none"], css)
        if concealment(style) in _ALWAYS_HIDING
        for selector in selectors
        if _SIMPLE_SELECTOR.fullmatch(selector) and css.count(selector) == 1
    ]
    by_id = ",".join([selector for selector in hidden if selector[0] == "#"][:20])
    by_class = classes.named([selector[1:].lower() for selector in hidden if selector[0] == "."])
    return by_class + (root.select(by_id) if by_id else [])


def _outer_elements(root: Element, headlines: list[Element]) -> set[object]:
    """The wrappers of the page as a whole, which sites hide until their scripts have loaded."""
    anchors = [root.select_one("body"), root.select_one("main")]
    if len(headlines) == 1 and headlines[0].parent is not None:
        anchors.append(next(ancestors(headlines[0], 1), None))
    # A wrapper that is all that <main> holds hides the page just as well.
    main = anchors[1]
    if main and len(inside := [e for e in child_elements(main) if e.tag not in _UNDRAWN]) == 1:
        anchors.append(inside[0])
    return {outer for anchor in anchors if anchor for outer in (anchor, *anchor.ancestors)}


def _is_switch(before: Element, hidden: Element) -> bool:
    """A control that says so, or a question right above a hidden answer."""
    if before.attr("aria-expanded"):
        return True
    may_answer = hidden.tag in ("div", "dd") and len([*islice(before.iter_elements(), 10)]) < 10
    return may_answer and before.text.rstrip(" \n\t+").endswith(("?", "？"))


def _can_be_opened(element: Element, controlled: set[str]) -> bool:
    role = element.attr("role")
    if role in ("tabpanel", "region"):
        return True
    own = f"{names(element)} {role or ''} {element.tag}"
    if says(own, *_NOT_CONTENT):
        return False
    if element.attr("id") in controlled or element.attr("data-state") in ("closed", "inactive"):
        return True
    labels = [
        f"{name} {element.attr(name)}"[:80] for name in element.attrs if name.startswith("data-")
    ]
    if _OPENABLE.search(f"{own} {' '.join(labels)}"):
        return True
    before = first_element(element.previous_siblings)
    if before and not before.attr("aria-haspopup") and _is_switch(before, element):
        return True
    # The body of an accordion is often named only by its wrapper.
    return element.tag in ("div", "dd", "section") and any(
        _OPENABLE.search(names(parent).replace("answer", "")) for parent in ancestors(element, 1)
    )
