"""Tables that white space holds together."""

import re
from bisect import bisect_left
from itertools import chain, pairwise
from statistics import median

from plainpage.formats.pdf.lines import CAPTION, LABEL, LEADER, SENTENCE_END, Line, in_rows, joined
from plainpage.formats.pdf.tables import (
    FIGURE,
    MAX_HEAD,
    Columns,
    Grid,
    Row,
    Rule,
    bridged,
    is_bold,
    is_value,
    names_group,
    records,
    stacked,
)
from plainpage.formats.pdf.words import Word
from plainpage.model import tree

_MAX_COLUMNS = 60
_PAGE = re.compile("[0-9]{1,3}|[ivx]+")
_LED_TO_ONE = re.compile(rf"(?:{LEADER.pattern})\s?\S*$")
_MATH_FONTS = (b"CMMI", b"CMSY", b"CMEX", b"LMMath")
Level = list[Line]  # the phrases on one baseline


def aligned_grids(lines: list[Line], rules: list[Rule]) -> list[Grid]:
    """A grid of one row is no table, but columns of text."""
    levels = in_rows([phrase for line in lines for phrase in line.phrases])
    grids, start, free = [], 0, 0
    while start < len(levels) - 1:
        end = _end(levels, start, rules) if _is_split(levels[start]) else start + 1
        if end > start + 1:
            while start > free and _heads(levels[start - 1], levels[start:end]):
                start -= 1
            if grid := _aligned_grid(levels[start:end], rules):
                grids.append(grid)
                free = end
        start = end
    return grids


def _is_split(level: Level) -> bool:
    is_item = len(level) == 2 and LABEL.fullmatch(level[0].text)
    return 1 < len(level) < _MAX_COLUMNS and not is_item and not _is_foreign(level)


def _is_foreign(level: Level) -> bool:
    """A caption, or an entry of printed contents. In a table, leaders lead to several figures."""
    end = "\t".join([phrase.text[-30:] for phrase in level[-2:]])
    return bool(CAPTION.match(level[0].text) or _LED_TO_ONE.search(end))


def _step(upper: Level, lower: Level) -> float:
    return (upper[0].baseline - lower[0].baseline) / lower[0].size


def _end(levels: list[Level], start: int, rules: list[Rule]) -> int:
    """Of the levels that keep to the gutters of those above them."""
    end, model = start + 1, levels[start]
    left, right, size = model[0].left, model[-1].right, model[0].size
    rules = [rule for rule in rules if rule.passes(left, size) and rule.passes(model[-1].left)]
    is_open = any(abs(rule.at - model[0].baseline) < 2 * size for rule in rules)
    for at in range(start + 1, len(levels)):
        level, first, step = levels[at], levels[at][0], _step(levels[at - 1], levels[at])
        is_ruled = any(0 < rule.at - first.baseline < step * first.size for rule in rules)
        is_title = first.size > size * (1.04 if first.marks & tree.BOLD and not level[2:] else 1.25)
        was_margin = at == start + 1 and step > 2.2 and first.size < size - 1
        was_margin = was_margin and not (is_ruled and _is_flush(model, level))
        if step > (5 if is_ruled else 3.1) or is_title or was_margin or _is_foreign(level):
            break
        gutters = [(a.right + 1, b.left) for a, b in pairwise(model)]
        crossed = sum(any(it.left < a and b < it.right for it in level) for a, b in gutters)
        if crossed and first.width > 0.7 * (right - left):
            break
        if _is_split(level) and (crossed <= len(gutters) / 2 or at == start + 1):
            end, left, right = at + 1, min(left, first.left), max(right, level[-1].right)
            model = level if len(level) >= len(model) - crossed else model
        elif crossed:  # only the title of a group of rows may
            if not start + 1 < at == end:
                break
        elif is_open and any(0 < first.baseline - rule.at < 1.2 * size for rule in rules):
            end = at + 1
        elif at == end and step < 1.45 and not is_ruled:  # a cell may go on
            is_earlier = any(first.order < it[-1].order for it in levels[at - 2 : at])
            end += first.left > model[0].right or is_earlier or not first.text[0].isupper()
        elif at > end + (2 if step > 2.5 else 12):
            break
    return end


def _is_flush(upper: Level, lower: Level) -> bool:
    return all(any(abs(above.left - below.left) < 1 for below in lower) for above in upper)


def _heads(level: Level, table: list[Level]) -> bool:
    """Whether what stands right above a table is a part of its header."""
    first, top = level[0], table[0]
    reach = max(1.75, min(_step(*table[:2]) + 0.05, 2.2))  # rows may stand further apart than lines
    if _step(level, top) > reach or first.size > top[0].size + 0.3 or _is_foreign(level):
        return False
    if first.marks & tree.BOLD and not is_bold([top]) and level[-1].right > top[-1].left:
        return len(top) > 2 and len(first.words) < 3 * len(top)
    stub, right = min(row[0].right for row in table), max(row[-1].right for row in table)
    return stub < first.left and level[-1].right < right + first.size and len(first.words) < 7


def _under(phrase: Line, columns: Columns) -> list[int]:
    return [at for at, (a, b) in enumerate(columns) if phrase.left < b and a < phrase.right]


