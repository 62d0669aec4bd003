"""Reading order, tables and likely headings, as liteparse finds them.

Only its regions are used. Its text drops words, indentation and punctuation, so the regions are
filled with PDFium's words, and each word lands in exactly one.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise

from liteparse import LiteParse
from liteparse.types import AnnotationRect, LayoutBlock, ParsedPage, ParseError

from plainpage.formats.pdf.forms import with_answers
from plainpage.formats.pdf.lines import Line, as_drawn, as_read
from plainpage.formats.pdf.order import in_order
from plainpage.formats.pdf.ruled import ruled_grids
from plainpage.formats.pdf.sheets import Grid, Places, Sheet
from plainpage.formats.pdf.tables import LABEL, grid_of, take_header, take_row
from plainpage.formats.pdf.words import Box, Word, is_next_word
from plainpage.model import tree
from plainpage.model.lazy import lazy

_PAGES_AT_ONCE = 50
_TOKEN = re.compile(r"[^\W_]+")
_MAX_WORDS = 5000
"""On one page. liteparse's time grows faster than the words, and such a page is a map or plan."""


@dataclass(eq=False)
class _Slot:
    """A block of text or a table's cell."""

    rank: int
    box: Box | None
    text: str
    row: list["_Slot"] = field(default_factory=list)
    """The cells of its row, if it is one."""
    words: list[Word] = field(default_factory=list)

    @lazy
    def expected(self) -> Counter[str]:
        return Counter(_TOKEN.findall(self.text.casefold()))

    def claims(self, word: Word) -> bool:
        """Whether its text has the word, once more than it has claimed so far."""
        token = _TOKEN.search(word.text.casefold())
        if not token or not self.expected[token[0]]:
            return False
        self.expected[token[0]] -= 1
        return True


def lay_out(data: bytes, sheets: list[Sheet], *, has_form: bool = False) -> None:
    wanted = []
    for number, sheet in enumerate(sheets, 1):
        if (sheet.lines or has_form) and len(sheet.words) <= _MAX_WORDS:
            wanted.append(number)
    for start in range(0, len(wanted), _PAGES_AT_ONCE):
        parser = LiteParse(
            ocr_enabled=False,  # its OCR would download a model
            quiet=True,
            target_pages=",".join(map(str, wanted[start : start + _PAGES_AT_ONCE])),
            max_pages=len(sheets),
            continue_on_page_error=True,  # such a page stays in drawing order
            extract_blocks=True,
            extract_form_fields=has_form,
            extract_links=False,
            extract_vector_graphics=True,
            keep_headers_footers=True,
        )
        for page in _parsed(parser, data):
            _arrange(sheets[page.page_num - 1], page)


def _parsed(parser: LiteParse, data: bytes) -> list[ParsedPage]:
    """No pages if it fails. Their words are all there, and stay in drawing order."""
    try:
        # It would hand what does not start like a PDF to other programs.
        return list(parser.parse(data[data.find(b"%PDF-") :]).pages)
    except BaseException as failure:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if isinstance(failure, ParseError) or type(failure).__name__ == "PanicException":
            return []
        raise


def _arrange(sheet: Sheet, page: ParsedPage) -> None:
    blocks = [block for block in page.blocks or [] if block.kind not in ("rule", "figure")]
    regions = [_slots(rank, block) for rank, block in enumerate(blocks)]
    lines = with_answers(sheet.lines, page.form_fields or [])
    slots = [slot for rows in regions for row in rows for slot in row]
    homes = _fill(Places(sheet.view, [(slot.box, slot) for slot in slots if slot.box]), lines)
    ruled = ruled_grids(page.vector_graphics.lines, lines) if page.vector_graphics else []
    torn = _torn(lines, homes) if any(block.rows for block in blocks) else Counter()
    proposed = []
    for rank, (block, rows) in enumerate(zip(blocks, regions, strict=True)):
        if block.kind == "heading":
            sheet.headings.update(rows[0][0].words)
        elif block.rows and torn[rank] * 4 < sum(bool(slot.words) for row in rows for slot in row):
            proposed.append(grid_of([[as_read(as_drawn(s.words)) for s in row] for row in rows]))
    grids, tabled = [], set[Word]()
    # Where both found a table, the one with more words has missed less. Rules win a tie.
    for grid in sorted(filter(None, ruled + proposed), key=lambda grid: -len(grid.words)):
        if tabled.isdisjoint(words := grid.words):
            grids.append(grid)
            tabled.update(words)
    ranks = {word: home.rank for word, home in homes.items()}
    ranked = [(min(ranks.get(word, len(blocks)) for word in grid.words), grid) for grid in grids]
    sheet.lines, sheet.is_laid_out = [], True
    loose = [
        (rank, line)
        for rank, line in _ranked(lines, ranks, tabled)
        if not any(take_row(grid, line) for grid in grids)
    ]
    for item in in_order(loose, ranked):
        if isinstance(item, Grid):
            if (
                sheet.lines
                and len(sheet.lines) not in sheet.grids
                and take_header(item, sheet.lines[-1])
            ):
                sheet.lines.pop()
            sheet.grids.setdefault(len(sheet.lines), []).append(item)
        else:
            sheet.lines.append(item)


