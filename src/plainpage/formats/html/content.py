"""The blocks of a page: all of them, its main content, or the parts that choosing left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import compress, takewhile
from typing import NamedTuple

import numpy as np
from turbohtml.build import E

from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.choose.arrays import Flags, indices, integers, range_sums
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.compose import Composer, names_around
from plainpage.formats.html.layout import Kind, Layout, Run, is_h1, lay_out, prose_of, text_of
from plainpage.formats.html.normalise import normalise, survey
from plainpage.formats.html.parsed import site_of
from plainpage.formats.html.roles import Role
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.building import heading
from plainpage.model.document import OMITTED_PREFIX, Omitted, describe_omitted
from plainpage.model.options import Options
from plainpage.model.tree import IMAGE, Block, Paragraph, Span
from plainpage.model.words import tidy

_OPENING_RUNS = 5
_LATE_CHARS = 600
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


class Content(NamedTuple):
    blocks: list[Block]
    choice: Choice | None
    """None if the caller asked for everything."""
    lost_urls: int
    """How many links and images were too long to write out once more."""


def read_content(scan: Scan, options: Options, network: Network | None = None) -> Content:
    if options.select or not options.main:
        return whole_content(scan, options)
    return main_content(scan, choose(scan, options, network), options)


def whole_content(scan: Scan, options: Options) -> Content:
    """With any menus that were set aside, each in its place."""
    spans = SpanMaker(scan.layout, scan.head.base, options)
    composer, runs, blocks, start = Composer(scan.layout, spans), scan.layout.runs, [], 0
    for position, _, menu in _read_menus(scan, options):
        blocks += composer.compose(runs[start:position]) + menu
        start = position
    blocks += composer.compose(runs[start:])
    return Content(blocks, None, spans.targets.lost)


def _read_menus(scan: Scan, options: Options) -> list[tuple[int, str, list[Block]]]:
    """Each large menu that the page shows, once: the runs before it, its kind and its blocks."""
    marks = [mark for mark in scan.layout.menus if mark in scan.menus]
    if not marks:
        return []
    copies = [E.div(deepcopy(scan.menus[mark])) for mark in marks]
    # The style sheets may hide a menu, or a part of one.
    normalise(survey(E.div(*map(deepcopy, scan.head.tags["style"]), *copies)))
    menus, said = [], {""}
    for mark, copy in zip(marks, copies, strict=True):
        if (words := "".join(copy.text.split())) not in said:
            said.add(words)
            layout, kind = lay_out(copy), scan.menus[mark].tag.replace("nav", "menu")
            blocks = _compose(scan, layout, layout.runs, options)
            menus.append((scan.layout.menus[mark], kind, blocks))
    return menus


def _compose(scan: Scan, layout: Layout, runs: list[Run], options: Options) -> list[Block]:
    return Composer(layout, SpanMaker(layout, scan.head.base, options)).compose(runs)


def main_content(scan: Scan, choice: Choice, options: Options) -> Content:
    spans = SpanMaker(scan.layout, scan.head.base, options)
    body, headline = list(compress(scan.layout.runs, choice.kept.tolist())), set(scan.headline)
    # Below much text, the headline also divides it: moved away, it would join two sections.
    if headline and prose_of(takewhile(lambda run: run not in headline, body)) <= _LATE_CHARS:
        body = [run for run in body if run not in headline]
    blocks: list[Block] = []
    if title := text_of(scan.headline) or scan.title:
        opening = body[:_OPENING_RUNS]
        shown = scan.headline or [run for run in opening if _repeats(run, title)][:1]
        body[:_OPENING_RUNS] = _without_title(opening, title, scan)
        blocks.append(top := heading(1, _headline(scan, shown, spans) or [Span(title)]))
        if first := scan.headline[:1] or body[:1]:
            top.anchors = names_around(scan.layout, first[0])
        if line := choice.offer.line(scan, body):
            blocks.append(Paragraph([Span(line)]))
    blocks += Composer(scan.layout, spans).compose(body)
    return Content(blocks, choice, spans.targets.lost)


def _without_title(opening: list[Run], title: str, scan: Scan) -> list[Run]:
    """The runs that neither repeat the title nor are the site's logo."""
    kept = []
    for at, run in enumerate(opening):
        # Right below another heading, the title's words are that section's text.
        is_text = at and opening[at - 1].tag in HEADINGS and run.frame is None
        # A table's value is needed beside its name, as in "Title: | ...".
        is_text = is_text or (at and opening[at - 1].tag == "th" and run.tag == "td")
        is_logo = is_h1(run) and (scan.headline or run.linked) and scan.titles.names_site(run.text)
        if run in scan.headline or is_text or not (is_logo or _repeats(run, title)):
            kept.append(run)
    return kept


def _repeats(run: Run, title: str) -> bool:
    return run.kind == Kind.TEXT and tidy(run.text).casefold() == title.casefold()


def _headline(scan: Scan, runs: list[Run], maker: SpanMaker) -> list[Span]:
    """The headline with its code and maths, unless it is in several parts or has an image."""
    spans = maker.spans(runs[0]) if len(runs) == 1 else []
    if any(span.marks & IMAGE for span in spans):
        return []
    return [span if _leads_away(scan, span.link) else span._replace(link=None) for span in spans]


def _leads_away(scan: Scan, link: str | None) -> bool:
    """A headline mostly links to its own page. One that links to another site is a page about that."""
    sites = [site_of(url) for url in (link, scan.head.base, scan.head.canonical)] if link else []
    return bool(link and sites[0] and sites[1]) and sites[0] not in sites[1:]


@dataclass
class Part:
    """Runs that were left out, and that a person would call one thing: the comments."""

    kind: str
    runs: list[int]
    size: int = 0

    def of(self, layout: Layout) -> list[Run]:
        return [layout.runs[index] for index in self.runs]


def find_omitted(scan: Scan, choice: Choice, options: Options) -> dict[str, list[Block]]:
    """The blocks of each part, by id and in page order."""
    layout, menus = scan.layout, _read_menus(scan, options)
    for _, _, blocks in menus[_MAX_MENUS:]:
        menus[_MAX_MENUS - 1][2].extend(blocks)
    placed = menus[:_MAX_MENUS]
    for part in divide(scan, choice.kept):
        placed.append((part.runs[0], part.kind, _compose(scan, layout, part.of(layout), options)))
    placed.sort(key=lambda entry: entry[0])
    named = zip(_ids([kind for _, kind, _ in placed]), placed, strict=True)
    return {name: blocks for name, (_, _, blocks) in named if blocks}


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
        describe_omitted(name, _compose(scan, layout, part.of(layout), options), options.format)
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


def _ids(kinds: list[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for kind in kinds:
        seen[kind] += 1
        yield f"{OMITTED_PREFIX}{kind}" + (f"-{seen[kind]}" if seen[kind] > 1 else "")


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
        if kind in ("comments", "related", "menu"):
            # A comment goes with the one before it, and a heading with the list below it.
            is_heading = not last.kind and is_small and runs[previous].tag in HEADINGS
            fits = is_heading or (last.kind == kind and (is_small or kind != "menu"))
        else:
            fits = last.kind == kind and (is_small or index not in cuts)
        is_next = fits and kept_before[index] == kept_before[previous]
        if not (pieces and (is_next or (kind and owners[index] == owners[previous]))):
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
