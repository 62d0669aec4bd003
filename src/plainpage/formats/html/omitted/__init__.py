"""What choosing left out of a page, as parts that can be named and read."""

from collections import Counter

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.content import compose
from plainpage.formats.html.layout import Layout, Run
from plainpage.formats.html.omitted.parts import Part, divide
from plainpage.formats.html.scan import Scan
from plainpage.model.document import OMITTED_PREFIX, Omitted, describe_omitted
from plainpage.model.options import Options
from plainpage.model.tree import Block

_MAX_MENUS = 8
_MAX_DOUBTFUL = 3
_PARAGRAPH_CHARS = 120
_MIN_DOUBTFUL_CHARS = 500
_LONG_PROSE_CHARS = 2000
_UNSURE = 0.3


def find_omitted(scan: Scan, choice: Choice, options: Options) -> dict[str, list[Block]]:
    """The blocks of each part, by id and in page order."""
    layout = scan.layout
    placed = [
        (part.runs[0], 1, part.kind, compose(scan, layout, _runs(layout, part), options))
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
    content = sum(
        [len(run.text) for run, kept in zip(layout.runs, choice.kept, strict=True) if kept]
    )
    doubtful = [
        (name, _runs(layout, part))
        for name, part in zip(_ids([part.kind for part in parts]), parts, strict=True)
        if _may_be_content(part, layout, choice, content)
    ]
    doubtful.sort(key=lambda entry: -sum([len(run.text) for run in entry[1]]))
    return tuple(
        describe_omitted(name, compose(scan, layout, runs, options), options.format)
        for name, runs in doubtful[:_MAX_DOUBTFUL]
    )


def _may_be_content(part: Part, layout: Layout, choice: Choice, content: int) -> bool:
    if part.kind not in ("text", "comments", "sidebar", "lines"):
        return False
    sizes = [max(0, len(run.text) - run.linked) for run in _runs(layout, part)]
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


def _runs(layout: Layout, part: Part) -> list[Run]:
    return [layout.runs[index] for index in part.runs]
