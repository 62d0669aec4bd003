"""Lines in reading order become blocks, and their words become spans."""

import re
from collections import Counter
from itertools import chain, groupby, islice, pairwise, zip_longest
from operator import attrgetter
from statistics import median_low

from plainpage.formats.pdf.headings import Bookmark, find_titles, name_of
from plainpage.formats.pdf.lines import BULLETS, CAPTION, LEADER, SENTENCE_END, Line
from plainpage.formats.pdf.sheets import Sheet
from plainpage.formats.pdf.tables import Grid, Row, is_bold
from plainpage.formats.pdf.words import Word
from plainpage.model import tree
from plainpage.model.building import heading, joined, lowered, repeat_of
from plainpage.model.tree import Block, Cell, Span
from plainpage.model.words import UNSPACED
from plainpage.model.writers.text import span_text

_NUMBER = re.compile(r"(\d{1,2})[.)]")
_NOT_FIRST = re.compile(r"[2-9–]|1\d")
_PLAIN_LABEL = re.compile(r"[^\W_]{1,12}(?:[-. ][^\W_]{1,12}){0,3}")
_MAX_LIST_DEPTH = 8
_FULL_PAGE = 0.7
"""A table that ends above this share of the height was not cut by the end of the page."""

_DOTS = re.compile(rf" ?(?:{LEADER.pattern}) ?")
_OPEN_URL = re.compile(r"https?:(?://\S*[._?=&#])?$")
_BLANK = re.compile("_{5,}")
_BOTH_HANGUL = re.compile("[가-힣]{2}")
_BOTH_UNSPACED = re.compile(f"[{UNSPACED}\u0e00-\u0eff][^A-Za-z가-힣]|\\d[{UNSPACED}]")
_OWN_HYPHEN = re.compile(r"(?:^\W*(?:\w|self|well|non|cross|half|[A-Z]{2,}s?)|\d\w*)$")
_CONJUNCTIONS = frozenset(["and", "or", "und", "oder"])
_MAX_SPACES = 200


def blocks_of(sheets: list[Sheet], bookmarks: list[Bookmark], *, is_paged: bool) -> list[Block]:
    flow, said = _Flow(sheets, bookmarks), {""}
    # A running header is given once, or not at all if it only names the section.
    names = {name_of(" ".join(it.text for it in title.lines)) for title in flow.titles.values()}
    for last, sheet in pairwise(sheets[:1] + sheets):
        label = sheet.printed or sheet.label
        label = label if _PLAIN_LABEL.fullmatch(label) and label != str(sheet.index + 1) else ""
        parts = ([it for it in note if (name_of(it) or it) not in names] for note in sheet.notes)
        notes = [note for note in dict.fromkeys(map(" ".join, parts)) if note not in said]
        said.update(notes)
        # A page that is left out, blank or a picture ends what stands before it.
        if last.index + 1 != sheet.index or last.is_picture or not (last.lines or last.grids):
            flow.paragraph = flow.table = None
        flow.add_sheet(sheet, tree.PageMarker(sheet.index + 1, label=label), notes)
    return flow.blocks if is_paged else flow.blocks[1:]


def _usual_leading(sheets: list[Sheet]) -> float:
    """The distance between the lines of a paragraph, in font sizes."""
    steps = [
        step
        for above, below in chain(*(pairwise(sheet.lines) for sheet in sheets))
        if above.width > max(12 * above.size, 0.8 * below.width) and above.size == below.size
        if above.words[-1].text[-1].isalpha() and above.widest_gap < 1.5 * above.size
        if 0.9 < (step := (above.baseline - below.baseline) / below.size) < 2.6
    ]
    return median_low(steps) if steps else 1.2


def _marker(line: Line) -> str | None:
    first = line.words[0].text
    is_marker = (len(first) == 1 and first in BULLETS) or _NUMBER.fullmatch(first)
    is_apart = line.words[1:] and not line.words[1].joins and not line.marks & tree.CODE
    # A slide's bullets are small and raised too.
    is_note = line.words[0].marks & tree.SUPERSCRIPT and (first in "*∗" or first[0].isdigit())
    return first if is_marker and is_apart and not is_note else None


def _runs_on(last: Line, line: Line) -> bool:
    """Whether a sentence goes on in the next column or on the next page."""
    if abs(line.size - last.size) > 0.5 or _marker(line) or line.marks & tree.CODE:
        return False
    if SENTENCE_END.search(last.text[-8:]) or LEADER.search(last.text):
        return False
    is_prose = line.width > 15 * line.size and abs(last.width - line.width) < line.size
    is_prose = is_prose and not (last.phrases[1:] or line.phrases[1:] or CAPTION.match(line.text))
    return is_prose or (line.text[0].islower() and last.width > 8 * last.size)