def _box(rect: AnnotationRect) -> Box:
    return Box(rect.x, rect.y, rect.x + rect.width, rect.y + rect.height)


def _slots(rank: int, block: LayoutBlock) -> list[list[_Slot]]:
    whole = _box(block.bbox) if block.bbox else None
    if not block.rows or not whole:
        return [[_Slot(rank, whole, block.text or " ".join(block.lines or []))]]
    rows = []
    for cells in [block.header or [], *block.rows]:
        boxes = [_box(cell.bbox) for cell in cells if cell.bbox] or [whole]
        # A cell with text but no place of its own may lie anywhere in its row.
        row = whole._replace(top=min(b.top for b in boxes), bottom=max(b.bottom for b in boxes))
        places = [_box(cell.bbox) if cell.bbox else row if cell.text else None for cell in cells]
        beside: list[_Slot] = []
        beside += [_Slot(rank, box, c.text, beside) for box, c in zip(places, cells, strict=True)]
        rows.append(beside)
    return rows


def _fill(places: Places[_Slot], lines: list[Line]) -> dict[Word, _Slot]:
    """The slot of each word that has one."""
    homes = {}
    last: _Slot | None = None
    for line in lines:
        for index, word in enumerate(line.words):
            slots = places.at(word)
            if word.joins and index and last:
                home: _Slot | None = last
            elif len(slots) == 1 and not slots[0].row:
                home = slots[0]
            else:
                # Slots overlap, and a cell's box may be a guess or cover only its first line.
                near = slots or [slot for slot in [last, *places.at(word, above=1.2)] if slot]
                likely = chain(near, near[0].row if near else [])
                home = next((slot for slot in likely if slot.claims(word)), None)
                home = home or (slots[0] if slots else last if index else None)
            if home:
                homes[word] = home
                home.words.append(word)
            last = home
    return homes


def _torn(lines: list[Line], homes: dict[Word, _Slot]) -> Counter[int]:
    """For each region, how often its slots part two words that only a space divides."""
    torn: Counter[int] = Counter()
    for last, word in (pair for line in lines for pair in pairwise(line.words)):
        if homes.get(last) is not homes.get(word) and is_next_word(last, word):
            ranks = [homes[side].rank for side in (last, word) if side in homes]
            # A label may span cells, but a sentence that leaves the table is worse.
            torn.update(ranks[:1] if ranks == ranks[:1] * 2 else ranks * 3)
    return torn


def _ranked(lines: list[Line], ranks: dict[Word, int], tabled: set[Word]) -> list[tuple[int, Line]]:
    """The lines outside tables, cut where they cross a gap into another region."""

    def is_cut(line: Line, last: Word, word: Word) -> bool:
        if (last in tabled) != (word in tabled):
            return True
        gap = word.left - last.right
        if gap < 0.8 * word.size or ranks.get(last) == ranks.get(word) or gap < 1.5 * line.space:
            return False
        is_entry = LABEL.fullmatch(last.text) or (word is line.words[-1] and word.text.isdigit())
        return not (last.marks & word.marks & tree.CODE or is_entry)

    ranked: list[tuple[int, Line]] = []
    rank = -1
    for piece in (piece for line in lines for piece in line.split(partial(is_cut, line))):
        # What lies in no region follows what was drawn before it.
        rank = next((ranks[word] for word in piece.words if word in ranks), rank)
        if piece.words[0] not in tabled:
            ranked.append((rank, piece))
    return ranked
