"""anydoc's document model becomes ours."""

import re
from collections.abc import Iterator

import anydoc

from plainpage.formats.office import marks
from plainpage.formats.office.deck import Slide
from plainpage.formats.office.grid import Merged, Rows, table_of
from plainpage.formats.office.problems import MAX_CELLS, Budget
from plainpage.formats.office.spans import SpanMaker
from plainpage.model import tree
from plainpage.model.building import flattened, spelt
from plainpage.model.tree import Block, Cell, Heading, Item, ItemList, Paragraph, Span
from plainpage.model.words import strip_controls, tidy

_COUNTERS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_MAX_LETTERED = 4000
_MAX_ITEM_NUMBER = 999_999_999
_INSET = re.compile(f"{marks.INSET}([0-9]{{1,9}})\n")
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")


class Translator:
    def __init__(self, maker: SpanMaker, insets: list[list[Block]]) -> None:
        self._insets = dict(enumerate(insets))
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
            case "paragraph" if self._insets and (inset := _INSET.fullmatch(text_of([block]))):
                yield from self._insets.pop(int(inset[1]), ())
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
            label = ""
            if not is_counted and source.marker != "bullet":
                label = tidy(item.marker_label or "") or f"{_spelt(number, source.marker)}."
                self._maker.chars.spend(len(label))
            yield Item(number if is_counted else None, blocks, label)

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
        rows: Rows = {}
        merged: Merged = {}
        for (down, across), blocks in contents.items():
            if spans := flattened(blocks, with_repeats=True):
                rows.setdefault(down, {})[across] = Cell(spans)
            if (cell := table.grid[down][across].cell) and cell.row_span * cell.col_span > 1:
                merged[down, across] = down + cell.row_span - 1, across + cell.col_span - 1
        if rows:
            yield table_of(rows, merged, table.header_rows > 0, self._places)


def text_of(blocks: list[anydoc.Block]) -> str:
    """The words of paragraphs, each ending its line."""
    inlines = ([part for one in b.content or () for part in one.content or [one]] for b in blocks)
    return "".join("".join(part.text or "" for part in parts) + "\n" for parts in inlines)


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
    """After z, Word counts aa, bb, cc."""
    style = _COUNTERS.get(marker, "1")
    if style in "aA" and 0 < number < _MAX_LETTERED:
        return spelt((number - 1) % 26 + 1, style) * ((number + 25) // 26)
    return spelt(number, style)