def _is_aside(line: Line, last: Line) -> bool:
    """Footnotes, figures and their captions stand between a paragraph and its rest."""
    is_label = line.font != last.font and line.width < 8 * last.size
    is_other = line.size < last.size - 0.7 or is_label or bool(CAPTION.match(line.text))
    return is_other and not SENTENCE_END.search(last.text)


def _continues(group: list[Line], line: Line, near: list[Line], leading: float) -> bool:
    first, last, size = group[0], group[-1], line.size
    step, shift = (last.baseline - line.baseline) / size, line.left - last.left
    if first.marks & tree.CODE:
        return bool(line.marks & tree.CODE) and 0 < step < 3.2 and line.left > first.left - 6 * size
    margin = max([above.right for above in group[-3:]])
    if -1.5 < step * size / last.size < 0.85 and first.left - size < line.left < margin + 2 * size:
        return True  # the parts of a formula
    is_below = step > 0 and line.left < last.right and last.left < line.right
    if not is_below or abs(size - last.size) > 1.5 or line.direction != last.direction:
        return False
    # The line before ended although the next word would have fitted: a paragraph's last.
    end = last.right + min(line.words[0].right - line.left, 12 * size) + 3 * size
    had_room, is_open = end < max(margin, line.right), not SENTENCE_END.search(last.text[-8:])
    if not had_room and not group[1:]:
        margin = max([it.right for it in near if abs(it.left - last.left) < 5 * size])
        had_room = end + 8 * size * is_open < margin
    is_full = is_open and not had_room and last.width > 12 * size
    # A number or a dash may only happen to begin a line.
    if marker := _marker(line):
        is_flush = is_full and abs(shift) < 1 and _NOT_FIRST.match(marker) and not _marker(first)
        if not is_flush or not (line.words[1].text.islower() or last.words[-1].text.islower()):
            return False
    is_entry = line.widest_gap > 1.5 * size and (first.widest_gap > 1.5 * size or not is_open)
    if is_entry or (last.text[-1].isdigit() and LEADER.search(last.text)):
        return False
    runs_on = is_open and line.text[0].islower()
    if step > leading * 1.2 + 0.05:
        return runs_on and is_full and step < 2.3 and not line.marks & tree.CODE
    is_shifted = abs(shift) > 0.8 * size and abs(shift + line.right - last.right) > 2
    return runs_on or not (had_room or (is_shifted and (len(group) > 1 or shift < -2.5 * size)))


def _cells(grid: Grid, known: set[str]) -> list[list[Cell]]:
    copies = Counter(id(lines) for row in grid.rows for lines in row)
    made: dict[int, list[Span]] = {}

    def cell(lines: list[Line], is_label: bool) -> Cell:
        if id(lines) not in made:
            return Cell(made.setdefault(id(lines), _spans_of(lines, known)))
        # A row's label is no value of the columns that it covers.
        return (not is_label and repeat_of(made[id(lines)], copies[id(lines)] - 1)) or Cell([])

    rows = [[cell(it, at > 0 and it is row[0]) for at, it in enumerate(row)] for row in grid.rows]
    if grid.head > 1:
        head = grid.rows[: grid.head]
        rows[: grid.head] = [[_full_name(head, at, known) for at in range(len(grid.columns))]]
    return rows


def _full_name(head: list[Row], column: int, known: set[str]) -> Cell:
    """A column's name after those of its groups: "Spring / Sunday"."""
    names: dict[int, list[Line]] = {}  # by the number of columns that each covers
    for row in head:
        if lines := row[column]:
            names.setdefault(row.count(lines), []).extend(lines)
    parts = [_spans_of(list(dict.fromkeys(lines)), known) for lines in names.values()]
    return Cell(joined(parts, " / "))


