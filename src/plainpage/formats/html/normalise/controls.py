"""Controls go, and leave what they show: a tab's label, an accordion's question, a field's value."""

import re
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from turbohtml import Element, Text
from turbohtml.build import E

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.rules import each
from plainpage.formats.html.tree import ancestors, child_elements, first_element, names, replace
from plainpage.model.lazy import pattern
from plainpage.model.words import collapse

_TABLE_ROLES = {"table": "table", "grid": "table", "rowgroup": "tbody", "row": "tr"}
_TABLE_ROLES |= {"cell": "td", "gridcell": "td", "columnheader": "th", "rowheader": "th"}
_SHOWN_TYPES = ("text", "url", "email", "tel", "number", "date", "time")
_FOR_READING = "p, td, dd, input[onclick], input[onfocus]"
_PANEL = "[role=tabpanel]"
_MAX_COMMAND_CHARS = 20
_IN_TITLE = ":is(h1, h2, h3, h4, h5, h6, dt, summary) > *"
_HEADING_PARTS = "a, button, [role=button], [aria-hidden=true], [role=tooltip], [class]:is(i, span)"
_MARK = pattern(r"[#¶§◆◇♦∞⚓🔗⛓📋✎✏ⓘ↑↩\ue000-\uf8ff\ufe0e\ufe0f\u200b ]+")
_PHRASE = pattern(
    r"perma(?:nent )?link.*|(?:(?:direct|anchor) link|link) (?:to|for) (?:this|heading|section).*"
    r"|(?:direct|anchor) link.*|section titled .*|copy (?:link|url|anchor|permalink).*"
    r"|(?:link )?copied!?|(?:back to|go to) top|(?:edit|view) (?:source|this \w+|on github)"
    r"|\[ ?(?:edit|source|src|top|link)(?: source)? ?\]"
)
# These are also words that a heading may link, so they count only on something named a control.
_WORDS = ("edit", "source", "src", "link", "anchor", "copy", "share", "top")
_CONTROL_NAME = pattern(r"anchor|permalink|icon|edit|src|source|copy|share|tooltip|header-?link")
_MAX_HEADING_CHARS = 500
_MAX_PARTS = 50


@each(".headerlink .hash-link .mw-editsection .editsection .mw-cite-backlink .viewcode-link")
def _remove_furniture(element: Element) -> None:
    heading, text = element.closest(", ".join(tree.HEADINGS)), element.text.strip()
    if len(text) < 200 and not (heading and heading.text.strip() == text):
        element.extract()


@each(".src .srclink .source-link", "a")
def _remove_source_link(link: Element) -> None:
    if link.text.strip("[] \n").lower() in ("source", "src"):
        link.extract()


@each(" ".join(tree.HEADINGS))
def _clean_heading(heading: Element) -> None:
    # Most headings have a single piece of text.
    if len(list(heading.stripped_strings)) < 2 or len(collapse(heading.text)) >= _MAX_HEADING_CHARS:
        return
    for part in [part for part in heading.select(_HEADING_PARTS) if part.text.strip()][:_MAX_PARTS]:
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
    if part.matches("button, [role=button]:not(a)"):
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
    target, holder = (part.attr("href") or "").partition("#")[2], part.closest("[id]")
    leads_to_itself = bool(target and holder and holder.attr("id") == target)
    return text.lower() in _WORDS and (is_named or is_unspoken or leads_to_itself)


@each("input textarea select")
def _show_value(field: Element) -> None:
    """A field that cannot be changed, or that no form will send, is there to be read."""
    if (field.attr("type") or "text").lower() not in _SHOWN_TYPES:
        return
    value = field.attr("value") if field.tag == "input" else field.text
    if field.tag == "select":
        chosen = field.select("option[selected], [disabled] > :first-child")
        value = chosen[-1].text if chosen else ""
    if not value or value.isspace() or field.closest('[class*="share" i], [id*="share" i]'):
        return
    is_fixed = field.matches("[readonly], [disabled]")
    if field.tag == "textarea":
        # Scripts keep their templates in one.
        if is_fixed or not (field.closest("form") or value.lstrip().startswith(("<", "{"))):
            field.tag = "pre"
    elif is_fixed or (field.closest(_FOR_READING) and not field.closest("form")):
        replace(field, Text(" "), E("span" if field.tag == "select" else "code", value))


