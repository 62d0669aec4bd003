"""Footnotes are marked as such, whether they are linked to, pop up, or stand in their sentence."""

import re
from functools import partial
from itertools import takewhile
from urllib.parse import unquote

from turbohtml import Element, Node, Text
from turbohtml.build import E

from plainpage.formats.html import tree
from plainpage.formats.html.normalise.rules import Found, each, rule
from plainpage.formats.html.tree import NOTE, ancestors, first_element, names, text_nodes
from plainpage.model.lazy import pattern

_LINKS = "a[href*='#']"
_PERMALINK_GLYPHS = frozenset("¶§#◆🔗⚓∞\ufe0e\ufe0f\u200b")
_BACKLINK_GLYPHS = frozenset("↩↑^⤴↵\ufe0e\ufe0f0123456789")
_BETWEEN = frozenset("(),^↑ \n")
_LABEL = pattern(r"[\[(]?((?:note |nb |n )?(?:\d{1,4}|[a-z]{1,2})|[*†‡]{1,3})[\])]?", re.I)
_NOTE_NAME = pattern(r"note|fn|ftn|cite|ref")
_NOTE_ATTRIBUTE = pattern(r"title|data-[\w-]*(?:note|content|text|tooltip|title)")
_POP_UP = "span[popover], span[role=tooltip]"
_BLOCKS = ", ".join(tree.BLOCK_TAGS)
_MAX_NOTE_CHARS = 5000


@rule("~footnote ~sidenote .fn .ltx_note d-footnote", early=True)
def _link_inline_notes(candidates: list[Element], found: Found) -> None:
    """A note that pops up, or that a style sheet sets apart, becomes one that is linked to."""
    inline: dict[Element, None] = {}
    for element in [e for e in candidates if e.matches("span, sup, a, button, d-footnote")]:
        inline[element] = None
        if (after := first_element(element.next_siblings)) and after.matches(_POP_UP):
            inline[after] = None
    for number, outer in enumerate(inline, 1):
        if not inline.keys().isdisjoint(ancestors(outer, 5)):
            continue
        pieces = [node for node in text_nodes(outer) if node.data.strip()]
        marks = list(takewhile(partial(_is_mark, outer), pieces))
        before = first_element(outer.previous_siblings)
        marker = before if before and before in inline and _label(before) and not marks else outer
        link = marker.closest("a") or marker.select_one("a")
        if _opens_block(marker) or (link and _label(link) and _fragment(link)):
            continue
        note = Element(NOTE, {"id": f"{NOTE}-{number}"})
        label = _label(marks[0]) if marks else _label(marker) or str(number)
        stated = [outer.attr(name) or "" for name in outer.attrs if _NOTE_ATTRIBUTE.fullmatch(name)]
        is_note = marks or marker != outer or outer.matches("span.footnote, d-footnote")
        words = "".join([node.data for node in pieces[len(marks) :]])
        # A mark may say "Footnote" to a screen reader.
        if is_note and any(map(str.isalpha, words.lower().replace("footnote", ""))):
            for mark in marks:
                mark.extract()
            note.extend(list(_innermost(outer)))
        elif marks and (text := max(stated, key=len, default="")).count(" ") > 2:
            note.text = text
        else:
            continue
        marker.clear()
        # Here it is hidden if its mark is. It leaves the sentence once that is settled.
        marker.extend([link := E.a({"href": f"#{NOTE}-{number}"}, label), note])
        marker.tag = "span"
        found.elements[_LINKS].append(link)


@each(".sidenote .marginnote", f"span:not(:has({NOTE}))")
def _bracket(note: Element) -> None:
    if note.text.strip():
        note.insert(0, Text(" ("))
        note.append(Text(")"))


@rule(f"{_LINKS} .footnoteref .footnote-ref .fnref .noteref")
def _read_links(links: list[Element], found: Found) -> None:
    references = []
    for anchor in links:
        text = anchor.text.strip()
        if text and _PERMALINK_GLYPHS.issuperset(text):
            anchor.extract()
        elif (label := _LABEL.fullmatch(text)) and _looks_like_reference(anchor):
            references.append((anchor, label[1]))
    if references:
        for note in reversed(found.root.select(NOTE)):
            if block := note.closest("table") or (note.parent and note.parent.closest(_BLOCKS)):
                (block.append if block.tag in ("body", "li") else block.insert_after)(note)
        _mark_footnotes(found.root, references)


def _label(node: Node | None) -> str:
    label = node and _LABEL.fullmatch(node.text.strip())
    return label[1] if label else ""


