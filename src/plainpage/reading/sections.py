"""The places in a page that have names: sections, the targets of fragments, and notes."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from urllib.parse import unquote

from plainpage.model import tree
from plainpage.model.document import OMITTED_PREFIX, Document
from plainpage.model.errors import Code, Error
from plainpage.model.tree import Block, Heading, PageMarker, Span
from plainpage.model.writers import Writer
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import span_text
from plainpage.reading.nodes import Node, Stretch, is_term

_MAX_ID_CHARS = 60
_SUGGESTIONS = 12
# An id is pasted into command lines and query strings.
_PLAIN_ID = re.compile(rf"\w[\w.-]{{0,{_MAX_ID_CHARS}}}")
_OMITTED_ID = re.compile(rf"{OMITTED_PREFIX}\S*")
_SIGNED = re.compile(r"\b(?:[a-z]|\d+)(?:\.\d+)+|^\d+(?=\.?(?:\s|$))|\b\w++[+#]++(?![^\W\d])")
_PAGE = re.compile(r"(?:.*&)?page=(\d{1,9})(?:&.*)?", re.A)
# GitHub and GitLab put this before the ids that authors write, and a script takes it off again.
_USER_CONTENT = "user-content-"
_CITATION = re.compile(r"(?<!\\)\[([^\[\]]+)\]")
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]]+)\]:", re.M)


@dataclass(slots=True)
class Section:
    level: int
    title: str
    anchor: str | None
    id: str = ""
    start: int = 0
    end: int = 0
    """It is `blocks[start:end]`, subsections included."""


def anchors_of(value: object) -> tuple[str, ...]:
    """Those of a table's cells count for their row."""
    if type(value) is list:
        return tuple([name for cell in value for name in cell.anchors])
    return value.anchors if isinstance(value, tree.Anchored) else ()


def anchor_to_cite(value: object) -> str | None:
    return next((a for a in anchors_of(value) if not isinstance(a, tree.LooseAnchor)), None)


def open_after(above: tuple[Section, ...], block: object) -> tuple[Section, ...]:
    """The sections that are open after a block, the outermost first."""
    if not isinstance(block, Heading):
        return above
    opened = Section(block.level, span_text(block.spans), anchor_to_cite(block))
    return (*(section for section in above if section.level < block.level), opened)


def sections_of(blocks: list[Block]) -> list[Section]:
    sections: list[Section] = []
    above: tuple[Section, ...] = ()
    seen: Counter[str] = Counter()
    for index, block in enumerate(blocks):
        if isinstance(block, Heading):
            above = open_after(above, block)
            sections.append(section := above[-1])
            seen[name := _slug(section.title)] += 1
            # No slug has a double hyphen, so these numbers cannot clash with another heading.
            section.id, section.start = name if seen[name] == 1 else f"{name}--{seen[name]}", index
        for section in above:
            section.end = index + 1
    return sections


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.casefold())[:_MAX_ID_CHARS].strip("-") or "section"


def section_of(page: Document, wanted: str) -> Document:
    """A section of the content, or a part that was left out of it."""
    if _OMITTED_ID.fullmatch(wanted):
        return replace(page, blocks=_omitted(page, wanted), parent=page)
    root = Node(page.blocks)
    start, end = _find(root, wanted)
    own, earlier = root.take(start, end), page.blocks[: root.index_at(start)]
    while len(own) > 1 and isinstance(own[-1], PageMarker):
        own.pop()  # it belongs to the next section
    if not isinstance(own[0], PageMarker):
        own[:0] = [block for block in earlier if isinstance(block, PageMarker)][-1:]
    for note in sorted(Notes(root, links=True).cited_in(write_markdown(own), start, end)):
        own += root.take(*note)
    headings = [block for block in earlier if isinstance(block, Heading)]
    return replace(page, blocks=own, earlier_headings=headings, parent=page)


def _omitted(page: Document, wanted: str) -> list[Block]:
    parts = page.original.omitted() if page.original else {}
    if wanted in parts:
        return parts[wanted]
    if parts:
        advice = f"The omitted parts are {', '.join(parts)}."
    elif page.original and page.original.options.main and not page.original.options.select:
        advice = "Nothing sizeable was left out of this page."
    else:
        advice = "Parts are omitted only from HTML, with main on and no select."
    raise Error(Code.NO_MATCH, f"section: no omitted part is {wanted!r}. {advice}")


def _find(root: Node, wanted: str) -> Stretch:
    """By id, by fragment, by heading, or by the one heading that contains the words."""
    sections, name = sections_of(root.value), _slug(wanted)
    found = [s for s in sections if s.id == wanted]
    # A heading's words are not an anchor, even if an anchor is spelt like them.
    is_title = not wanted.startswith("#") and any(s.title == wanted for s in sections)
    if not (found or is_title) and (stretch := _at_anchor(root, wanted.removeprefix("#"))):
        return stretch
    # 5.4 is neither 1.5.4 nor 5.4.1, and C++ is not C, though an id drops those signs.
    signed = set(_SIGNED.findall(wanted.casefold()))
    containing = [s for s in sections if f"-{name}-" in f"-{s.id}-"]
    fitting = [s for s in containing if signed.issubset(_SIGNED.findall(s.title.casefold()))]
    found = found or [s for s in sections if s.title.casefold() == wanted.casefold()]
    found = found or [s for s in fitting if s.id == name]
    found = found or (fitting if fitting or not all(map(str.isdecimal, signed)) else containing)
    if len(found) == 1:
        return _extent(root, found[0].start)
    ids = ", ".join(s.id for s in (found or containing or sections)[:_SUGGESTIONS])
    problem = "several headings match" if found else "no heading or anchor of the content matches"
    advice = f"Ids include {ids}; outline lists all." if ids else "The page has no headings."
    raise Error(Code.NO_MATCH, f"section: {problem} {wanted!r}. {advice}")


