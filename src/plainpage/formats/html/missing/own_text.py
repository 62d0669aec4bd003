"""What a page says of its own. A hidden body is read only if that is nothing."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from turbohtml import Element

from plainpage.formats.html.layout import Layout, Run, is_h1, lay_out
from plainpage.formats.html.normalise.hidden import BODY_BYTES, Hidden, size_of
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, Roles, plays
from plainpage.formats.html.tree import HEADINGS, names

_CHROME = (Role.MENU, Role.FOOTER, Role.DIALOG, Role.CONSENT, Role.STATUS)
_CHROME_TAGS = ("nav", "header", "footer", "aside", "dialog", "button", "label", "select")
_BODY_NAME = pattern(r"content|article|post|entry|story|body|main|page|app|root|cloak")
_NOTICE = pattern(r"javascript|cookies|loading|please wait", re.I)
_SENTENCE_ENDS = tuple(".!?。！？।؟")
_SENTENCE, _PARAGRAPH = 20, 100
_FEW_LINES, _PAGE_ELEMENTS = 1000, 200


def own_runs(layout: Layout, runs: Iterable[Run], *beside: Role) -> Iterator[Run]:
    """Those that are in no chrome, and in no box of these roles."""
    tags, roles = layout.box_tags, Roles(layout, [*filter(is_h1, layout.runs)][:1])
    for run in runs:
        # The wrappers of the content are named after all that they hold, as in "has-menu".
        boxes = takewhile(lambda box: tags[box] != "main", layout.boxes_around(run))
        if not any(tags[box] in _CHROME_TAGS or roles.has(box, *beside) for box in boxes):
            yield run


def may_wait(hidden: Hidden, layout: Layout) -> bool:
    """Whether the page hides a long text, and says next to nothing of its own."""
    if not hidden.long:
        return False
    # A whole page that is hidden may leave a few lines outside it.
    if layout.prose < _FEW_LINES and any(len(e.select("*")) >= _PAGE_ELEMENTS for e in hidden.long):
        return True
    # Most pages begin and end with chrome, so the answer is found soonest from the middle.
    middle, total = len(layout.runs) // 2, 0
    for text in _prose(layout, layout.runs[middle:] + layout.runs[:middle]):
        size = size_of(text)
        if size >= BODY_BYTES or not _NOTICE.search(text):
            total += size
            is_sentence = size >= _SENTENCE and text.endswith(_SENTENCE_ENDS)
            if is_sentence or size >= _PARAGRAPH or total >= BODY_BYTES:
                return False
    return True


def waiting_body(hidden: Hidden, layout: Layout) -> set[int]:
    """The hidden elements that must be shown for the page to say anything, as for `Hidden.but`."""
    if not may_wait(hidden, layout):
        return set()
    sizes = {element: _body_size(element, hidden) for element in hidden.long}
    body = max(sizes, key=sizes.__getitem__)
    # A listing has no prose, but its links and headings are something to read.
    listed = size_of("".join([run.text for run in own_runs(layout, layout.runs, *_CHROME)]))
    if sizes[body] < max(BODY_BYTES, listed):
        return set()
    # Sections that fade in one by one are hidden in the same way.
    kind, wrappers = (body.attr("class"), hidden.parents[body]), set(hidden.around(body))
    return {
        place
        for place, (element, parent) in enumerate(hidden.parents.items())
        if element in wrappers or (kind[0] and kind == (element.attr("class"), parent))
    }


def _prose(layout: Layout, runs: list[Run]) -> Iterator[str]:
    plain = (run for run in runs if 2 * run.linked < len(run.text) and run.tag not in HEADINGS)
    return (run.text for run in own_runs(layout, plain, *_CHROME))


def _body_size(element: Element, hidden: Hidden) -> int:
    """A body has paragraphs or is called one. A lone hidden passage is something else."""
    is_wrapped: object = element.select_one("h1, main, article")
    for outer in takewhile(lambda e: e.tag not in ("body", "main"), hidden.around(element)):
        is_wrapped = is_wrapped or outer.tag == "article" or outer.select_one("h1, main, article")
        if outer.tag in _CHROME_TAGS or (not is_wrapped and plays(outer, *_CHROME)):
            return 0
    layout = lay_out(element)
    texts = list(_prose(layout, layout.runs))
    if len(texts) < 2 and not _BODY_NAME.search(f"{names(element)} {element.tag}"):
        return 0
    size = size_of("".join(texts))
    return 0 if size < 3 * BODY_BYTES and any(map(_NOTICE.search, texts)) else size
