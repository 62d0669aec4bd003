"""What choosing left out of a page, as parts that a person would call one thing: the comments."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import compress

import numpy as np

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.choose.arrays import Flags, indices, integers, range_sums
from plainpage.formats.html.content import compose
from plainpage.formats.html.layout import Layout, Run, prose_of
from plainpage.formats.html.roles import Role
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.document import OMITTED_PREFIX, Omitted, describe_omitted
from plainpage.model.options import Options
from plainpage.model.tree import Block

_MAX_PARTS, _MAX_MENUS, _MAX_DOUBTFUL = 30, 8, 3
_PARAGRAPH_CHARS, _MIN_CHARS, _MIN_DOUBTFUL_CHARS, _LONG_PROSE_CHARS = 120, 150, 500, 2000
_MIN_ROW = 3
_UNSURE = 0.3
# In this order: an `aside` named "comments" holds comments.
_KINDS = {
    "notice": (Role.DIALOG, Role.CONSENT, Role.SUBSCRIPTION),
    "footer": (Role.FOOTER,),
    "comments": (Role.COMMENTS,),
    "related": (Role.RELATED,),
    "sidebar": (Role.SIDEBAR,),
    "menu": (Role.MENU,),
}
_UNDIVIDED_TAGS = ("ul", "ol", "dl", "table", "figure", "blockquote", "form")


@dataclass
class Part:
    kind: str
    runs: list[int]
    size: int = 0

    def of(self, layout: Layout) -> list[Run]:
        return [layout.runs[index] for index in self.runs]


def find_omitted(scan: Scan, choice: Choice, options: Options) -> dict[str, list[Block]]:
    """The blocks of each part, by id and in page order."""
    layout = scan.layout
    placed = [
        (part.runs[0], 1, part.kind, compose(scan, layout, part.of(layout), options))
        for part in divide(scan, choice.kept)
    ]
    for number, menu in enumerate(scan.menus.read(layout)):
        blocks = compose(scan, menu.layout, menu.layout.runs, options)
        if number < _MAX_MENUS:
            placed.append((menu.position, 0, "menu" if menu.tag == "nav" else menu.tag, blocks))
        else:
            placed[-1][3].extend(blocks)
    placed.sort(key=lambda entry: entry[:2])
    ids = _ids([kind for _, _, kind, _ in placed])
    return {name: entry[3] for name, entry in zip(ids, placed, strict=True) if entry[3]}


def find_doubtful(scan: Scan, choice: Choice, options: Options) -> tuple[Omitted, ...]:
    """The few largest parts that may be content.

    Ids are counted for each kind, and no large menu is of these kinds, so none need be read.
    """
    layout, parts = scan.layout, divide(scan, choice.kept)
    content = sum([len(run.text) for run in compress(layout.runs, choice.kept.tolist())])
    named = zip(_ids([part.kind for part in parts]), parts, strict=True)
    doubtful = [entry for entry in named if _may_be_content(entry[1], layout, choice, content)]
    doubtful.sort(key=lambda entry: -entry[1].size)
    return tuple(
        describe_omitted(name, compose(scan, layout, part.of(layout), options), options.format)
        for name, part in doubtful[:_MAX_DOUBTFUL]
    )


def _may_be_content(part: Part, layout: Layout, choice: Choice, content: int) -> bool:
    if part.kind not in ("text", "comments", "sidebar", "lines"):
        return False
    sizes = [max(0, len(run.text) - run.linked) for run in part.of(layout)]
    unsure = sum([n for n, at in zip(sizes, part.runs, strict=True) if choice.scores[at] > _UNSURE])
    prose = sum([size for size in sizes if size > _PARAGRAPH_CHARS])
    if unsure >= max(_MIN_DOUBTFUL_CHARS, 0.1 * content):
        return True
    # However sure the model is, paragraphs that rival the content are worth a line.
    enough = max(_MIN_DOUBTFUL_CHARS, min(_LONG_PROSE_CHARS, 0.5 * content))
    return part.kind in ("text", "comments") and prose >= max(enough, 0.5 * sum(sizes))


def _ids(kinds: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    ids = []
    for kind in kinds:
        seen[kind] += 1
        ids.append(f"{OMITTED_PREFIX}{kind}" + (f"-{seen[kind]}" if seen[kind] > 1 else ""))
    return ids


def divide(scan: Scan, kept: Flags) -> list[Part]:
    """The sizeable parts, in page order."""
    layout, is_dropped = scan.layout, ~kept
    is_dropped[scan.headline_indices] = False
    said = {"", *(run.text for run in compress(layout.runs, ~is_dropped))}
    pieces = []
    for piece in _gather_rows(layout, _pieces(scan, is_dropped)):
        # Nothing is lost with a part that the content, or an earlier part, says as well.
        if not said.issuperset(texts := [run.text for run in piece.of(layout)]):
            pieces.append(piece)
            said.update(texts if piece.size >= _MIN_CHARS else ())
    pieces.sort(key=lambda piece: -piece.size)
    parts = [part for part in pieces[:_MAX_PARTS] if part.size >= _MIN_CHARS]
    # Short lines from within the content can add up to a loss, as can parts past the limit.
    first, last = indices(kept)[[0, -1]] if kept.any() else (0, 0)
    rest = [p for p in pieces[len(parts) :] if first < p.runs[0] < last or p.size >= _MIN_CHARS]
    if (lines := _joined("lines", rest)).size >= _MIN_CHARS:
        parts.append(lines)
    for part in parts:
        part.kind = part.kind or ("links" if 2 * prose_of(part.of(layout)) < part.size else "text")
    return sorted(parts, key=lambda part: part.runs[0])


def _pieces(scan: Scan, is_dropped: Flags) -> list[Part]:
    """The dropped runs, cut wherever one thing ends and another begins."""
    runs = scan.layout.runs
    sizes = integers([len(run.text) for run in runs])
    owners, cuts = _borders(scan, np.array([sizes, sizes * is_dropped]))
    kept_before = (sizes * ~is_dropped).cumsum().tolist()
    pieces: list[Part] = []
    last, previous = Part("", []), 0
    for index in indices(is_dropped).tolist():
        kind, is_small = owners[index][0], last.size < _MIN_CHARS
        if kind and owners[index] == owners[previous]:
            goes_on = True
        elif kind in ("comments", "related", "menu"):
            # A comment goes with the one before it, and a heading with the list below it.
            is_heading = not last.kind and is_small and runs[previous].tag in HEADINGS
            is_next = last.kind == kind and (is_small or kind != "menu")
            goes_on = (is_heading or is_next) and kept_before[index] == kept_before[previous]
        else:
            is_next = last.kind == kind and (is_small or index not in cuts)
            goes_on = is_next and kept_before[index] == kept_before[previous]
        if not (goes_on and pieces):
            pieces.append(last := Part(kind, []))
        last.kind, last.size, previous = kind, last.size + len(runs[index].text), index
        last.runs.append(index)
    return pieces


def _borders(scan: Scan, sizes: np.ndarray) -> tuple[list[tuple[str, int]], set[int]]:
    """For each run, the kind and number of the named box around it; and where a part may begin."""
    layout = scan.layout
    kinds = {box: kind for kind in reversed(_KINDS) for box in scan.roles.boxes(*_KINDS[kind])}
    size, lost = range_sums(sizes, integers(layout.box_starts), integers(layout.box_ends))
    rows = [(parent, _shape(layout, box)) for box, parent in enumerate(layout.box_parents)]
    alike, owners, cuts, undivided_until = Counter(rows), [("", 0)] * len(layout.runs), set(), 0
    for box in indices((lost > 0) & (lost >= 0.8 * size)).tolist():
        span, tag, is_in_row = layout.span(box), layout.box_tags[box], alike[rows[box]] >= _MIN_ROW
        if span.start < undivided_until or tag in ("html", "body"):
            continue
        if kind := "header" if tag == "header" else kinds.get(box):
            owners[span.start : span.stop] = [(kind, box)] * len(span)
        if kind or tag in _UNDIVIDED_TAGS or (is_in_row and len(span) > 1):
            undivided_until = span.stop
        if kind or (not is_in_row and len(span) > 1 and lost[box] >= _MIN_CHARS):
            cuts |= {span.start, span.stop}
        elif tag in HEADINGS[:3] and not is_in_row:
            cuts.add(span.start)
    return owners, cuts


def _shape(layout: Layout, box: int) -> tuple[str, str]:
    """Alike for boxes that one template made. Those without a name are told by how they open."""
    name = "".join(layout.box_hints[box].split()[:1]).rstrip("0123456789")
    opener = layout.runs[layout.box_starts[box]] if box else None
    return layout.box_tags[box], name or (f" {opener.tag} {opener.linked > 0}" if opener else " ")


def _gather_rows(layout: Layout, pieces: list[Part]) -> list[Part]:
    """What a template repeats, such as the signature under each post, is one thing."""
    rows: dict[object, list[Part]] = defaultdict(list)
    for piece in pieces:
        box = layout.runs[piece.runs[0]].box
        boxes = box, layout.box_parents[box]
        shape = tuple(_shape(layout, box) for box in boxes)
        is_named = any(layout.box_hints[box].strip() for box in boxes)
        rows[(piece.kind, shape) if is_named else piece.runs[0]].append(piece)
    gathered = []
    for row in rows.values():
        gathered += [_joined(row[0].kind, row)] if len(row) >= _MIN_ROW else row
    return sorted(gathered, key=lambda part: part.runs[0])


def _joined(kind: str, pieces: list[Part]) -> Part:
    runs = sorted(index for piece in pieces for index in piece.runs)
    return Part(kind, runs, sum(piece.size for piece in pieces))