class _Flow:
    def __init__(self, sheets: list[Sheet], bookmarks: list[Bookmark]) -> None:
        self.blocks: list[Block] = []
        self._leading = _usual_leading(sheets)
        self.titles = find_titles(sheets, bookmarks, self._leading)
        self._titled: set[Line] = set()
        # The words at a line's ends may be halves.
        texts = {word.text for sheet in sheets for line in sheet.lines for word in line.words[1:-1]}
        self._known = set(map(_bare, texts))
        self._lists: list[tuple[float, tree.ItemList]] = []  # the open ones, with their margins
        # What the next page may carry on.
        self.paragraph: tuple[tree.Paragraph, Line] | None = None
        self.table: tuple[tree.Table, Grid] | None = None
        self._marker: tree.PageMarker | None = None  # this page's, if those began before it

    def add_sheet(self, sheet: Sheet, marker: tree.PageMarker, notes: list[str]) -> None:
        self._marker, self._lists = marker, []
        self.blocks += [marker, *(tree.Paragraph([Span(note)]) for note in notes)]
        group: list[Line] = []
        for index, (last, line) in enumerate(pairwise([None, *sheet.lines, None])):
            grids, title = sheet.grids.get(last, []), line and self.titles.get(line)
            near = sheet.lines[max(index - 6, 0) : index + 5]
            goes_on = group and line and _continues(group, line, near, self._leading)
            if group and (grids or title or not goes_on):
                self._add_text(group)
                group = []
            for grid in grids:
                self._add_table(grid, sheet, is_first=not last and grid is grids[0])
            if title and self._titled.isdisjoint(title.lines):
                self._titled.update(title.lines)
                self.blocks.append(heading(title.level, _spans_of(title.lines, self._known)))
                self.paragraph, self.table, self._lists = None, None, []
            elif line and line not in self._titled:
                group.append(line)

    def _mark_carried(self, block: tree.Paragraph | tree.Table, before: int) -> None:
        if self._marker:
            self._marker.carries_on, self._marker = (block, before), None

    def _add_table(self, grid: Grid, sheet: Sheet, *, is_first: bool) -> None:
        rows = _cells(grid, self._known)
        table, above = self.table or (tree.Table(rows, has_header=True), grid)
        header, first = ([span_text(c.spans) for c in row] for row in (table.rows[0], rows[0]))
        is_alike = first == header or not is_bold(grid.rows[0])  # another header, another table
        pairs = zip_longest(above.columns, grid.columns, fillvalue=(0, -1e9))
        lines_up = all(a < d and c < b for (a, b), (c, d) in pairs)
        if self.table and is_first and is_alike and lines_up:
            self._mark_carried(table, len(table.rows))
            table.rows += rows[first == header :]
        else:
            for spans in (cell.spans for cell in rows[0]):  # a header is shown in bold anyway
                spans[:] = tree.merge([it._replace(marks=it.marks & ~tree.BOLD) for it in spans])
            self.blocks.append(table := tree.Table(rows, has_header=True))
        is_cut = -grid.lines[-1].baseline > _FULL_PAGE * sheet.height
        self.table, self._lists = (table, grid) if is_cut else None, []

    def _carry_on(self, paragraph: tree.Paragraph, last: Line, lines: list[Line]) -> None:
        """Its last word is written again with the new lines, since it may be half a word."""
        self._mark_carried(paragraph, sum([len(span.text) for span in paragraph.spans]))
        tail, word = paragraph.spans.pop(), last.words[-1]
        kept = tail._replace(text=tail.text.removesuffix(word.text))
        rest = _spans_of([Line([word]), *lines], self._known)
        paragraph.spans += tree.merge([kept, *rest] if kept.text else rest)
        self.paragraph = paragraph, lines[-1]

    def _add_text(self, lines: list[Line]) -> None:
        first, self.table = lines[0], None
        if self.paragraph and _runs_on(last := self.paragraph[1], first):
            is_beside = first.baseline > last.baseline and first.left > last.right
            if self._marker or is_beside:
                self._carry_on(*self.paragraph, lines)
                return
        blocks = self._place_for(first, marker := _marker(first))
        if first.marks & tree.CODE:
            blocks.append(tree.Code(_code_of(lines)))
            self.paragraph = None
            return
        lines = [Line(first.words[1:]), *lines[1:]] if marker else lines
        blocks.append(paragraph := tree.Paragraph(_spans_of(lines, self._known)))
        if not self.paragraph or not _is_aside(lines[0], self.paragraph[1]):
            self.paragraph, self._marker = (paragraph, lines[-1]), None

    def _place_for(self, line: Line, marker: str | None) -> list[Block]:
        """The blocks of the document, or of the item that the line begins or is indented under."""
        lists = self._lists
        # What begins far to the right of an item is in another column.
        while lists and not (-2 if marker else 4) <= line.left - lists[-1][0] < 7 * line.size:
            lists.pop()
        is_sibling = lists and (line.left < lists[-1][0] + 4 or len(lists) == _MAX_LIST_DEPTH)
        margin, own = lists.pop() if marker and is_sibling else (0, None)
        outer = lists[-1][1].items[-1].blocks if lists else self.blocks
        if not marker:
            return outer
        item = tree.Item(int(marker[:-1]) if marker[0].isdigit() else None, [])
        if not own or (own.items[0].number is None) != (item.number is None):
            margin, own = line.left, tree.ItemList([])
            outer.append(own)
        own.items.append(item)
        lists.append((margin, own))
        return item.blocks


