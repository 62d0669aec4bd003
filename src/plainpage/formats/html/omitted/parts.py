"""Group the dropped runs into what a person would call one thing: the comments, a sidebar."""

from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from typing import NamedTuple

from plainpage.formats.html.choose.arrays import Flags
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.tree import HEADINGS

_MIN_CHARS = 150
_MAX_PARTS = 30
_MIN_ROW = 3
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
_DIGITS = pattern(r"\d+")


class Part(NamedTuple):
    kind: str
    runs: list[int]
    shape: str = ""
    """Alike for the parts that one template made."""


def divide(scan: Scan, kept: Flags) -> list[Part]:
    """The sizeable parts, in page order."""
    return _Division(scan, kept.tolist()).parts()


class _Division:
    def __init__(self, scan: Scan, kept: list[bool]) -> None:
        self.layout = layout = scan.layout
        runs = layout.runs
        self.kinds = {
            box: kind for kind in reversed(_KINDS) for box in scan.roles.boxes(*_KINDS[kind])
        }
        self.body = [index for index, is_kept in enumerate(kept) if is_kept]
        headline = set(scan.headline)
        self.dropped = [not (k or run in headline) for run, k in zip(runs, kept, strict=True)]
        self.said = {run.text for run, out in zip(runs, self.dropped, strict=True) if not out}
        # Running totals, from which any box's figures follow.
        self.chars = [0, *accumulate(len(run.text) for run in runs)]
        self.linked = [0, *accumulate(run.linked for run in runs)]
        self.lost = [
            0,
            *accumulate(len(run.text) * out for run, out in zip(runs, self.dropped, strict=True)),
        ]

    def parts(self) -> list[Part]:
        pieces = self._gather_rows(self._join_small(self._pieces()))
        pieces = [piece for piece in pieces if not self._is_copy(piece)]
        ranked = sorted(pieces, key=self._size, reverse=True)
        parts = [part for part in ranked[:_MAX_PARTS] if self._size(part) >= _MIN_CHARS]
        # Short lines from within the content can add up to a loss, as can parts past the limit.
        first, last = (self.body[0], self.body[-1]) if self.body else (0, 0)
        rest = [
            index
            for piece in ranked[len(parts) :]
            if first < piece.runs[0] < last or self._size(piece) >= _MIN_CHARS
            for index in piece.runs
        ]
        if self._size(lines := Part("lines", sorted(rest))) >= _MIN_CHARS:
            parts.append(lines)
        named = [part._replace(kind=part.kind or self._kind_by_content(part)) for part in parts]
        return sorted(named, key=lambda part: part.runs[0])

    def _size(self, part: Part) -> int:
        return sum([len(self.layout.runs[index].text) for index in part.runs])

    def _is_copy(self, part: Part) -> bool:
        """Nothing is lost with a part that the content, or an earlier part, says as well."""
        texts = [self.layout.runs[index].text for index in part.runs]
        is_copy = self.said.issuperset(filter(None, texts))
        self.said.update(texts if self._size(part) >= _MIN_CHARS else ())
        return is_copy

    def _kind_by_content(self, part: Part) -> str:
        linked = sum([self.layout.runs[index].linked for index in part.runs])
        return "links" if 2 * linked > self._size(part) else "text"

    def _pieces(self) -> list[Part]:
        """The dropped runs, cut wherever one thing may end and another begin."""
        layout, count = self.layout, len(self.layout.runs)
        shapes = [self._shape(box) for box in range(len(layout.box_tags))]
        alike = Counter(zip(layout.box_parents, shapes, strict=True))
        cuts = {0, count}
        named: dict[int, tuple[str, int]] = {}
        undivided_until = 0
        for box in range(1, len(shapes)):
            start, end, tag = layout.box_starts[box], layout.box_ends[box], layout.box_tags[box]
            size, lost = self.chars[end] - self.chars[start], self.lost[end] - self.lost[start]
            if start < undivided_until or tag == "body" or not lost or lost < 0.8 * size:
                continue
            is_in_row = alike[layout.box_parents[box], shapes[box]] >= _MIN_ROW
            if kind := "header" if tag == "header" else self.kinds.get(box):
                named[start], undivided_until = (kind, end), end
            elif tag in _UNDIVIDED_TAGS or (is_in_row and end - start > 1):
                undivided_until = end
            elif tag in HEADINGS[:3] and not is_in_row:
                cuts.add(start)
            elif end - start > 1 and lost >= _MIN_CHARS:
                cuts |= {start, end}
        cuts |= {at for start, (_, end) in named.items() for at in (start, end)}
        within = {at for start, (_, end) in named.items() for at in range(start + 1, end)}
        cuts |= {
            at
            for at in range(1, count)
            if self.dropped[at] != self.dropped[at - 1] and at not in within and self._parts_at(at)
        }
        return [
            Part(named.get(start, ("",))[0], runs, self._place(runs[0], shapes))
            for start, end in pairwise(sorted(cuts))
            if (runs := [index for index in range(start, end) if self.dropped[index]])
        ]

    def _parts_at(self, index: int) -> bool:
        """A kept image or rule does not part what was dropped around it."""
        return bool(self.layout.runs[index - 1 if self.dropped[index] else index].text)

    def _shape(self, box: int) -> str:
        layout = self.layout
        start, end = layout.box_starts[box], layout.box_ends[box]
        if start == end:
            return ""
        name = _DIGITS.sub("", next(iter(layout.box_hints[box].split()), ""))
        opener = layout.box_tags[layout.runs[start].box]
        is_links = 2 * (self.linked[end] - self.linked[start]) > self.chars[end] - self.chars[start]
        return f"{layout.box_tags[box]}.{name} {opener} {not name and is_links}"

    def _place(self, index: int, shapes: list[str]) -> str:
        """The names of the boxes around a run; empty if they have none to tell them by."""
        boxes = [self.layout.runs[index].box]
        for _ in range(2):
            boxes.append(self.layout.box_parents[boxes[-1]])
        has_name = any(self.layout.box_hints[box].strip() for box in boxes[:2])
        return " ".join([shapes[box] for box in boxes]) if has_name else ""

    def _join_small(self, pieces: list[Part]) -> list[Part]:
        """A heading goes with what follows it, a comment with the next, a stray line with the last."""
        joined: list[Part] = []
        size = 0
        for piece in pieces:
            own = self._size(piece)
            last = joined[-1] if joined and joined[-1].runs[-1] + 1 == piece.runs[0] else None
            if last and self._belong_together(last, size, piece, own):
                last.runs.extend(piece.runs)
                joined[-1] = last._replace(kind=last.kind or piece.kind)
                size += own
            else:
                joined.append(piece)
                size = own
        return joined

    def _belong_together(self, first: Part, first_size: int, second: Part, size: int) -> bool:
        if first.kind:
            is_list = first.kind in ("comments", "related") or min(first_size, size) < _MIN_CHARS
            return first.kind == second.kind and is_list
        if first_size < _MIN_CHARS:
            is_title = self._opens_with_heading(first) and not self._opens_with_heading(second)
            if second.kind:
                return is_title and second.kind in ("comments", "related", "menu")
            return is_title or size < _MIN_CHARS
        return not second.kind and size < _MIN_CHARS and not self._opens_with_heading(second)

    def _opens_with_heading(self, part: Part) -> bool:
        return self.layout.runs[part.runs[0]].tag in HEADINGS

    def _gather_rows(self, pieces: list[Part]) -> list[Part]:
        """What a template repeats, such as the signature under each post, is one thing."""
        rows: dict[tuple[str, str], list[Part]] = defaultdict(list)
        for piece in pieces:
            rows[piece.kind, piece.shape].append(piece)
        gathered = []
        for (kind, shape), row in rows.items():
            if shape and len(row) >= _MIN_ROW:
                gathered.append(Part(kind, [index for piece in row for index in piece.runs]))
            else:
                gathered += row
        return sorted(gathered, key=lambda part: part.runs[0])