def _columns(levels: list[Level]) -> Columns:
    """The fullest rows make the columns. Phrases that reach over several are merged cells."""
    columns: Columns = []
    counts = {phrase: len(level) for level in levels if level[1:] for phrase in level}
    for phrase in sorted(counts, key=lambda it: (-counts[it], it.width)):
        if not (under := _under(phrase, columns)):
            columns.append((phrase.left, phrase.right))
        elif not under[1:]:
            left, right = columns[under[0]]
            columns[under[0]] = min(left, phrase.left), max(right, phrase.right)
    columns.sort()
    # Two are one if few rows have a phrase in each, as with a label to the left of its figures.
    merged = columns[:1]
    for column in columns[1:]:
        places = [[_under(it, [merged[-1], column]) for it in row] for row in levels if row[1:]]
        if sum([0] in it and [1] in it for it in places) > sum([0, 1] in it for it in places) / 2:
            merged.append(column)
        else:
            merged[-1] = merged[-1][0], column[1]
    return merged


def _row(level: Level, columns: Columns) -> Row:
    def nearest(it: Word | Line) -> int:
        shared = [min(it.right, right) - max(it.left, left) for left, right in columns]
        return shared.index(max(shared))

    def is_cut(a: Word, b: Word) -> bool:
        """For cells with little room between them."""
        is_flush = b.marks & tree.BOLD and any(abs(b.left - left) < 1 for left, _ in columns)
        is_apart = b.left - a.right > 0.4 * a.size and nearest(a) != nearest(b)
        return is_apart or bool(is_flush and not b.joins)

    row: Row = [[] for _ in columns]
    for phrase in level:
        under = _under(phrase, columns)
        for piece in phrase.split(is_cut) if under[1:] else [phrase]:
            at = under[0] if under and piece is phrase else nearest(piece)
            row[at] = [joined([*row[at], piece])]
    return row


def _aligned_grid(levels: list[Level], rules: list[Rule]) -> Grid | None:
    if not 1 < len(columns := _columns(levels)) < _MAX_COLUMNS:
        return None
    rows = [_row(level, columns) for level in levels]
    left, right, size = columns[0][0], columns[-1][1], levels[0][0].size
    heights = [level[0].baseline for level in levels]
    rules = [it for it in rules if heights[-1] - 2 * size < it.at < heights[0] + 2.5 * size]
    long = bridged(rules, 1.3 * size)  # a rule may have gaps between the columns
    wide = [it.at for it in long if min(it.end, right) - max(it.start, left) > (right - left) / 2]
    cuts = _cuts(heights, wide)
    if not cuts and _are_texts(stacked(rows)):
        return Grid([stacked(rows)], columns)
    torn = sum(bool(_under(it, columns)[1:]) and len(it.words) > 4 for it in chain(*levels[2:]))
    if torn > len(levels) / 5 and not cuts:
        return None
    short = [it for it in rules if not (it.passes(left, size) and it.passes(right, size))]
    whole = [it.at for it in rules if it not in short]
    header = _header(rows, _cuts(heights, whole) + cuts, short)
    head = len(header)
    if len(cuts) < 3:  # rows may also be parted by more room than the lines of a cell have
        steps = [_step(*pair) for pair in pairwise(levels)]
        least = min((step for step in steps if step > 0.85), default=1)
        loose = [at for at, step in enumerate(steps, 1) if least < min(step - 0.2, 1.5)]
        cuts = sorted({*cuts, *(at for at in loose if loose[1:] and rows[at][0])}) or cuts
    body = []
    for start, end in pairwise([head, *(cut for cut in cuts if cut > head), len(rows)]):
        body += records(stacked(rows[start:end]), is_parted=max(2, len(rows) / 6) < len(cuts))
    table = [stacked(rows[:head]), *body] if head else body
    if not _is_table(table, is_ruled=bool(head and wide[1:])):
        return None
    return Grid(header + body, columns, head or 1)


def _cuts(baselines: list[float], rules: list[float]) -> list[int]:
    """The levels that have a rule above them."""
    pairs = enumerate(pairwise(baselines), 1)
    return [at for at, (upper, lower) in pairs if any(lower < it < upper for it in rules)]


def _header(rows: list[Row], cuts: list[int], short: list[Rule]) -> list[Row]:
    """Its rows, if a rule, bold type or groups of columns tell where it ends."""
    head = next((cut for cut in cuts if cut <= MAX_HEAD), 0)
    while not cuts and head < min(3, len(rows) - 1) and is_bold(rows[head]):
        if sum(map(bool, rows[head])) < 2:
            break
        head += 1
    for cell in stacked(rows[:head])[1:]:  # the first rule may come only after some rows
        if any(map(is_value, cell[1:])) or sum(bool(FIGURE.fullmatch(it.text)) for it in cell) > 1:
            head = 1
    for at in range(head or 1, min(MAX_HEAD, len(rows) - 1)):
        if not names_group(_spread(rows[at - 1], rows[at], short), rows[at], rows[at + 1]):
            break
        head = at + 1
    header: list[Row] = []
    for row in reversed(rows[:head]):
        header.insert(0, _spread(row, stacked(header), short) if header else row)
    return header