def _spans_of(lines: list[Line], known: set[str]) -> list[Span]:
    """`known` holds the document's words, which tell whether a line's end parts two words."""
    words: list[Word] = []
    texts: list[str] = []  # of each word, with the space before it
    for line in lines:
        first, *rest = line.words
        if words and _is_broken(words[-1], first, known):
            texts[-1:] = texts[-1][:-1], first.text
        else:
            is_apart = words and _wraps_at_space(words[-1], first, known)
            texts.append(f" {first.text}" if is_apart else first.text)
        texts += [word.text if word.joins else f" {word.text}" for word in rest]
        words += line.words
    spans: list[Span] = []
    unused = iter(texts)
    for (marks, link), run in groupby(words, attrgetter("marks", "link")):
        text = "".join(islice(unused, len(list(run))))
        if spans and text.startswith(" "):  # the space has only what both its neighbours have
            last, text = spans[-1], text[1:]
            spans.append(Span(" ", marks & last.marks, link if link == last.link else None))
        spans.append(Span(text, marks, link))
    spans = list(map(_shortened, tree.merge(spans) if spans[1:] else spans))
    return lowered(spans) if any(span.marks & tree.SUPERSCRIPT for span in spans) else spans


def _shortened(span: Span) -> Span:
    """Rows of dots and lines to write on say no more for being long."""
    text, marks, link, _ = span
    if marks & tree.CODE or not (". ." in text or ".." in text or "……" in text or "__" in text):
        return span
    return Span(_BLANK.sub("____", _DOTS.sub(" … ", text)), marks, link)


def _wraps_at_space(last: Word, word: Word, known: set[str]) -> bool:
    seam = last.text[-1] + word.text[0]
    if _BOTH_HANGUL.match(seam):  # Korean has spaces, but its lines also break inside words
        return last.spaced or (_bare(last.text) in known and _bare(word.text) in known)
    if seam[0] in "-‐–—/" and (last.text[:-1].strip("-") or last.joins):
        return word.text in _CONJUNCTIONS and seam[0] == "-"  # as in "pre- and post-war"
    is_cut_url = word.link and _bare(last.text + word.text) in word.link.lower() and last.link
    # An address in typewriter type may be broken after any of its signs.
    is_open_url = last.marks & word.marks & tree.CODE and _OPEN_URL.search(last.text)
    return not (is_cut_url or is_open_url or _BOTH_UNSPACED.match(seam))


def _bare(word: str) -> str:
    return word.lower().strip('.,;:()“”"')


def _is_broken(last: Word, word: Word, known: set[str]) -> bool:
    """Whether the hyphen at a line's end is there only because the line ends."""
    start, end = last.text[:-1], word.text
    if last.text[-1] not in "-‐" or not start[-1:].isalpha() or last.marks & tree.CODE:
        return False
    if _bare(start + end) in known:
        return True
    are_words = _bare(start) in known and _bare(end) in known and len(start) > 3
    is_compound = are_words or _bare(f"{start}-{end}") in known
    is_own = is_compound or "-" in start or _OWN_HYPHEN.search(start) or end in _CONJUNCTIONS
    return end[0].islower() and not is_own


def _code_of(lines: list[Line]) -> str:
    """Spaces are not drawn, so indentation and alignment come back from the words' places."""
    longest = max((word for line in lines for word in line.words), key=lambda word: len(word.text))
    width = max((longest.right - longest.left) / len(longest.text), 1)
    margin = min(line.left for line in lines)
    written = []
    for index, line in enumerate(lines):
        if index and lines[index - 1].baseline - line.baseline > 1.9 * line.size:
            written.append("")
        text, at = "", margin
        for word in line.words:
            # PDFium takes the small gaps of letter-spaced code for spaces.
            least = 0 if word.joins or not text or 0 <= word.left - at < 0.23 * word.size else 1
            text += " " * max(least, min(round((word.left - at) / width), _MAX_SPACES)) + word.text
            at = word.right
        written.append(text)
    return "\n".join(written)
