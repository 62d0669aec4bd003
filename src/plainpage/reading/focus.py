"""The passages that best match some words, in page order, each with its labels and its context.

The page is divided into passages, and each is tied to those that it makes no sense without. Once
they are ranked, the reply takes the best while they fit, and marks the gaps between them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, Literal

from plainpage.model import tree
from plainpage.model.document import Document
from plainpage.model.errors import PartNotice
from plainpage.model.options import MIN_CHARS
from plainpage.model.tree import Block, Cell, PageMarker
from plainpage.model.writers import Writer
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading import nodes
from plainpage.reading.nodes import GAP, Node, Stretch, bare_text, pause_before, text_of
from plainpage.reading.ranking import Passage, ranked
from plainpage.reading.sections import Notes
from plainpage.reading.terms import Question, languages_of, usual_words

# The share of the best score that a passage needs. A higher bar loses answers.
_MIN_SHARE = 0.3
_MAX_MISFITS = 20
# The best passage is marked if more text than this comes before it.
_FIRST_CHARS = 2000
_BEST = tree.Paragraph([tree.Span("[best match]")])
_ABSENT = "The content does not mention {}. Any passages here are only the nearest."

_PASSAGE_CHARS = 400
_EXAMPLE_CHARS = 2000
_TITLE_CHARS = 200
# A shorter paragraph, such as "For example:", seldom says what it is about.
_STATEMENT_BYTES = 50
_MAX_TERMS = 8
# Levels below those of real headings.
_ITEM_LEVEL, _TITLE_LEVEL = 7, 8
_SENTENCE_END = re.compile(r"[.!?][\"”’)]?\s(?![a-z])|[。！？]")
_LINE_END = re.compile(r"\n")
_PARAGRAPH_END = re.compile(r"\n\n+")
_ITEM_MARK = re.compile(r"^(?:[-+*]|\d+[.)]) ", re.M)
_ITEM_END = re.compile(rf"\n(?={_ITEM_MARK.pattern})", re.M)
_VERSION_NOTE = re.compile(r"(?:\S++ ){1,7}?v?\d+(?:\.\d+)+(?::|\.?\s*$| and later)")
_SECTION_NUMBER = re.compile(r"\s*(?:\d+\.)+\d*\s")
_COLON = re.compile(r"[:：][\s*_]*$")
# In Markdown: a link's target, and the backslash of an escape.
_UNSEEN = re.compile(r"(?<=\])\([^()\s]*\)|\\(?=[_*])")

Labels = tuple[Passage, ...]
Role = Literal[
    "statement",  # prose that says what it is about
    "remark",  # prose that is too short for that
    "version",  # such as "Added in version 3.9."
    "title",  # a short, numbered line, since plain text has no other headings
    "code",
    "list",  # a table too
    "entries",  # definitions, or a footnote
    "aside",  # a quotation, a note or a caution
    "comment",  # in a Markdown document
]
Group = tuple[Role, list[Passage]]
"""The passages of one block."""


def focus(page: Document, query: str, write: Writer, most: int) -> Document | None:
    """None if nothing matches."""
    root, warnings = Node(page.blocks), list(page.warnings)
    passages = _Divider(most).passages(root)
    languages = languages_of(page.lang, usual_words([p.text for p in passages]), query)
    scores, absent = ranked(passages, Question(query, languages), _MIN_SHARE)
    ranking = list(scores)
    if absent:
        warnings.append(PartNotice("IDENTIFIER_ABSENT", _ABSENT.format(", ".join(absent))))
        if len(absent) == len(query.split()):  # nothing else was asked, so this is the answer
            ranking, most = ranking[:1], MIN_CHARS
    if not ranking:
        return replace(page, blocks=[GAP], warnings=warnings, truncated=True) if absent else None
    best = ranking[0]
    if not (blocks := _Reply(root, write, most).filled(ranking)):
        bare, _ = bare_text(best.text, lambda bare: write([GAP, *bare, GAP]), most)
        blocks, warnings = [GAP, *bare, GAP], [*warnings, nodes.MARKUP_DROPPED]
    markers = [n.value for n in root.children_in(0, best.end) if type(n.value) is PageMarker]
    number = markers[-1].number if markers else None
    is_cut = blocks != page.blocks
    return replace(page, blocks=blocks, warnings=warnings, truncated=is_cut, first_page=number)


class _Divider:
    """Its passages are in page order, and small enough for a few to fit within `most`."""

    def __init__(self, most: int) -> None:
        self._size = min(_PASSAGE_CHARS, most // 3)
        self._example_size = min(_EXAMPLE_CHARS, most // 3)

    def passages(self, parent: Node, outer: Labels = (), opened: Labels = ()) -> list[Passage]:
        """Of a run of blocks. `opened` are the labels that it is the text of."""
        found: list[Passage] = []
        groups: list[Group] = []
        page: Labels = ()
        headings: dict[int, Passage] = {}
        for node in parent.children:
            if isinstance(node.value, PageMarker):
                page = (Passage(node.start, node.end, ""),)
            elif level := _level(node, parent):
                self._tie(opened, groups)
                if groups or max(headings, default=0) >= level:
                    opened = ()
                headings = {held: label for held, label in headings.items() if held < level}
                pieces = self._label(node, (*page, *outer, *headings.values()))
                headings[level], opened, groups = pieces[0], (*opened, pieces[0]), []
                found += pieces
            else:
                for role, own in self._groups(node, (*page, *outer, *headings.values())):
                    groups += [(role, own)] if own else []
                    found += own
        self._tie(opened, groups)
        return found

    def _tie(self, labels: Labels, groups: list[Group]) -> None:
        """Link the blocks that follow some labels to each other, and the labels to their opening."""
        short = next((own[0] for role, own in groups if role in ("remark", "title")), None)
        opening = next((own[0] for role, own in groups if role == "statement"), short)
        for label in labels if groups else ():
            label.about = opening or groups[0][1][0]
        # Under "Example" there may be only code, and then the text above says what it shows.
        outer = labels[0].above[-1].about if labels and labels[0].above else None
        lead_in = last_prose = statement = None
        for role, own in groups:
            if role == "comment":  # it does not part a sentence from what that introduces
                own[0].about = statement or opening
                continue
            if lead_in:
                limit = own[0].start + self._example_size
                lead_in.sequel = [part for part in own if part.end <= limit] or own[:1]
                lead_in.sequel_end = own[-1].end
            about = None if role in ("title", "entries") else lead_in
            if role == "code":
                about = lead_in or last_prose or opening or outer
            elif role in ("remark", "aside"):
                about = lead_in or statement or opening
            elif role == "version":
                about = opening if labels else statement
            for passage in own:
                passage.about = passage.about or about
            if role in ("statement", "remark", "version", "title"):
                last_prose = own[-1]
            if role in ("statement", "title"):
                statement = last_prose if role == "statement" else None
            lead_in = own[-1] if role != "code" and _introduces(own[-1].text) else None

    def _groups(self, node: Node, above: Labels) -> Iterator[Group]:
        match node.value:
            case tree.Rule() | tree.Authored(is_content=False):
                pass
            case tree.Code() | tree.Formula():
                yield "code", _pieces(node, above, self._example_size, is_code=True)
            case tree.DefinitionList():
                yield "entries", self._definitions(node, above)
            case tree.ItemList() | tree.Table():
                yield "list", self._list(node, above)
            case tree.Quote():
                yield "aside", self._box(node, above)
            case tree.Footnote():
                yield "entries", self._box(node, above)
            case tree.Authored():
                yield self._authored(node, above)
            case tree.Verbatim():
                for within in _divided(node, _PARAGRAPH_END):
                    yield _prose(_pieces(node, above, self._size, within))
            case _:
                yield _prose(_pieces(node, above, self._size))

    def _label(self, node: Node, above: Labels) -> list[Passage]:
        """Of a very long one, only the start is a label."""
        label, *others = pieces = _pieces(node, above, self._example_size * 2 // 3)
        lines = label.text.split("\n")
        label.is_label, label.heads = True, lines[:1] if type(node.value) is tree.Table else lines
        for piece in others:
            piece.above = (*above, label)
        return pieces

    def _definitions(self, node: Node, above: Labels) -> list[Passage]:
        found: list[Passage] = []
        terms: Labels = ()
        was_term = False
        for entry in node.children:
            if entry.value.is_term:
                label = self._label(entry, above)
                terms = (*(terms[1 - _MAX_TERMS :] if was_term else ()), label[0])
                found += label
            else:
                found += self.passages(entry, (*above, *terms), terms if was_term else ())
            was_term = entry.value.is_term
        return found

    def _list(self, node: Node, above: Labels) -> list[Passage]:
        """A short list or table is one passage, and a long one has passages for each row."""
        has_header = getattr(node.value, "has_header", False)
        rows = node.children[has_header:]
        if node.length <= self._size:
            return [Passage(node.start, node.end, node.text, above, heads=_heads(rows))]
        header = self._label(node.children[0], above) if has_header else []
        above = (*above, *header[:1])
        divide = self._row if type(node.value) is tree.Table else self._box
        found = [passage for row in rows for passage in divide(row, above)]
        if header:
            header[0].heads, header[0].about = (), found[0] if found else None
        return header + found

    def _row(self, row: Node, above: Labels) -> list[Passage]:
        pieces = _pieces(row, above, self._example_size)
        pieces[0].heads = pieces[0].text.split("\n")[:1]
        if len(pieces) > 1 and (cell := row.children[0]).length <= self._size:
            name = Passage(cell.start, cell.end, cell.text)
            for piece in pieces[1:]:
                piece.above = (*above, name)
        return pieces

    def _box(self, box: Node, above: Labels) -> list[Passage]:
        is_item = type(box.value) is tree.Item
        if box.length <= self._size:
            heads = _heads([box]) if is_item else ()
            return [Passage(box.start, box.end, box.text, above, heads=heads)]
        found = self.passages(box, above)
        if found and is_item and not found[0].is_label:
            found[0].heads = found[0].text.split("\n")[:1]
            for passage in found[1:]:
                passage.about = passage.about or found[0]
        return found

    def _authored(self, node: Node, above: Labels) -> Group:
        """A block of a Markdown document, which has no children to go by."""
        opening, text = node.value.opening.lstrip(), node.text
        if opening.startswith(("```", "~~~")) or text.startswith(("    ", "\t")):
            return "code", _pieces(node, above, self._example_size, is_code=True)
        is_list, rows = opening or _ITEM_MARK.match(text), [(node.start, node.end)]
        if is_list and node.length > self._size:
            rows = _divided(node, _LINE_END if opening else _ITEM_END)
        own = [part for row in rows for part in _pieces(node, above, self._size, row)]
        for passage in own:
            passage.text = _UNSEEN.sub("", passage.text)
            lines = passage.text.split("\n") if is_list else ()
            passage.heads = [_ITEM_MARK.sub("", line).lstrip("| ") for line in lines]
        if opening:
            own[0].text += f"\n{opening}"  # or nothing would find the table's header
        if text.startswith("<!--") and text.endswith("-->"):
            return "comment", own
        if is_list or text.startswith(">"):
            return "list" if is_list else "aside", own
        return _prose(own)


def _prose(own: list[Passage]) -> Group:
    text = own[0].text
    if _is_numbered_line(text):
        return "title", own
    if _VERSION_NOTE.match(text):
        return "version", own
    return "remark" if _is_short(text) else "statement", own


def _introduces(text: str) -> bool:
    return bool(_COLON.search(text[-8:])) or _is_numbered_line(text)


def _is_numbered_line(text: str) -> bool:
    """A title in plain text, or a step in a Markdown document."""
    return bool(_SECTION_NUMBER.match(text)) and _is_short(text)


def _is_short(text: str) -> bool:
    # Bytes, because a Chinese character says about as much as three letters.
    return len(text[:_STATEMENT_BYTES].encode(errors="replace")) < _STATEMENT_BYTES


def _is_link(node: Node) -> bool:
    if isinstance(span := node.value, tree.Span):
        return bool(span.link or span.marks & tree.IMAGE or not span.text.strip(" ()"))
    return bool(node.children) and all(map(_is_link, node.children))


def _heads(rows: list[Node]) -> list[str]:
    """An entry in a table of contents names a thing without defining it."""
    return [row.text.partition("\n")[0] for row in rows if not _is_link(row)]


def _level(node: Node, parent: Node) -> int:
    """That of a heading, or of a block that serves as one. Others have 0."""
    match node.value:
        case tree.Heading(level):
            return level
        case tree.Paragraph(spans) if node.length <= _TITLE_CHARS:
            if node.start == parent.start and type(parent.value) is tree.Item:
                return _ITEM_LEVEL
            is_bold = all(span.marks & tree.BOLD or span.text.isspace() for span in spans)
            return _TITLE_LEVEL if is_bold and not node.text.endswith((".", "!", "。")) else 0
        case tree.Table([_]) if node.length <= _TITLE_CHARS:
            return _TITLE_LEVEL  # its one row boxes the signature of what follows
    return 0


def _divided(node: Node, ending: re.Pattern[str]) -> list[Stretch]:
    ends = [node.start + found.end() for found in ending.finditer(node.text)]
    return list(pairwise(sorted({node.start, *ends, node.end})))


def _pieces(
    node: Node, above: Labels, size: int, within: Stretch | None = None, *, is_code: bool = False
) -> list[Passage]:
    """Of about `size` each, and ending at a pause where there is one."""
    start, stop = within or (node.start, node.end)
    if stop - start == node.length <= size * 3 // 2:
        return [Passage(start, stop, node.text, above)]
    pause = _LINE_END if is_code else _SENTENCE_END
    text, pieces = nodes.padded_text(node.value), []
    while start < stop:
        end, at = stop, start - node.start
        if stop - start > size * 3 // 2:
            pauses = pause.finditer(text, at + size // 3, at + size * 3 // 2)
            goal = min((p.end() - at for p in pauses), key=lambda n: abs(size - n), default=size)
            end = pause_before(node, start, start + goal)
        parts = node.children and node.take(start, end)
        own = text_of(parts) if parts else text[at : end - node.start]
        pieces.append(Passage(start, end, own, above))
        start = end
    return pieces


def _with_labels(passages: list[Passage]) -> list[Passage]:
    return [label for passage in passages for label in passage.above] + passages


class _Reply:
    """The stretches chosen so far, which fit within `most` when written."""

    def __init__(self, root: Node, write: Writer, most: int) -> None:
        self._root, self._write, self._most = root, write, most
        self._notes = Notes(root, links=write is write_markdown)  # no other format shows them
        self._chosen: set[Stretch] = set()
        self._additions: list[set[Stretch]] = []
        self._chars = 0

    def filled(self, ranking: list[Passage]) -> list[Block]:
        """Empty if not even the best passage fits."""
        best, misfits = ranking[0], 0
        context, nearest = best.with_context(), best.above[-1:]
        # Under a tight limit, the best passage matters more than what goes with it.
        choices = _with_labels(context), [*nearest, *context], [*nearest, best], [best]
        if not any(map(self._add, choices)):
            return []
        for passage in ranking[1:]:
            misfits += not self._add(_with_labels(passage.with_context()))
            if misfits > _MAX_MISFITS:
                break
        while True:
            before = sum(end - start for start, end in self._chosen if end <= best.start)
            is_buried = before > _FIRST_CHARS and len(self._additions) > 1
            blocks = _with_gaps(self._root, self._chosen, best.start if is_buried else -1)
            if len(self._write(blocks)) <= self._most:
                return blocks
            self._chosen -= self._additions.pop()

    def _add(self, passages: list[Passage]) -> bool:
        """All of them or none, and then as many of the notes that they cite as fit."""
        if not (added := {(passage.start, passage.end) for passage in passages} - self._chosen):
            return True
        if not self._take(added):
            return False
        markdown = write_markdown(_with_gaps(self._root, added)) if self._notes else ""
        for note in self._notes.cited_in(markdown):
            if note not in self._chosen and not self._take({note}):
                break
        return True

    def _take(self, added: set[Stretch]) -> bool:
        # Adding up is quicker than writing everything again, but counts shared markup twice.
        if (chars := self._chars + self._size(added)) > self._most:
            chars = self._size(self._chosen | added)
        if chars <= self._most:
            self._chosen |= added
            self._chars = chars
            self._additions.append(added)
        return chars <= self._most

    def _size(self, stretches: set[Stretch]) -> int:
        least = sum([end - start for start, end in stretches])
        return least if least > self._most else len(self._write(_with_gaps(self._root, stretches)))


def _with_gaps(root: Node, stretches: Iterable[Stretch], best: int = -1) -> list[Block]:
    """Several stretches as one list of blocks, with a mark for each gap and for offset `best`."""
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        # One character between two stretches is a rule or a page marker, which needs no mark.
        if joined and joined[-1][1] + 1 >= start:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    bounds = [(start, best, end) if start < best < end else (start, end) for start, end in joined]
    parts = _marked(root, [stretch for some in bounds for stretch in pairwise(some)], 0, best)
    return [*parts, GAP] if joined[-1][1] < root.end else parts


def _marked(parent: Node, stretches: list[Stretch], reached: int, best: int) -> list[Any]:
    """The children, or the pieces of a unit. A mark stands in the innermost value around it."""
    shares: defaultdict[Node, list[Stretch]] = defaultdict(list)
    for start, end in stretches:
        for child in parent.children_in(start, end):
            shares[child].append((max(start, child.start), min(end, child.end)))
    parts: list[Any] = []
    for child, own in shares.items():
        for share in [[stretch] for stretch in own] if child.is_unit else [own]:
            start = share[0][0]
            parts += [GAP] * (start > reached) + [_BEST] * (start == best)
            parts += _with_marks_inside(child, share, -1 if start == best else best)
            reached = share[-1][1]
    return parts


def _with_marks_inside(node: Node, stretches: list[Stretch], best: int) -> list[Any]:
    value, has_start = node.value, stretches[0][0] == node.start
    if node.is_unit or stretches == [(node.start, node.end)]:
        return [piece] if (piece := node.sliced(*stretches[0])) else []
    if not (parts := _marked(node, stretches, stretches[0][0], best)):
        return []
    if isinstance(value, tree.Table):
        # A cell that repeats the one above it must be spelt out, as that may be left out.
        rows = [[Cell(c.spans) for c in (row if type(row) is list else [row])] for row in parts]
        return [tree.Table(rows, value.has_header and has_start)]
    if isinstance(value, tree.ItemList | tree.DefinitionList):
        runs = groupby(parts, lambda part: type(part) is tree.Paragraph)
        return [b for is_mark, [*run] in runs for b in (run if is_mark else [type(value)(run)])]
    if isinstance(value, tree.Item) and not has_start and isinstance(parts[0], tree.ItemList):
        parts.insert(0, GAP)  # or two bullets would share a line
    return [replace(value, blocks=parts)]
