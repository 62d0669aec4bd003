"""A page's sections: their outline, and one of them."""

import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from plainpage.model import tree
from plainpage.model.document import OMITTED_PREFIX, Document
from plainpage.model.errors import Code, Error
from plainpage.model.tree import Block, Span
from plainpage.model.writers import Writer
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import span_text
from plainpage.reading.fragments import anchor_to_cite, anchors_of, find_fragment
from plainpage.reading.labels import DEFINITION, cited_in, label_key
from plainpage.reading.ruler import Ruler

_MAX_ID_CHARS = 60
_SUGGESTIONS = 12
# An id is pasted into command lines and query strings.
_PLAIN_ID = re.compile(rf"\w[\w.-]{{0,{_MAX_ID_CHARS}}}")
_OMITTED_ID = re.compile(rf"{OMITTED_PREFIX}\S*")


class Section(NamedTuple):
    id: str
    level: int
    title: str
    start: int
    end: int
    """It is `blocks[start:end]`, subsections included."""


def heading_of(block: Block) -> tuple[int, str] | None:
    if isinstance(block, tree.Heading):
        return block.level, span_text(block.spans)
    return None


def sections_of(blocks: list[Block]) -> list[Section]:
    sections: list[Section] = []
    open_sections: list[int] = []
    seen: Counter[str] = Counter()
    for index, block in enumerate(blocks):
        if not (heading := heading_of(block)):
            continue
        level, title = heading
        while open_sections and sections[open_sections[-1]].level >= level:
            closed = open_sections.pop()
            sections[closed] = sections[closed]._replace(end=index)
        name = _slug(title)
        seen[name] += 1
        open_sections.append(len(sections))
        # No slug has a double hyphen, so these numbers cannot clash with another heading.
        unique = name if seen[name] == 1 else f"{name}--{seen[name]}"
        sections.append(Section(unique, level, title, index, len(blocks)))
    return sections


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.casefold())[:_MAX_ID_CHARS].strip("-") or "section"


class Picked(NamedTuple):
    blocks: list[Block]
    earlier_headings: list[Block]


def section_of(page: Document, wanted: str) -> Picked:
    """A section of the content, or a part that was left out of it."""
    if not _OMITTED_ID.fullmatch(wanted):
        return section(page.blocks, wanted)
    parts = page.original.omitted() if page.original else {}
    if wanted in parts:
        return Picked(parts[wanted], [])
    if parts:
        advice = f"The omitted parts are {', '.join(parts)}."
    elif page.original:
        advice = "Nothing sizeable was left out of this page."
    else:
        advice = "Parts are omitted only from HTML, with main on and no select."
    raise Error(Code.NO_MATCH, f"section: no omitted part is {wanted!r}. {advice}")


def section(blocks: list[Block], wanted: str) -> Picked:
    """By fragment, by id, by heading, or by the one heading that contains the words."""
    sections = sections_of(blocks)
    name = _slug(wanted)
    found = [s for s in sections if s.id == wanted]
    if not found and (stretch := find_fragment(ruler := Ruler(blocks), wanted.removeprefix("#"))):
        # A heading's words are not an anchor, even if an anchor is spelt like them.
        is_title = not wanted.startswith("#") and any(s.title == wanted for s in sections)
        if not is_title:
            first, last = ruler.child_at(stretch[0]), ruler.child_at(stretch[1] - 1)
            return _with_context(blocks, first, last + 1, ruler.blocks(*stretch))
    found = found or [s for s in sections if s.id == name]
    found = found or [s for s in sections if f"-{name}-" in f"-{s.id}-"]
    if len(found) == 1:
        start, end = found[0].start, found[0].end
        return _with_context(blocks, start, end, blocks[start:end])
    ids = ", ".join(s.id for s in (found or sections)[:_SUGGESTIONS])
    problem = "several headings match" if found else "no heading or anchor of the content matches"
    advice = f"Ids include {ids}; outline lists all." if ids else "The page has no headings."
    raise Error(Code.NO_MATCH, f"section: {problem} {wanted!r}. {advice}")


def _with_context(blocks: list[Block], start: int, end: int, own: list[Block]) -> Picked:
    """With the marker of the page that it starts on, and the notes and links that it cites."""
    while len(own) > 1 and isinstance(own[-1], tree.PageMarker):
        own.pop()  # it belongs to the next section
    if isinstance(own[0], tree.PageMarker):
        markers = []
    else:
        markers = [block for block in blocks[:start] if isinstance(block, tree.PageMarker)]
    others = [(block, _labels(block)) for block in blocks[:start] + blocks[end:]]
    notes = [(block, labels) for block, labels in others if labels]
    cited = set(cited_in(write_markdown(own))) if notes else set()
    own = [*markers[-1:], *own, *(note for note, labels in notes if cited & labels)]
    return Picked(own, list(filter(heading_of, blocks[:start])))


def _labels(block: Block) -> set[str]:
    """Of the footnotes and link targets that a block defines."""
    if isinstance(block, tree.Authored) and not block.opening and block.text.startswith("["):
        return set(map(label_key, DEFINITION.findall(block.text)))
    return {label_key(f"^{block.label}")} if isinstance(block, tree.Footnote) else set()


def _shown_ids(blocks: list[Block], sections: list[Section]) -> list[str]:
    """The page's own anchor where it can stand for ours, so that an id is also a fragment."""
    ours = {name for item in sections for name in (item.id, item.title)}
    ids = []
    for item in sections:
        # What the headline has is mostly the name of a box around the whole page.
        name = (anchor_to_cite(blocks[item.start]) if item.start else None) or ""
        is_usable = _PLAIN_ID.fullmatch(name) and name not in ours
        ids.append(name if is_usable and item.id not in anchors_of(blocks[item.start]) else item.id)
    return ids


def outline(blocks: list[Block], write: Writer) -> list[Block]:
    """A nested list of the headings, each with its section's id and size."""
    sizes = [0, *accumulate(len(write([block])) + 2 for block in blocks)]
    top: list[Block] = []
    parents: list[tuple[int, list[Block]]] = [(0, top)]
    sections = sections_of(blocks)
    for item, name in zip(sections, _shown_ids(blocks, sections), strict=True):
        while parents[-1][0] >= item.level:
            parents.pop()
        size = sizes[item.end] - sizes[item.start] - 2
        spans = [Span(f"{item.title} ("), Span(name, tree.CODE), Span(f", {size:,} chars)")]
        entry = tree.Item(None, [tree.Paragraph(spans)])
        siblings = parents[-1][1]
        if siblings and isinstance(siblings[-1], tree.ItemList):
            siblings[-1].items.append(entry)
        else:
            siblings.append(tree.ItemList([entry]))
        parents.append((item.level, entry.blocks))
    return top or [tree.Paragraph([Span(f"The page has no headings ({sizes[-1]:,} chars).")])]