def stretch_of(root: Node, fragment: str) -> Stretch | None:
    """A Markdown file has no anchors, and its readers make them from the headings, as we do."""
    ours = (_extent(root, s.start) for s in sections_of(root.value) if s.id == fragment)
    return _at_anchor(root, fragment) or next(ours, None)


def _at_anchor(root: Node, fragment: str) -> Stretch | None:
    """The stretch of a heading's section, an entry, a list, a table's row, or a PDF's page."""
    fragment = fragment.partition(":~:")[0]
    for name in dict.fromkeys((fragment, unquote(fragment), _USER_CONTENT + unquote(fragment))):
        if stretch := _named(root, name):
            return stretch
    pages = {n.value.number: n.start for n in root.children if type(n.value) is PageMarker}
    if not (found := _PAGE.fullmatch(fragment)) or (number := int(found[1])) not in pages:
        return None
    return pages[number], min((at for n, at in pages.items() if n > number), default=root.end)


def _named(parent: Node, name: str) -> Stretch | None:
    for index, child in enumerate(parent.children):
        if name in anchors_of(child.value):
            return _extent(parent, index)
        if not child.is_unit and (inner := _named(child, name)):
            # A term is nothing without its definition, which may even stand after its list.
            if is_term(child.value):
                return _extent(parent, index)
            ends_on_term = inner[1] == child.end and is_term(child.children[-1].value)
            return (inner[0], _extent(parent, index)[1]) if ends_on_term else inner
    return None


def _extent(parent: Node, index: int) -> Stretch:
    """Of a child, with the siblings that belong to it."""
    values, start, end = [child.value for child in parent.children], index, index + 1
    if isinstance(values[index], tree.Entry):
        while start and is_term(values[start - 1]):
            start -= 1
        while end < len(values) and (is_term(values[end - 1]) or not is_term(values[end])):
            end += 1
    elif type(values[index]) is list and not (index == 0 and parent.value.has_header):
        while end < len(values) and values[end][0].repeated:
            end += 1
    elif type(values[index]) is not tree.Footnote:
        # Where another element ends is not known here, and too much is better than too little.
        level = getattr(values[index], "level", 6)
        while end < len(values) and getattr(values[end], "level", 7) > level:
            end += 1
    return parent.children[start].start, parent.children[end - 1].end


def outline(blocks: list[Block], write: Writer) -> list[Block]:
    """A nested list of the headings, each with its section's id and size."""
    sizes = [0, *accumulate(len(write([block])) + 2 for block in blocks)]
    top: list[Block] = []
    parents: list[tuple[int, list[Block]]] = [(0, top)]
    sections = sections_of(blocks)
    ours = {name for section in sections for name in (section.id, section.title)}
    for section in sections:
        # The page's own anchor stands for our id where it can, so that an id is also a fragment.
        # What the headline has is mostly the name of a box around the whole page.
        name = section.anchor or ""
        is_usable = section.start and _PLAIN_ID.fullmatch(name) and name not in ours
        if not is_usable or section.id in anchors_of(blocks[section.start]):
            name = section.id
        size = sizes[section.end] - sizes[section.start] - 2
        spans = [Span(f"{section.title} ("), Span(name, tree.CODE), Span(f", {size:,} chars)")]
        entry = tree.Item(None, [tree.Paragraph(spans)])
        while parents[-1][0] >= section.level:
            parents.pop()
        siblings = parents[-1][1]
        if siblings and isinstance(siblings[-1], tree.ItemList):
            siblings[-1].items.append(entry)
        else:
            siblings.append(tree.ItemList([entry]))
        parents.append((section.level, entry.blocks))
    return top or [tree.Paragraph([Span(f"The page has no headings ({sizes[-1]:,} chars).")])]


class Notes(dict[str, Stretch]):
    """A page's footnotes and link definitions, by their labels."""

    def __init__(self, root: Node, *, links: bool) -> None:
        for node in root.children:
            match node.value:
                case tree.Footnote(label=label):
                    self.setdefault(_key(f"^{label}"), (node.start, node.end))
                # One block of a Markdown document may hold hundreds of definitions.
                case tree.Authored(text, opening="") if _DEFINITION.match(text):
                    found = list(_DEFINITION.finditer(text))
                    bounds = [*(node.start + one.start() for one in found), node.end]
                    for one, stretch in zip(found, pairwise(bounds), strict=True):
                        if links or one[1].startswith("^"):
                            self.setdefault(_key(one[1]), stretch)

    def cited_in(self, markdown: str, start: int = 0, end: int = 0) -> list[Stretch]:
        """In the order of citing, and without those that stand between `start` and `end`."""
        labels = _CITATION.findall(markdown) if self else []
        notes = dict.fromkeys(self.get(_key(label)) for label in labels)
        return [note for note in notes if note and (note[1] <= start or note[0] >= end)]


def _key(label: str) -> str:
    """Labels match whatever their case and spacing."""
    return " ".join(label.casefold().split())
