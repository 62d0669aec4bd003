"""Blocks as HTML. Only the tags written here can appear, and all text is escaped."""

from html import escape
from itertools import groupby

from plainpage.model import tree
from plainpage.model.building import item_blocks
from plainpage.model.tree import Block, Cell, Span

_TAGS = {
    tree.CODE: "code",
    tree.SUBSCRIPT: "sub",
    tree.SUPERSCRIPT: "sup",
    tree.STRIKE: "del",
    tree.ITALIC: "em",
    tree.BOLD: "strong",
}


def write_html(blocks: list[Block]) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case tree.Paragraph(spans):
            return f"<p>{_inline(spans)}</p>"
        case tree.Heading(level, spans):
            return f"<h{level}>{_inline(spans)}</h{level}>"
        case tree.Code(text, language):
            named = f' class="language-{escape(language)}"' if language else ""
            return f"<pre><code{named}>{_text(text)}</code></pre>"
        case tree.Verbatim(text):
            return f"<pre>{_text(text)}</pre>"
        case tree.Formula(tex):
            return f'<p class="math">\\[{_text(tex)}\\]</p>'
        case tree.PageMarker(number):
            title = f' title="printed {escape(block.label)}"' if block.label else ""
            return f'<hr id="page-{number}"{title}>'
        case tree.Rule():
            return "<hr>"
        case tree.Quote(blocks):
            return f"<blockquote>{write_html(blocks)}</blockquote>"
        case tree.ItemList(items):
            tag = "ul" if items[0].number is None else "ol"
            return "\n".join([f"<{tag}>", *map(_item, items), f"</{tag}>"])
        case tree.DefinitionList(entries):
            parts = [("dt" if it.is_term else "dd", _contents(it.blocks)) for it in entries]
            return "\n".join(["<dl>", *(f"<{tag}>{html}</{tag}>" for tag, html in parts), "</dl>"])
        case tree.Footnote(label, blocks):
            name = escape(label)
            return f'<div id="note-{name}"><sup>{name}</sup> {_contents(blocks)}</div>'
        case tree.Table(rows, has_header):
            head = f"<thead>{_row(rows[0], 'th')}</thead>" if has_header else ""
            body = "\n".join(_row(row, "td") for row in rows[has_header:])
            return f"<table>{head}<tbody>\n{body}\n</tbody></table>"
        case tree.Authored():
            from plainpage.model.parsing import meaning_of

            return write_html(meaning_of(block))


def _contents(blocks: list[Block]) -> str:
    match blocks:
        case [tree.Paragraph(spans)]:
            return _inline(spans)
    return write_html(blocks)


def _item(item: tree.Item) -> str:
    value = "" if item.number is None else f' value="{item.number}"'
    return f"<li{value}>{_contents(item_blocks(item))}</li>"


def _row(cells: list[Cell], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{_inline(cell.spans)}</{tag}>' for cell in cells)}</tr>"


def _inline(spans: list[Span]) -> str:
    parts = []
    for link, group in groupby(spans, lambda span: span.link):
        html = "".join(map(_span, group))
        parts.append(f'<a href="{escape(link)}">{html}</a>' if link else html)
    return "".join(parts)


def _span(span: Span) -> str:
    html = _text(span.text).replace("\n", "<br>")
    if span.marks & tree.IMAGE:
        html = f'<img src="{escape(span.source)}" alt="{escape(span.text)}">'
    elif span.marks & tree.NOTE:
        return f'<sup><a href="#note-{escape(span.text)}">{html}</a></sup>'
    elif span.marks & tree.MATH:
        html = f'<span class="math">\\({html}\\)</span>'
    for mark, tag in _TAGS.items():
        if span.marks & mark:
            html = f"<{tag}>{html}</{tag}>"
    return html


def _text(text: str) -> str:
    return escape(text, quote=False)
