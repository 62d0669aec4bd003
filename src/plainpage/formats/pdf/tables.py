"""Tables: rows of words with gutters that run down through all of them."""

from bisect import bisect_right
from collections.abc import Container
from itertools import pairwise
from typing import NamedTuple

from plainpage.document import model
from plainpage.document.model import Cell, Table
from plainpage.formats.pdf.prose import spans_of
from plainpage.formats.pdf.sheets import Line, Sheet, Stroke, Word

_TOLERANCE = 3
_MAX_RULES = 2000
_MIN_GUTTER = 0.55
"""Between ruled columns, in font sizes."""
_WIDE_GAP = 1.3
"""Without rules it takes more to convince."""


class Found(NamedTuple):
    table: Table
    lines: list[Line]


def find_tables(sheet: Sheet, known: Container[str]) -> list[Found]:
    found = []
    taken: set[Line] = set()
    stacks = _stacks(sheet.across[:_MAX_RULES])
    every_rule = [rule for stack in stacks for rule in stack]
    for rules in stacks:
        for part in _between_prose(rules, sheet.lines, every_rule):
            lines = [line for line in _inside(part, sheet.lines) if line not in taken]
            if table := _build(
                lines, [rule.at for rule in part], _ruled_columns(part, sheet.down), known
            ):
                found.append(Found(table, lines))
                taken.update(lines)
    for lines in _gapped_runs([line for line in sheet.lines if line not in taken]):
        if table := _build(lines, [], [], known):
            found.append(Found(table, lines))
    return found


def _stacks(strokes: list[Stroke]) -> list[list[Stroke]]:
    """Horizontal rules of one width, from the top down. A rule may be drawn cell by cell."""
    rules: list[Stroke] = []
    for stroke in sorted(strokes, key=lambda s: (-round(s.at / 2), s.start)):
        last = rules[-1] if rules else None
        if (
            last
            and abs(last.at - stroke.at) < 2
            and last.start - 1 <= stroke.start <= last.end + _TOLERANCE
        ):
            rules[-1] = last._replace(end=max(last.end, stroke.end))
        else:
            rules.append(stroke)
    stacks: list[list[Stroke]] = []
    for rule in rules:
        alike = (
            s
            for s in stacks
            if abs(s[0].start - rule.start) + abs(s[0].end - rule.end) < 2 * _TOLERANCE
        )
        if stack := next(alike, None):
            stack.append(rule)
        else:
            stacks.append([rule])
    return [stack for stack in stacks if len(stack) > 2]


def _inside(rules: list[Stroke], lines: list[Line]) -> list[Line]:
    top, bottom = rules[0], rules[-1]
    return [
        line for line in lines
        if bottom.at < line.baseline < top.at and top.start - _TOLERANCE <= line.left < top.end
    ]  # fmt: skip


def _between_prose(
    rules: list[Stroke], lines: list[Line], others: list[Stroke]
) -> list[list[Stroke]]:
    """Tables of one width share a stack, and so do the boxes around notes.

    What lies between them has no gap in any line, or has rules that belong to something else.
    """
    start, end = rules[0].start, rules[0].end
    foreign = [
        rule.at for rule in others
        if rule.start < end and rule.end > start and (rule.start < start - 2 or rule.end > end + 2)
    ]  # fmt: skip
    parts, filled = [[rules[0]]], [0]
    for above, below in pairwise(rules):
        band = _inside([above, below], lines)
        is_tall = band and above.at - below.at >= 25
        if is_tall and (
            not _gutters(band, _MIN_GUTTER)
            or any(below.at + 2 < at < above.at - 2 for at in foreign)
        ):
            parts.append([below])
            filled.append(0)
        else:
            parts[-1].append(below)
            filled[-1] += bool(band)
    return [part for part, bands in zip(parts, filled, strict=True) if bands > 1]


def _ruled_columns(rules: list[Stroke], down: list[Stroke]) -> list[float]:
    top, bottom = rules[0], rules[-1]
    places = sorted(
        stroke.at for stroke in down
        if top.start + _TOLERANCE < stroke.at < top.end - _TOLERANCE
        and bottom.at < (stroke.start + stroke.end) / 2 < top.at
    )  # fmt: skip
    return places[:1] + [right for left, right in pairwise(places) if right - left > _TOLERANCE]


def _gutters(lines: list[Line], least: float) -> list[float]:
    """The middles of the vertical strips that no word enters."""
    words = sorted((word for line in lines for word in line.words), key=lambda word: word.left)
    found, reach = [], words[0].right
    for word in words[1:]:
        if word.left - reach > least * word.size:
            found.append((word.left + reach) / 2)
        reach = max(reach, word.right)
    return found


def _gapped_runs(lines: list[Line]) -> list[list[Line]]:
    """Three or more lines in a row that are each split by wide gaps, and are not code."""
    runs: list[list[Line]] = [[]]
    for line in lines:
        is_gapped = any(b.left - a.right > _WIDE_GAP * a.size for a, b in pairwise(line.words))
        is_candidate = (
            is_gapped
            and not line.is_all(model.CODE)
            and ". . ." not in line.text
            and line.words[0].text not in "•◦▪–-"
        )
        if not is_candidate or (
            runs[-1] and not 0 < runs[-1][-1].baseline - line.baseline < 3 * line.size
        ):
            runs.append([])
        if is_candidate:
            runs[-1].append(line)
    return [run for run in runs if len(run) > 2]


def _build(
    lines: list[Line], rules: list[float], columns: list[float], known: Container[str]
) -> Table | None:
    if len(lines) < 2 or (not columns and all(line.is_all(model.CODE) for line in lines)):
        return None
    columns = columns or _gutters(lines, _MIN_GUTTER if rules else _WIDE_GAP)
    if not columns:
        return None
    rows = []
    for row in _rows(lines, rules, columns):
        cells: list[list[Word]] = [[] for _ in range(len(columns) + 1)]
        for line in row:
            column = 0
            for word in line.words:
                column = column if word.joins else bisect_right(columns, word.left + 1)
                cells[column].append(word)
        rows.append([Cell(spans_of(cell, known)) for cell in cells])
    return Table(rows, has_header=True) if len(rows) > 1 else None


def _rows(lines: list[Line], rules: list[float], columns: list[float]) -> list[list[Line]]:
    """By the rules if every row has one; otherwise a row starts with text in the first column."""
    if len(rules) > 4 or len(lines) < len(rules):
        tops = [-at for at in rules]
    else:
        starters = [line for line in lines if line.left < columns[0]]
        tops = sorted(
            [-at for at in rules] + [-line.baseline - 0.7 * line.size for line in starters]
        )
    rows: dict[int, list[Line]] = {}
    for line in lines:
        rows.setdefault(bisect_right(tops, -line.baseline), []).append(line)
    return [rows[index] for index in sorted(rows)]
