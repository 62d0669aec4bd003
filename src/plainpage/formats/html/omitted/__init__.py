"""What choosing left out of a page, as parts that can be named and read."""

import re
from collections import Counter

from turbohtml import Element

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.content import choose_with_offer
from plainpage.formats.html.layout import Layout, Run, lay_out
from plainpage.formats.html.omitted.parts import Part, divide
from plainpage.formats.html.source import Source, read_source, read_with_menus
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import text_element
from plainpage.model.document import OMITTED_PREFIX, Omitted, describe_omitted
from plainpage.model.options import Options
from plainpage.model.tree import Block

_MENU_MARK = re.compile(r"\0(\d+)\0")  # the parser lets no page's text have a NUL
_MAX_MENUS = 8
_MAX_DOUBTFUL = 3
_PARAGRAPH_CHARS = 120
_MIN_DOUBTFUL_CHARS = 500
_LONG_PROSE_CHARS = 2000
_UNSURE = 0.3


def find_omitted(html: str, url: str | None, options: Options) -> dict[str, list[Block]]:
    """The blocks of each part, by id and in page order."""
    source = read_source(html, url, options)
    choice, _ = choose_with_offer(source, options)
    layout, base = source.layout, source.head.base
    placed = [
        (part.runs[0], 1, part.kind, _compose(layout, _runs(layout, part), base, options))
        for part in divide(source, choice.kept)
    ]
    placed += [
        (at, 0, kind, _compose(menu, menu.runs, base, options))
        for at, kind, menu in _large_menus(html, options)
    ]
    placed.sort(key=lambda entry: entry[:2])
    ids = _ids([kind for _, _, kind, _ in placed])
    return {name: entry[3] for name, entry in zip(ids, placed, strict=True) if entry[3]}


def find_doubtful(source: Source, choice: Choice, options: Options) -> tuple[Omitted, ...]:
    """The few largest parts that may be content.

    Ids are counted for each kind, and no large menu is of these kinds, so none need be read.
    """
    layout, parts = source.layout, divide(source, choice.kept)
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
        describe_omitted(name, _compose(layout, runs, source.head.base, options), options.format)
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


def _compose(layout: Layout, runs: list[Run], base: str | None, options: Options) -> list[Block]:
    return Composer(layout, SpanMaker(layout, base, options)).compose(runs)


def _large_menus(html: str, options: Options) -> list[tuple[int, str, Layout]]:
    """Those pruned before layout: how many runs precede each, its kind, and what it shows.

    Only the whole page can tell whether a menu is hidden, so the page is read once more.
    """
    root, menus = read_with_menus(html, options)
    pruned = set(menus)
    outermost = [menu for menu in menus if pruned.isdisjoint(menu.ancestors)]
    for number, menu in enumerate(outermost):
        if menu.parent is not None:
            menu.replace_with(text_element("p", f"\0{number}\0"))
    # A menu that was hidden, or that stood in something hidden, has left no mark.
    runs = lay_out(root).runs
    marks = [(at, mark) for at, run in enumerate(runs) for mark in _MENU_MARK.findall(run.text)]
    shown: dict[str, tuple[int, Element]] = {}
    for earlier, (at, mark) in enumerate(marks):
        menu = outermost[int(mark)]
        if words := "".join(menu.text.split()):
            shown.setdefault(words, (at - earlier, menu))
    found = list(shown.values())
    groups = [[entry] for entry in found[: _MAX_MENUS - 1]] + [found[_MAX_MENUS - 1 :]]
    return [
        (
            group[0][0],
            "menu" if group[0][1].tag == "nav" else group[0][1].tag,
            lay_out(Element("div", None, [menu for _, menu in group])),
        )
        for group in groups
        if group
    ]