def _spread(row: Row, below: Row, short: list[Rule]) -> Row:
    """A header's row, with the label of a group in each column of the group."""
    labels = [at for at, cell in enumerate(row) if cell and below[at]]
    names = [[line.text for line in cell] for cell in below]
    # Columns of the same name are told apart by their groups, if those have different labels.
    differ = len({row[at][0].text for at in labels}) == len(labels) > 1
    alike = [at for at, name in enumerate(names) if differ and name and names.count(name) > 1]
    # A label stands either at the left of its group, or above its middle.
    opens_group = any(_is_flush(row[at], below[at][:1]) for at in alike[:1] if row[at])
    is_top_aligned = row[0] and not below[0]  # then a column without a group is named here too
    spread = list(row)
    for at in (at for at, cell in enumerate(row) if below[at] and not cell):
        place, name = bisect_left(labels, at), below[at][0]
        beside = labels[max(place - 1, 0) : place + 1]
        found = [own for own in beside if _covers(row[own][0], below[own][0], name, short)]
        if found := found or (beside if at in alike or is_top_aligned else []):
            nearest = min(found, key=lambda own: abs(row[own][0].centre - name.centre))
            spread[at] = row[found[0] if opens_group else nearest]
    return spread


def _covers(label: Line, own: Line, other: Line, short: list[Rule]) -> bool:
    """Whether a label above one column's name also heads another name."""
    if other is own or (label.left < other.right and other.left < label.right):
        return True
    under = [it for it in short if 0 < label.baseline - it.at < 1.2 * label.size]
    if any(it.passes(label.centre) and it.passes(other.centre) for it in under):
        return True
    is_flush = min(abs(label.left - own.left), abs(label.right - own.right)) < 1
    off_centre = abs(label.centre - (own.centre + other.centre) / 2)
    return not is_flush and off_centre < abs(own.centre - other.centre) / 5


def _are_texts(columns: Row) -> bool:
    """Whether they are prose, or at least boxes of words that were drawn one after the other."""
    lines = list(chain(*columns))
    is_worded = not any(FIGURE.fullmatch(line.text) for line in lines)
    is_serial = all(a.order < b.order for a, b in pairwise(lines)) and min(map(len, columns)) > 1
    return (is_worded and is_serial) or all(map(_is_prose, columns))


def _is_prose(lines: list[Line]) -> bool:
    width = max((line.width for line in lines), default=0)
    full = [line for line in lines if line.width > max(0.75 * width, 9 * line.size)]
    running = sum(not SENTENCE_END.search(line.text) for line in full)
    return running > max(len(lines) / 2, 1) > sum(line.text[0].isupper() for line in lines)


def _is_aligned(lines: list[Line]) -> bool:
    for share in (0, 1, 0.5) if lines else ():
        middle = median(edges := [line.left + share * line.width for line in lines])
        if sum(abs(edge - middle) < 0.6 * lines[0].size for edge in edges) > 0.55 * len(edges):
            return True
    return False


def _is_table(rows: list[Row], *, is_ruled: bool) -> bool:
    """Code, lists, formulas, the labels of a chart and printed contents also line up."""
    lines = list(chain(*(columns := stacked(rows))))
    split = sum(sum(map(bool, row)) > 1 for row in rows)
    filled = sum(map(bool, chain(*rows))) / (len(rows) * len(columns))
    # A chart's labels are not drawn from the top down.
    is_down = [a.order < b.order for column in columns for a, b in pairwise(column)]
    is_chart = filled < 0.85 and sum(is_down) < 0.85 * len(is_down)
    if is_chart or split < (1 if is_ruled and rows[3:] else 2):
        return False
    has_header = is_bold(rows[0]) and all(rows[0][1:])
    if sum(bool(line.marks & tree.CODE) for line in lines) > 0.8 * len(lines) and not has_header:
        return False
    if is_ruled:
        return filled > 0.35
    pages = [int(it.text.strip("ivx") or 0) for it in columns[-1] if _PAGE.fullmatch(it.text)]
    is_paged = len(pages) >= (len(rows) if has_header else max(0.7 * split, 4))
    is_titled = sum(not FIGURE.fullmatch(line.text) for line in lines) > len(pages) * 0.9
    is_contents = len(columns) <= 3 and is_paged and is_titled and pages == sorted(pages)
    math = sum("=" in line.text or line.font.startswith(_MATH_FONTS) for line in lines)
    is_ragged = filled < 0.55 or sum(map(_is_aligned, columns)) < 0.7 * len(columns)
    if is_ragged or math > len(lines) / 5 or is_contents:
        return False
    if len(columns) > 2:
        is_data = has_header or any(FIGURE.fullmatch(line.text) for line in chain(*rows[1]))
        return split > 2 or (filled == 1 and is_data)
    is_list = sum(bool(LABEL.fullmatch(line.text)) for line in columns[0]) * 2 > len(columns[0])
    is_brief = sum(len(line.words) for line in columns[1]) < 8 * len(rows)
    return split > 2 and not is_list and (is_brief or has_header)
