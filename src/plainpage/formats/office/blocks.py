"""anydoc's document model becomes ours."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

import anydoc

from plainpage.formats.office import marks
from plainpage.formats.office.deck import Slide
from plainpage.formats.office.grid import Row, table_of
from plainpage.formats.office.problems import MAX_CELLS, Budget
from plainpage.formats.office.spans import SpanMaker
from plainpage.model import tree
from plainpage.model.building import flattened, repeat_of
from plainpage.model.tree import Block, Cell, Heading, Item, ItemList, Paragraph, Span, merge
from plainpage.model.words import strip_controls, tidy

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_MAX_SPELT_NUMBER = 4000
_MAX_ITEM_NUMBER = 999_999_999
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")


class Translator:
    def __init__(self, maker: SpanMaker) -> None:
        self._maker = maker
        self._places = Budget(MAX_CELLS, "table cells")

    def blocks(self, source: list[anydoc.Block] | None) -> list[Block]:
        return _with_sublists([block for one in source or () for block in self._block(one)])

    def slides(self, source: list[anydoc.Block]) -> list[Slide]:
        """anydoc gives a slide's notes as a quotation, which follows our mark."""
        slides: list[Slide] = []
        content: list[Block] = []
        has_just_ended = False
        for block in source:
            if has_just_ended and block.kind == "block_quote":
                slides[-1].notes.extend(self.blocks(block.blocks))
            elif has_just_ended := _ends_slide(block):
                slides.append(Slide(_with_sublists(content), []))
                content = []
            else:
                content += self._block(block)
        return slides

    def _block(self, block: anydoc.Block) -> Iterator[Block]:
        match block.kind:
            case "paragraph":
                if spans := self._spans(block):
                    yield Paragraph(spans)
            case "heading":
                if spans := self._spans(block):
                    line = [span._replace(text=span.text.replace("\n", " ")) for span in spans]
                    yield Heading(min(max(block.level or 1, 1), 6), line)
            case "list" if block.list:
                if items := list(self._items(block.list)):
                    yield ItemList(items)
            case "table" if block.table:
                yield from self._table(block.table)
            case "block_quote":
                if inner := self.blocks(block.blocks):
                    yield tree.Quote(inner)
            case "code_block":
                text = strip_controls(marks.MARK.sub("", block.text or "")).strip("\n")
                self._maker.chars.spend(len(text))
                if text.strip():
                    language = block.lang or ""
                    yield tree.Code(text, language if _LANGUAGE.fullmatch(language) else "")
            case "math":
                if tex := tidy(marks.MARK.sub("", block.text or "")):
                    yield tree.Formula(tex)
            case "rule":
                yield tree.Rule()

    def _spans(self, block: anydoc.Block) -> list[Span]:
        return self._maker.finish(list(self._inlines(block.content or [], None)))

    def _inlines(self, inlines: list[anydoc.Inline], link: str | None) -> Iterator[Span]:
        for inline in inlines:
            match inline.kind:
                case "text":
                    yield Span(inline.text or "", _marks_of(inline.style), link)
                case "link" if inline.target:
                    inner, url = inline.content or [], None
                    if inline.target.kind != "anchor":
                        text = "".join(piece.text or "" for piece in inner)
                        url = self._maker.link(inline.target.value, text)
                        self._maker.chars.spend(len(url or "") * len(inner))
                    yield from self._inlines(inner, url)
                case "image":
                    address = inline.source.url if inline.source else None
                    yield from self._maker.image(inline.alt or "", address, link)
                case "note_ref":
                    yield self._maker.note(inline.note_id or "")
                case "line_break":
                    yield Span("\n", 0, link)
                case "math":
                    if tex := tidy(inline.text or ""):
                        yield Span(tex, tree.MATH, link)
                case "checkbox":
                    yield Span("☒ " if inline.checked else "☐ ")

    def _items(self, source: anydoc.List) -> Iterator[Item]:
        """Markdown counts only in digits. The text may cite "(b)" or "2.1", so those are written."""
        entries = list(enumerate(source.items, source.start))
        is_counted = source.marker == "decimal" and all(
            item.marker_label in (None, f"{n}.", f"{n})") and n <= _MAX_ITEM_NUMBER
            for n, item in entries
        )
        for number, item in entries:
            if not (blocks := self.blocks(item.blocks)):
                continue
            if not is_counted and source.marker != "bullet":
                label = tidy(item.marker_label or "") or f"{_spelt(number, source.marker)}."
                self._maker.chars.spend(len(label))
                if isinstance(blocks[0], Paragraph):
                    blocks[0] = Paragraph(merge([Span(f"{label} "), *blocks[0].spans]))
                else:
                    blocks.insert(0, Paragraph([Span(label)]))
            yield Item(number if is_counted else None, blocks)

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        contents = {
            (down, across): blocks
            for down, slots in enumerate(table.grid)
            for across, slot in enumerate(slots)
            if slot.cell and (blocks := self.blocks(slot.cell.blocks))
        }
        # A frame around some text is no table.
        if table.kind == "layout" or len(contents) < 2:
            for blocks in contents.values():
                yield from blocks
            return
        lines = {place: flattened(blocks, with_repeats=True) for place, blocks in contents.items()}
        rows: list[Row] = []
        names = sum(down == 0 for down, _ in lines) if table.header_rows else 0
        for down, slots in enumerate(table.grid):
            row: Row = {}
            for across, slot in enumerate(slots):
                if spans := lines.get((down, across)):
                    row[across] = Cell(spans)
                elif slot.origin_row is not None and slot.origin_col is not None:
                    # Across columns, only a header is repeated: it names each of them.
                    is_wanted = slot.origin_col == across or (down == 0 and names > 1)
                    repeat = repeat_of(lines.get((slot.origin_row, slot.origin_col), []))
                    if is_wanted and repeat:
                        row[across] = repeat
            if not all(cell.repeated for cell in row.values()):
                rows.append(row)
        if rows:
            yield table_of(rows, table.header_rows > 0, self._places)


def _with_sublists(blocks: list[Block]) -> list[Block]:
    """OpenDocument may write a sublist as a new list, whose first item holds nothing else."""
    kept: list[Block] = []
    for block in blocks:
        match kept[-1:], block:
            case [ItemList(above)], ItemList([Item(_, [ItemList() as sublist]), *rest]):
                above[-1].blocks.append(sublist)
                kept += [ItemList(rest)] if rest else []
            case _:
                kept.append(block)
    return kept


def _ends_slide(block: anydoc.Block) -> bool:
    return any(marks.SLIDE_END in (inline.text or "") for inline in block.content or ())


def _marks_of(style: anydoc.Style | None) -> int:
    if style is None:
        return 0
    emphasis = style.bold * tree.BOLD | style.italic * tree.ITALIC | style.strike * tree.STRIKE
    return emphasis | style.code * tree.CODE


def _spelt(number: int, marker: str) -> str:
    if marker == "decimal" or not 0 < number < _MAX_SPELT_NUMBER:
        return str(number)
    text = ""
    if marker.endswith("alpha"):
        rounds, letter = divmod(number - 1, len(ascii_lowercase))
        text = ascii_lowercase[letter] * (rounds + 1)
    else:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if marker.startswith("upper") else text
