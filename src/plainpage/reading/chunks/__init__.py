"""A page as chunks for retrieval, each with the place that it can be cited by."""

import hashlib
import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from plainpage.model import tree
from plainpage.model.document import Chunk, Document
from plainpage.model.options import invalid, whole_number
from plainpage.model.tree import Block
from plainpage.reading.chunks.splitting import Splitter
from plainpage.reading.chunks.units import Unit, units_of
from plainpage.reading.fragments import fragment_for
from plainpage.reading.ruler import Ruler

MAX_SIZE = 10**9
_FENCES = ("```", "~~~")


def chunks_of(page: Document, size: int, length: Callable[[str], int]) -> list[Chunk]:
    whole_number("size", size, 1, MAX_SIZE)
    if not callable(length) or not isinstance(length("a"), int | float):
        raise invalid("length", "must be a function from a text to a number, such as len")
    if not (blocks := _divisible(page.blocks, size, length)):
        return []
    ruler = Ruler(blocks)
    splitter = Splitter(ruler, units_of(ruler, page.earlier_headings), size, length)
    units, starts = splitter.units, splitter.starts
    address = (page.final_url or page.url or "").partition("#")[0]
    chunks = []
    seen: Counter[str] = Counter()
    for piece in splitter.pieces():
        own = units[bisect_right(starts, piece.start) - 1 : bisect_left(starts, piece.end)]
        if not piece.text.strip() or all(type(unit.ruler.value) is tree.Rule for unit in own):
            continue
        opening = next((unit for unit in own if not unit.is_title), own[-1])
        number = opening.page or page.first_page
        url = address + (f"#page={number}" if number else _fragment(own, opening)) or None
        headings = [heading.title for heading in opening.headings]
        identity = json.dumps([url, headings, piece.text])
        seen[identity] += 1
        digest = hashlib.sha256(f"{seen[identity]} {identity}".encode()).hexdigest()
        chunks.append(Chunk(digest[:32], piece.text, headings, url))
    return chunks


def chunk_ids(chunks: Iterable[tuple[str | None, list[str], str]]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for chunk in chunks:
        seen[identity := json.dumps(chunk)] += 1
        yield hashlib.sha256(f"{seen[identity]} {identity}".encode()).hexdigest()[:32]


def _fragment(own: list[Unit], opening: Unit) -> str:
    """Of the innermost title that all of the chunk stands under, or else of where it begins."""
    titles = own[: own.index(opening)]
    covering = [unit for at, unit in enumerate(titles) if unit.covers(own[at + 1 :])]
    candidates = [
        *(unit.own_anchor for unit in (*reversed(covering), *titles)),
        opening.own_anchor,
        opening.anchor_above,
        # For the first chunk, the top of the page is nearer than a section further down.
        *(unit.own_anchor for unit in own if own[0].start),
        opening.anchor_before,
    ]
    anchor = next(filter(None, candidates), None)
    return fragment_for(anchor) if anchor else ""


def _divisible(blocks: list[Block], size: int, length: Callable[[str], int]) -> list[Block]:
    """The blocks, less a Markdown document's front matter, and in a form that is safe to cut."""
    divisible: list[Block] = []
    for index, block in enumerate(blocks):
        if not isinstance(block, tree.Authored):
            divisible.append(block)
        elif index == 0 and not block.is_content and block.text.startswith(("---", "+++")):
            continue
        elif not block.opening and _has_fence(block.text) and length(block.text) > size:
            from plainpage.model.parsing import meaning_of

            # Cut as text, a long list could leave the code in one of its items open.
            divisible += meaning_of(block) or [block]
        else:
            divisible.append(block)
    return divisible


def _has_fence(text: str) -> bool:
    return any(fence in text for fence in _FENCES)
