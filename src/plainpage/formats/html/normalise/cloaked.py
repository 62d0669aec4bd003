"""A body that is hidden only until a script runs. It is read if the page has nothing else."""

import re
from collections.abc import Container, Iterator
from itertools import islice

from turbohtml import Element, Node, Text

from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, plays
from plainpage.formats.html.tree import HEADINGS, ancestors, names

# fmt: off
_CHROME_TAGS = frozenset((
    "head", "nav", "header", "footer", "aside", "dialog", "button", "label",
    "select", "textarea", "noscript", "iframe", "video", "audio",
))
# fmt: on
_NOT_PROSE = frozenset((*HEADINGS, "a"))
_CHROME = (Role.MENU, Role.FOOTER, Role.DIALOG, Role.CONSENT, Role.STATUS)
_BODY_NAME = pattern(r"content|article|post|entry|story|body|main|page|app|root|cloak")
_NOTICE = pattern(r"javascript|cookies|loading|please wait", re.I)
_SENTENCE_ENDS = tuple(".!?。！？।؟")
_SENTENCE = 20
_PARAGRAPH = 100
_BODY = 200


def waiting_body(root: Element, candidates: list[Element], unseen: set[Element]) -> set[Element]:
    """Those of the `candidates` that must be shown for the page to say anything."""
    if not candidates or _has_paragraph(root, unseen) or _says_something(root, unseen):
        return set()
    # Each walk stops at the hidden elements inside it, so no text is counted twice.
    sizes = {element: _body_size(element, unseen) for element in dict.fromkeys(candidates)}
    body = max(sizes, key=sizes.__getitem__)
    wrappers = {parent for parent in body.ancestors if type(parent) is Element}
    # A listing has no prose, but its links and headings are something to read.
    listed = _size("".join(_texts(root, unseen, ())))
    if sizes[body] < max(_BODY, listed) or any(map(_is_chrome, wrappers)):
        return set()
    # Sections that fade in one by one are hidden in the same way.
    kind = body.attr("class")
    alike = [e for e in sizes if kind and e.attr("class") == kind and e.parent == body.parent]
    return {body, *wrappers, *alike}


def _has_paragraph(root: Element, unseen: set[Element]) -> bool:
    """The quick answer for most pages."""
    long = (p for p in root.iter_elements("p") if len(p.text.strip()) > _BODY)
    return any(
        unseen.isdisjoint((p, *p.ancestors)) and not any(map(_is_chrome, ancestors(p, 3)))
        for p in islice(long, 3)
    )


def _says_something(root: Element, unseen: set[Element]) -> bool:
    total = 0
    for text in _texts(root, unseen, _NOT_PROSE):
        size = _size(text)
        if size < _BODY and _NOTICE.search(text):
            continue
        total += size
        is_sentence = size >= _SENTENCE and text.endswith(_SENTENCE_ENDS)
        if is_sentence or size >= _PARAGRAPH or total >= _BODY:
            return True
    return False


def _body_size(element: Element, unseen: set[Element]) -> int:
    """A body has paragraphs or is called one. A lone hidden passage is something else."""
    if _is_chrome(element):
        return 0
    texts = list(_texts(element, unseen, _NOT_PROSE))
    if len(texts) < 2 and not _BODY_NAME.search(f"{names(element)} {element.tag}"):
        return 0
    size = _size("".join(texts))
    return 0 if size < 3 * _BODY and any(map(_NOTICE.search, texts)) else size


def _size(text: str) -> int:
    """In UTF-8 bytes, which weigh a Chinese character about as much as it says."""
    return len(text.encode(errors="replace"))


def _texts(element: Element, unseen: set[Element], skipped: Container[str]) -> Iterator[str]:
    stack: list[Iterator[Node]] = [iter(element)]
    while stack:
        for node in stack[-1]:
            if type(node) is Text:
                if text := node.data.strip():
                    yield text
            elif type(node) is Element and not (
                node.tag in skipped or node in unseen or _is_chrome(node)
            ):
                stack.append(iter(node))
                break
        else:
            stack.pop()


def _is_chrome(element: Element) -> bool:
    if element.tag in _CHROME_TAGS:
        return True
    # The page's wrappers are named after all that they hold, as in "has-menu".
    return (
        element.tag not in ("html", "body", "main", "article")
        and plays(element, *_CHROME)
        and element.select_one("h1, main, article") is None
    )