@each("progress meter", "[value]:not([value=''])")
def _show_level(gauge: Element) -> None:
    if not gauge.text.strip():
        gauge.text = f"{gauge.attr('value')}/{gauge.attr('max') or 1}"


@each(tree.ARIA_TABLE, f":not({tree.ARIA_TABLE} *)")  # the outermost does those within it too
def _make_table(table: Element) -> None:
    if table.select_one("[role=row] [role]"):
        for part in (table, *table.select("[role]")):
            part.tag = _TABLE_ROLES.get(part.attr("role") or "", part.tag)


@each("amp-img")
def _make_image(image: Element) -> None:
    image.tag = "img"


@each("[role=tablist] .tabs .tabbed-labels")
def _label_panels(bar: Element) -> None:
    """On a flat page each panel must stand under its own label."""
    # Without scripts, tabs are radio buttons with labels, followed by a box of panels.
    tabs = [child for child in child_elements(bar) if child.tag == "label"]
    box = first_element(bar.next_siblings)
    choices = [child_elements(box)] if box else []
    if bar.attr("role") == "tablist" and (named := bar.select('[role="tab"]')):
        tabs, starts = named, (bar, *ancestors(bar, 1))
        choices = [list(islice(_panels_after(start), len(tabs) + 1)) for start in starts]
    panels = next((panels for panels in choices if len(panels) == len(tabs)), [])
    for tab, panel in zip(tabs, panels, strict=False):
        label = E.p(E.b(" ".join(tab.strings)))
        if panel.tag == "pre":
            panel.insert_before(label)
        else:
            panel.insert(0, label)
        tab.extract()


def _panels_after(start: Element) -> Iterator[Element]:
    """The panels among the siblings that follow it, or among their children."""
    siblings = (node for node in start.next_siblings if type(node) is Element)
    groups = ([e] if e.matches(_PANEL) else child_elements(e) for e in siblings)
    panels = ([e for e in group if e.matches(_PANEL)] for group in groups)
    return chain.from_iterable(takewhile(bool, panels))


@each("[aria-controls]", "button, div")
def _pair_with_answer(control: Element) -> None:
    """An accordion's question and its panel are a term and its definition."""
    panel = first_element(control.next_siblings)
    is_its_own = panel and panel.tag == "div" and panel.attr("id") == control.attr("aria-controls")
    if panel and is_its_own and control.text.rstrip().endswith(("?", "？")):
        control.tag, panel.tag = "dt", "dd"
        control.wrap(Element("dl")).append(panel)


@each("button", "button")  # unless an earlier rule has made something else of it
def _remove_button(button: Element) -> None:
    """Most buttons are controls, but a word in a sentence or an accordion's question may be one."""
    text, before = button.text.strip(), button.previous_sibling
    has_content = text or button.select_one("img")
    follows_words = type(before) is Text and before.data.strip()
    is_question = len(text) > _MAX_COMMAND_CHARS and text.rstrip(" \n+").endswith(("?", "？"))
    opens = button.attr("aria-expanded") or button.attr("aria-controls")
    is_named = re.search("accordion|faq", names(button)) or button.attr("role") == "tab"
    is_title = is_question or is_named or (opens and not button.attr("aria-haspopup"))
    if has_content and (button.matches(_IN_TITLE) or (follows_words and button.matches("p > *"))):
        return
    if has_content and not follows_words and (is_title or button.select_one("img, h2, h3, h4")):
        button.tag = "div"
    else:
        button.extract()
