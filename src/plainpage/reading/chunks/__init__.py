"""A page as chunks for retrieval, each with the place that it can be cited by."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import quote

from plainpage.model import tree
from plainpage.model.document import Chunk, Document
from plainpage.model.options import invalid, whole_number
from plainpage.model.urls import without_anchor
from plainpage.reading.chunks.splitting import Splitter
from plainpage.reading.chunks.units import Unit
from plainpage.reading.nodes import Node

MAX_SIZE = 10**9
PASSAGE_CHARS = 800
_OPENING = re.compile(r"\A(?:(?:#{1,6} .*|<!-- page .*|---$)\n*)+", re.M)
_MAX_TITLE_CHARS = 1000  # every chunk below a heading repeats it


def chunks_of(
    page: Document, size: int, length: Callable[[str], int] = len, *, apart: bool = False
) -> list[Chunk]:
    """With `apart`, small sections do not share a chunk."""
    whole_number("size", size, 1, MAX_SIZE)
    if not callable(length) or not isinstance(length("a"), int | float):
        raise invalid("length", "must be a function from a text to a number, such as len")
    if not (blocks := list(_divisible(page.blocks, size, length))):
        return []
    splitter = Splitter(Node(blocks), page.earlier_headings, size, length)
    address = without_anchor(page.final_url or page.url or "")
    places = []
    for piece in splitter.pieces(apart):
        own = splitter.units_in(piece.start, piece.end)
        if not piece.text.strip() or all(type(unit.node.value) is tree.Rule for unit in own):
            continue
        opening = next((unit for unit in own if not unit.is_title), own[-1])
        number = opening.page or page.first_page
        place = f"#page={number}" if number else _fragment(own, opening)
        url = address if "#" in address else address + place or None  # a route leaves no room
        headings = [section.title[:_MAX_TITLE_CHARS] for section in opening.sections]
        places.append((piece.text, headings, url))
    return list(with_ids(places, page.name))


def passages_of(page: Document) -> list[tuple[str, list[str], str]]:
    """Small chunks for `find` to rank. Each is given below its headings, so it has none itself."""
    chunks = chunks_of(page, PASSAGE_CHARS, apart=True)
    texts = (_OPENING.sub("", chunk.text) for chunk in chunks)
    return [(text, c.headings, c.url or "") for text, c in zip(texts, chunks, strict=True) if text]


def with_ids(
    chunks: Iterable[tuple[str, list[str], str | None]], name: str | None
) -> Iterator[Chunk]:
    """From the text, headings and URL of each chunk of one page, which may be a file with a name."""
    seen: Counter[str] = Counter()
    for text, headings, url in chunks:
        identity = json.dumps([url, headings, text])
        # Without an address, only its name tells one file's chunks from those of another.
        if name and not (url or "").partition("#")[0]:
            identity += json.dumps(name)
        seen[identity] += 1
        digest = hashlib.sha256(f"{seen[identity]} {identity}".encode()).hexdigest()
        yield Chunk(digest[:32], text, headings, url)


def _fragment(own: list[Unit], opening: Unit) -> str:
    """Of the innermost title that all of the chunk stands under, or else of where it begins."""
    titles = own[: own.index(opening)]
    covering = [unit for at, unit in enumerate(titles) if unit.covers(own[at + 1 :])]
    candidates = [
        *(unit.own_anchor for unit in (*reversed(covering), *titles, opening)),
        opening.anchor_above,
        # For the first chunk, the top of the page is nearer than a section further down.
        *(unit.own_anchor for unit in own if own[0].node.start),
        opening.anchor_before,
    ]
    anchor = next(filter(None, candidates), None)
    return "#" + quote(anchor, safe="!$&'*+,;=:@/?", errors="replace") if anchor else ""


def _divisible(
    blocks: list[tree.Block], size: int, length: Callable[[str], int]
) -> Iterator[tree.Block]:
    """The blocks, less a Markdown document's front matter, and in a form that is safe to cut."""
    for index, block in enumerate(blocks):
        match block:
            case tree.Authored(text, is_content=False) if not index and text[:3] in ("---", "+++"):
                pass
            case tree.Authored(text, opening="") if _has_fence(text) and length(text) > size:
                from plainpage.model.parsing import meaning_of

                # Cut as text, a long list could leave the code in one of its items open.
                yield from meaning_of(block) or [block]
            case _:
                yield block


def _has_fence(text: str) -> bool:
    return "```" in text or "~~~" in text