def _is_mark(note: Element, piece: Text) -> bool:
    """A word such as "It" may open a note, so letters must stand apart."""
    is_apart = piece.parent != note and piece.parent is not None and len(piece.parent) == 1
    return bool(label := _label(piece)) and (not label.isalpha() or (is_apart and len(label) < 2))


def _innermost(element: Element) -> Element:
    """Past the wrappers, which are hidden until the note is opened."""
    inner = [e for e in tree.child_elements(element) if e.tag in ("span", "div") and e.text.strip()]
    is_wrapper = len(inner) == 1 and inner[0].text.strip() == element.text.strip()
    return _innermost(inner[0]) if is_wrapper else element


def _opens_block(element: Element) -> bool:
    block = element.closest(_BLOCKS)
    return block is not None and tree.opens(block, element, "[( \n\t")


def _looks_like_reference(anchor: Element) -> bool:
    said = f"{anchor.attr('class')} {anchor.attr('role')} {_fragment(anchor)}".lower()
    return anchor.matches("sup > *, sup > * > *, :has(sup)") or bool(re.search("note|ft?n", said))


def _fragment(anchor: Element) -> str:
    return unquote((anchor.attr("href") or "").partition("#")[2])


def _mark_footnotes(root: Element, references: list[tuple[Element, str]]) -> None:
    targets = {e.attr("id") or e.attr("name"): e for e in reversed(root.select("[id], a[name]"))}
    labels: dict[Element, str] = {}
    taken: set[str] = set()
    for anchor, shown in references:
        # A script may lead from "footnoteref-1" to "footnote-1".
        fragment = _fragment(anchor) or re.sub("[-_]?ref", "", anchor.attr("id") or "")
        target = targets.get(fragment)
        # A note's links back look like references too, but have left the tree by now.
        if target is None or target == anchor or anchor.parent is None:
            continue
        if target not in labels:
            note = _note_at(target)
            if note is None:
                del targets[fragment]  # judging a long text again for each link would be slow
            if note is None or note in anchor.ancestors:
                continue
            _strip_note(note, shown, target)
            label = shown.replace(" ", "-").lower()
            if label in taken or not label[0].isalnum():
                label = f"note{len(taken) + 1}"
            taken.add(label)
            labels[target] = label
            note.tag, note.attrs["data-label"] = NOTE, label
        raised = next((parent for parent in ancestors(anchor, 2) if parent.tag == "sup"), anchor)
        is_alone = raised.text.strip("[]() \n") == anchor.text.strip("[]() \n")
        tree.replace(raised if is_alone else anchor, E(tree.NOTE_REFERENCE, labels[target]))


def _note_at(target: Element) -> Element | None:
    """The element that holds the whole note, given the one that the reference points at."""
    note: Element | None = target
    if target.tag == "dt":
        note = first_element(target.next_siblings)
    elif target.tag not in tree.BLOCK_TAGS:
        note = target.closest(_BLOCKS) if _opens_block(target) else None
    if note is None or note.tag not in ("li", "p", "div", "aside", "dd", "table", NOTE):
        return None
    called = f"{names(target)} {target.attr('name')} {names(note)}"
    is_named = note.tag in ("li", "dd") or _NOTE_NAME.search(called)
    return note if is_named and 0 < len(note.text.strip()) < _MAX_NOTE_CHARS else None


def _is_only_label(term: Element, shown: str) -> bool:
    """Sphinx adds the numbers of its links back, as in "[1] (1,2)". Words must stay."""
    text = term.text.strip("[]() \n")
    rest = text.removeprefix(shown)
    return rest != text and not rest[:1].isdigit() and not any(map(str.isalpha, rest))


def _strip_note(note: Element, shown: str, target: Element) -> None:
    """Remove the note's own number and its links back."""
    if target.tag == "dt" and _is_only_label(target, shown):
        target.extract()
    anchors = note.select('a[href*="#"]')
    first = note.select_one("td") if note.tag == "table" else first_element(iter(note))
    if first is not None and first.text.strip("[](). \n") == shown:
        first.extract()
        if len(note) and type(note[0]) is Text:
            note[0].data = re.sub(r"^[.):]\s", "", note[0].data)
    for anchor in anchors:
        text = anchor.text.strip("[](). \n")
        is_back = "back" in f"{anchor.attr('class')} {anchor.attr('role')}"
        if is_back or (_BACKLINK_GLYPHS.issuperset(text) and (text == shown or not text.isdigit())):
            holder = anchor.parent
            anchor.extract()
            if holder and holder.matches("span, em") and set(holder.text) <= _BETWEEN:
                holder.extract()
