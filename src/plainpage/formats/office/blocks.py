"""anydoc reads a file, and its document model becomes ours."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

import anydoc

from plainpage.formats.office.context import Context, Merged, Rows, heading
from plainpage.formats.office.looks import MARK
from plainpage.formats.office.problems import damaged, encrypted
from plainpage.model import tree
from plainpage.model.building import flattened, spelt
from plainpage.model.errors import Code, Error
from plainpage.model.tree import Block, Cell, Item, ItemList, Paragraph, Span
from plainpage.model.words import strip_controls, tidy

_COUNTERS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_MAX_LETTERED = 4000
_MAX_ITEM_NUMBER = 999_999_999
_LANGUAGE = re.compile(r"[\w+#.-]{1,30}")


def translated(
    data: bytes, kind: anydoc.Format, context: Context, stand_ins: dict[int, str] | None = None
) -> list[Block]:
    """`stand_ins` are characters that were written in the place of longer texts."""
    document, translator = _parsed(data, kind), _Translator(context, stand_ins)
    context.notes |= {note.id: partial(translator.blocks, note.blocks) for note in document.notes}
    return translator.blocks(document.blocks)


def plain_text(data: bytes, kind: anydoc.Format) -> str:
    """The words of its paragraphs, one on each line."""
    paragraphs = (block.content or () for block in _parsed(data, kind).blocks)
    inlines = ([part for one in line for part in one.content or [one]] for line in paragraphs)
    return "\n".join("".join(part.text or "" for part in parts) for parts in inlines)


def _parsed(data: bytes, kind: anydoc.Format) -> anydoc.Document:
    try:
        # Unlike anydoc's Markdown functions, to_document has no way to upload a file.
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise encrypted() from None
    except anydoc.ResourceLimitError as problem:
        raise Error(Code.RESPONSE_TOO_LARGE, f"The document is too large: {problem}.") from None
    except anydoc.ConvertError as problem:
        raise damaged(str(problem)) from None


class _Translator:
    def __init__(self, context: Context, stand_ins: dict[int, str] | None) -> None:
        self._context, self._stand_ins = context, stand_ins

    def blocks(self, source: list[anydoc.Block] | None) -> list[Block]:
        kept: list[Block] = []
        for block in (block for one in source or () for block in self._block(one)):
            match kept[-1:], block:
                # OpenDocument may write a sublist as a new list, whose first item holds only that.
                case [ItemList(above)], ItemList([Item(_, [ItemList() as sublist]), *rest]):
                    above[-1].blocks.append(sublist)
                    kept += [ItemList(rest)] if rest else []
                case _:
                    kept.append(block)
        return kept

    def _text(self, holder: anydoc.Block | anydoc.Inline) -> str:
        text = holder.text or ""
        return text.translate(self._stand_ins) if self._stand_ins else text

    def _block(self, block: anydoc.Block) -> Iterator[Block]:
        match block.kind:
            case "paragraph" | "heading":
                raw = list(self._inlines(block.content or [], None))
                if raw and raw[0].text in self._context.insets:
                    yield from self._context.insets[raw[0].text]()
                elif spans := self._context.spans(raw):
                    level = min(max(block.level or 1, 1), 6)
                    yield heading(level, spans) if block.kind == "heading" else Paragraph(spans)
            case "list" if block.list:
                if items := list(self._items(block.list)):
                    yield ItemList(items)
            case "table" if block.table:
                yield from self._table(block.table)
            case "block_quote":
                if inner := self.blocks(block.blocks):
                    yield tree.Quote(inner)
            case "code_block":
                text = strip_controls(MARK.sub("", self._text(block))).strip("\n")
                self._context.chars.spend(len(text))
                if text.strip():
                    language = block.lang or ""
                    yield tree.Code(text, language if _LANGUAGE.fullmatch(language) else "")
            case "math":
                if tex := tidy(MARK.sub("", self._text(block))):
                    yield tree.Formula(tex)
            case "rule":
                yield tree.Rule()

    def _inlines(self, inlines: list[anydoc.Inline], link: str | None) -> Iterator[Span]:
        for inline in inlines:
            match inline.kind:
                case "text":
                    yield Span(self._text(inline), _marks_of(inline.style), link)
                case "link" if inline.target:
                    inner, url = inline.content or [], None
                    if inline.target.kind != "anchor":
                        text = "".join(map(self._text, inner))
                        url = self._context.link(inline.target.value, text)
                        self._context.chars.spend(len(url or "") * len(inner))
                    yield from self._inlines(inner, url)
                case "image":
                    address = inline.source.url if inline.source else None
                    yield from self._context.image(inline.alt or "", address, link)
                case "note_ref":
                    yield self._context.cite(inline.note_id or "")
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
                self._context.chars.spend(len(label))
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
            yield from chain(*contents.values())
            return
        rows: Rows = {}
        merged: Merged = {}
        for (down, across), blocks in contents.items():
            if spans := flattened(blocks, with_repeats=True):
                rows.setdefault(down, {})[across] = Cell(spans)
            if (cell := table.grid[down][across].cell) and cell.row_span * cell.col_span > 1:
                merged[down, across] = down + cell.row_span - 1, across + cell.col_span - 1
        if rows:
            yield self._context.table(rows, merged, table.header_rows > 0)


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
