"""Take out what people cannot see. What they can open (tabs, accordions) stays."""

import re
from collections.abc import Container, Iterator
from itertools import islice
from math import inf
from typing import NamedTuple

from turbohtml import Element, Node

from plainpage.formats.html.normalise.rules import Found
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import ancestors, child_elements, first_element, names
from plainpage.model.lazy import pattern

_HIDDEN = "[hidden]:not([hidden=until-found])"
KEYS = ("style", "dialog", "h1", _HIDDEN, "[aria-controls]")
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
_UNDISPLAYED = pattern(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse))")
_CLIPPED = pattern(
    r"clip\s*:\s*rect\(\s*[01](?:px)?[\s,]+[01](?![\d.])|clip-path\s*:\s*inset\(\s*(?:50|100)%\s*\)"
)
_INVISIBLE_INK = pattern(r"(?<![\w-])(?:font-size|opacity)\s*:\s*0[a-z%]*\s*(?:[;!]|$)")
_ANIMATED = pattern(r"transform|transition|animation|filter|will-change")
_MAY_BE_FAR = pattern(r"[:\s](?:-\d\d|\d{4})")
_LENGTH = pattern(r"(-?\d{1,12}(?:\.\d+)?)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "ex": 8, "ch": 8, "pt": 4 / 3, "in": 96, "cm": 38, "mm": 4}
_PIXELS |= {"pc": 16, "vw": 5, "vh": 5}
_OFFSETS = ("left", "right", "top", "text-indent", "margin-left", "margin-top", "margin", "inset")
_OFF_SCREEN = 999
_BEYOND_ANY_SLIDE = 9000
_COMMENT_OR_AT_RULE = pattern(
    r"/\*(?s:.*?)(?:\*/|\Z)|@[^{};]{1,200}\{(?:[^{}@]*+\{[^{}]*+\})*+\s*\}"
)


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
    tags, (hidden, banished) = found.elements, concealed(found.styled)
    hidden += _hidden_by_style_sheets(found) + tags[_HIDDEN]
    hidden += [dialog for dialog in tags["dialog"] if dialog.attr("open") is None]
    named = found.classes.named(_HIDING_CLASSES)
    hidden += [e for e in named if not _SHOWN_WHEN_WIDE.search(e.attr("class") or "")]
    if not (hidden or banished):
        return Hidden({}, [])
    controls = tags["[aria-controls]"]
    controlled = {name for e in controls for name in (e.attr("aria-controls") or "").split()}
    page = _outer_elements(found.root, tags["h1"])
    inner = [element for element in dict.fromkeys(hidden + banished) if element not in page]
    unseen = [e for e in inner if _is_blank(e) or not _can_be_opened(e, controlled)]
    parents: dict[Element, Node | None] = {element: element.parent for element in unseen}
    return Hidden(parents, [e for e in hidden if e in parents and size_of(e.text) >= BODY_BYTES])


def size_of(text: str) -> int:
    """In UTF-8 bytes, which weigh a Chinese character about as much as it says."""
    return len(text.encode(errors="replace"))


def _is_blank(element: Element) -> bool:
    """Half of what pages hide is empty, and needs no judging."""
    return element.tag == "svg" or not (len(element) or element.tag in ("img", "iframe", "video"))


def remove_spoken(spoken: Element) -> None:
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


def _is_folded_for_good(box: Element) -> bool:
    """A box of no height may also be a player's frame, or the panel of an unnamed accordion."""
    before = first_element(box.previous_siblings)
    follows_prose = before is None or before.tag in ("p", "h1", "ul", "ol")
    return follows_prose and box.select_one("img, iframe, video") is None


def _hidden_by_style_sheets(found: Found) -> list[Element]:
    """What the page's own small style sheets hide by one name that they use nowhere else."""
    css, is_all = read_sheets(found, _MAX_STYLE_SHEET, "none")
    hidden = [
        selector
        for selectors, style in rules_with(["none"], css if is_all else "")
        if _UNDISPLAYED.search(style) or _is_out_of_sight(style)
        for selector in selectors
        if _SIMPLE_SELECTOR.fullmatch(selector) and css.count(selector) == 1
    ]
    by_id = ",".join([selector for selector in hidden if selector[0] == "#"][:20])
    by_class = [selector[1:].lower() for selector in hidden if selector[0] == "."]
    return found.classes.named(by_class) + (found.root.select(by_id) if by_id else [])


def _outer_elements(root: Element, headlines: list[Element]) -> set[object]:
    """The wrappers of the page as a whole, which sites hide until their scripts have loaded."""
    main = root.select_one("main")
    anchors = [root.select_one("body"), main, headlines[0].parent if len(headlines) == 1 else None]
    # A wrapper that is all that <main> holds hides the page just as well.
    if main and len(inside := [e for e in child_elements(main) if e.tag not in _UNDRAWN]) == 1:
        anchors.append(inside[0])
    return {outer for anchor in anchors if anchor for outer in (anchor, *anchor.ancestors)}


def _is_switch(before: Element, hidden: Element) -> bool:
    """A control that says so, or a question right above a hidden answer."""
    may_answer = hidden.tag in ("div", "dd") and len([*islice(before.iter_elements(), 10)]) < 10
    is_question = may_answer and before.text.rstrip(" \n\t+").endswith(("?", "？"))
    return bool(is_question or before.attr("aria-expanded")) and not before.attr("aria-haspopup")


def _can_be_opened(element: Element, controlled: set[str]) -> bool:
    role = element.attr("role")
    if role in ("tabpanel", "region"):
        return True
    own = f"{names(element)} {role or ''} {element.tag}"
    if says(own, *_NOT_CONTENT):
        return False
    if element.attr("id") in controlled or element.attr("data-state") in ("closed", "inactive"):
        return True
    data = [f"{key} {element.attr(key)}"[:80] for key in element.attrs if key.startswith("data-")]
    before = first_element(element.previous_siblings)
    if _OPENABLE.search(" ".join([own, *data])) or (before and _is_switch(before, element)):
        return True
    # The body of an accordion is often named only by its wrapper.
    wrappers = ancestors(element, 1) if element.tag in ("div", "dd", "section") else ()
    return any(_OPENABLE.search(names(wrapper).replace("answer", "")) for wrapper in wrappers)


def concealed(styled: dict[str, list[Element]]) -> tuple[list[Element], list[Element]]:
    """What its own style hides until a script shows it, and what it puts out of sight for good."""
    undisplayed, banished = [], []
    # Plain words spare most styles the patterns.
    for style, elements in styled.items():
        if ("none" in style or "visib" in style) and _UNDISPLAYED.search(style):
            undisplayed += elements
        elif _is_out_of_sight(style):
            banished += elements
        elif 0 in _window(style):
            undisplayed += filter(_is_folded_for_good, elements)
        elif ("opacity" in style or "font-size" in style) and _INVISIBLE_INK.search(style):
            # Both have innocent uses on containers: fading in, and closing gaps between children.
            # In a drawing, they hide a whole group.
            leaves = [e for e in elements if not e.matches("img, :not(svg *):has(*)")]
            undisplayed += () if _ANIMATED.search(style) else leaves
    return undisplayed, banished


def lengths(style: str) -> dict[str, float]:
    """Each property's length, roughly in pixels. Of a shorthand, the larger of top and left."""
    found = {}
    for declaration in style.split(";"):
        name, _, value = declaration.partition(":")
        if "(" not in value and (parts := _LENGTH.findall(value)):
            sides = (parts[0], parts[1] if len(parts) == 3 else parts[-1])
            pixels = [float(number) * _PIXELS.get(unit, 1) for number, unit in sides]
            found[name.strip()] = max(pixels, key=abs)
    return found


def _is_out_of_sight(style: str) -> bool:
    """Cut down to a dot, or far off the screen."""
    window = _window(style)
    if 1 in window or window == (0, 0) or ("clip" in style and _CLIPPED.search(style)):
        return True
    if not (sizes := _MAY_BE_FAR.search(style) and lengths(style)):
        return False
    if "absolute" in style and max(sizes.get("left", 0), sizes.get("right", 0)) > _BEYOND_ANY_SLIDE:
        return True
    for name in sizes.keys() & _OFFSETS:
        # A slider's track is larger than its offset, and a full-width band pads its offset back.
        size = sizes.get("height" if "top" in name else "width", 0) if name != "text-indent" else 0
        padding = sizes.get(name.replace("margin", "padding"), 0) if "margin" in name else 0
        if -sizes[name] - padding >= max(_OFF_SCREEN, size):
            return True
    return False


def _window(style: str) -> tuple[float, ...]:
    """The width and height of a box that hides its overflow, unless it may grow past them."""
    if "overflow" not in style or "hidden" not in style:
        return ()
    sizes = lengths(style)
    is_padded = any(size > 0 for name, size in sizes.items() if name.startswith("padding"))
    if is_padded or "min-" in style or "aspect" in style or _ANIMATED.search(style):
        return ()
    return tuple(min(sizes.get(s, inf), sizes.get(f"max-{s}", inf)) for s in ("width", "height"))


def read_sheets(found: Found, most: int, word: str = "") -> tuple[str, bool]:
    """The first style sheets with the word that fit `most` characters, and whether that is all."""
    css = ""
    for sheet in found.elements["style"]:
        if not sheet.attr("media") and word in (text := sheet.text):
            if len(css) + len(text) > most:
                return css, False
            css += text
    return css, True


def rules_with(words: list[str], css: str) -> Iterator[tuple[list[str], str]]:
    """The selectors and the style of each rule that always applies and has one of the words."""
    for text in _COMMENT_OR_AT_RULE.sub("", css).split("}") if words else ():
        selectors, _, style = text.partition("{")
        if any(map(style.__contains__, words)):
            yield [part.strip() for part in selectors.split(",")], style
