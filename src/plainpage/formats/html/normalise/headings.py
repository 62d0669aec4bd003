"""A heading keeps its words, and loses the controls that sit in it."""

import re

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.tree import HEADINGS, names
from plainpage.model.words import collapse

_CONTROLS = (
    'a, button, [role="button"], [aria-hidden="true"], [role="tooltip"], [class]:is(i, span)'
)
_MARK = re.compile(r"[#¶§◆◇♦∞⚓🔗⛓📋✎✏ⓘ↑↩\ue000-\uf8ff\ufe0e\ufe0f\u200b ]+")
_PHRASE = re.compile(
    r"perma(?:nent )?link.*|(?:(?:direct|anchor) link|link) (?:to|for) (?:this|heading|section).*"
    r"|(?:direct|anchor) link.*|section titled .*|copy (?:link|url|anchor|permalink).*"
    r"|(?:link )?copied!?|(?:back to|go to) top|(?:edit|view) (?:source|this \w+|on github)"
    r"|\[ ?(?:edit|source|src|top|link)(?: source)? ?\]"
)
# These are also words that a heading may link, so they count only on something named a control.
_WORDS = ("edit", "source", "src", "link", "anchor", "copy", "share", "top")
_CONTROL_NAME = re.compile(r"anchor|permalink|icon|edit|src|source|copy|share|tooltip|header-?link")
_SOURCE_LINK_CLASSES = ("src", "srclink", "source-link")
_MAX_CHARS = 500
_MAX_PARTS = 50


def clean(tags: dict[str, list[Element]], classes: ClassIndex) -> None:
    for link in classes.named(_SOURCE_LINK_CLASSES):
        if link.tag == "a" and link.text.strip("[] \n").lower() in ("source", "src"):
            link.extract()
    for tag in HEADINGS:
        for heading in tags[tag]:
            # Most headings have a single piece of text.
            pieces = list(heading.stripped_strings)
            if len(pieces) > 1 and sum(map(len, pieces)) < _MAX_CHARS:
                _clean(heading)


def _clean(heading: Element) -> None:
    for part in [part for part in heading.select(_CONTROLS) if part.text.strip()][:_MAX_PARTS]:
        if heading not in part.ancestors:
            continue
        text, whole = collapse(part.text), collapse(heading.text)
        # A control stands at either end, and leaves words behind.
        before, _, after = whole.rpartition(text) if whole.endswith(text) else whole.partition(text)
        has_words = [any(map(str.isalpha, side)) for side in (before, after)]
        if any(has_words) and _is_control(part, text, before + after, is_inside=all(has_words)):
            part.extract()


def _is_control(part: Element, text: str, rest: str, *, is_inside: bool) -> bool:
    is_named = _CONTROL_NAME.search(names(part)) is not None
    is_unspoken = part.attr("aria-hidden") == "true"
    if part.attr("role") == "tooltip":
        return True
    if part.tag == "button" or (part.attr("role") == "button" and part.tag != "a"):
        opens = part.attr("aria-expanded") or part.attr("aria-controls")
        is_question = text.endswith(("?", "？")) or (opens and len(text) > len(rest))
        # One with a number is a size or a count that can be changed.
        says_something = is_inside or is_question or any(map(str.isdigit, text))
        if not says_something or len(text) == 1 or text == rest.strip():
            return True
    if not (part.tag in ("a", "button") or is_named or is_unspoken):
        return False
    if _MARK.fullmatch(text) or _PHRASE.fullmatch(text.lower()):
        return True
    if text in ("+", "−", "-", "×"):
        return is_named and not is_inside
    return text.lower() in _WORDS and (is_named or is_unspoken or _leads_to_itself(part))


def _leads_to_itself(link: Element) -> bool:
    target = (link.attr("href") or "").partition("#")[2]
    holder = link.closest("[id]")
    return bool(target and holder and holder.attr("id") == target)
