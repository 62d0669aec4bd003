"""The score of opendataloader-bench: reading order, tables and headings, each from 0 to 1."""

import re
from dataclasses import dataclass, field
from html import escape

import turbohtml
from apted import APTED, Config
from rapidfuzz.distance import Indel, Levenshtein

_PIPE_TABLE = re.compile(r"^(\|.*\|) *\n\|[ :|-]*-[ :|-]*\| *((?:\n\|.*\| *)*)", re.M)
_HEADING = re.compile(r"^#{1,6}\s+(.*)$", re.M)


@dataclass(eq=False)
class Node:
    kind: object
    text: str = ""
    children: list["Node"] = field(default_factory=list)

    @property
    def size(self) -> int:
        return 1 + sum(child.size for child in self.children)


class Costs(Config):
    def rename(self, a: Node, b: Node) -> float:
        return Levenshtein.normalized_distance(a.text, b.text) if a.kind == b.kind else 1


def scores(truth: str, output: str) -> tuple[float, float | None, float | None]:
    """None for tables or headings if the truth has none."""
    texts = [_PIPE_TABLE.sub(_as_html, text) for text in (truth, output)]
    return (
        Indel.normalized_similarity(*map(_collapsed, texts)),
        _similarity(*map(_tables, texts)),
        _similarity(*map(_headings, texts)),
    )


def _collapsed(text: str) -> str:
    return " ".join(text.split())


def _as_html(table: re.Match[str]) -> str:
    def row(line: str, tag: str) -> str:
        cells = re.split(r"(?<!\\)\|", line.strip()[1:-1])
        return f"<tr>{''.join(f'<{tag}>{escape(c.strip(), False)}</{tag}>' for c in cells)}</tr>"

    body = "".join(row(line, "td") for line in table[2].split("\n")[1:])
    return f"<table>{row(table[1], 'th')}{body}</table>"


def _tables(text: str) -> Node | None:
    def cell(element) -> Node:
        spans = (int(element.attrs.get(name) or 1) for name in ("colspan", "rowspan"))
        return Node(tuple(spans), _collapsed(element.text))

    tables = [
        Node("table", "", [Node("tr", "", [*map(cell, row.select("td, th"))]) for row in rows])
        for source in re.findall(r"<table.*?</table>", text, re.S)
        for rows in [turbohtml.parse(source).select("tr")]
    ]
    return Node("root", "", tables) if tables else None


def _headings(text: str) -> Node | None:
    def content(part: str) -> list[Node]:
        return [Node("content", _collapsed(part))] if part.strip() else []

    opening, *parts = _HEADING.split(text)
    headings = [
        Node("heading", _collapsed(title), content(body))
        for title, body in zip(parts[::2], parts[1::2], strict=True)
    ]
    return Node("root", "", content(opening) + headings) if headings else None


def _similarity(truth: Node | None, output: Node | None) -> float | None:
    if not truth or not output:
        return 0 if truth else None
    distance = APTED(truth, output, Costs()).compute_edit_distance()
    return max(0, 1 - distance / max(truth.size, output.size))
