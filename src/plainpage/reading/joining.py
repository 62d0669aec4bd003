"""The pages of an article, a thread or a listing as one document, in which no part is repeated."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from plainpage.model import tree
from plainpage.model.building import walk
from plainpage.model.data import columns_of, spans_in
from plainpage.model.document import Anchors, Chunk, Document
from plainpage.model.writers.markdown import write_markdown
from plainpage.model.writers.text import write_text

# Less than this may be said twice by chance, as a price, a name or a word of thanks is.
_REPEAT_CHARS = 120
_MAX_PLACES = _MAX_TABLES = 20
# Such as "Page 2", "21-40 of 60" or "continued". "Round 2 of 3" names something.
_COUNTER = re.compile(
    r"\b(?:page|seite|p[aá]gina|strona|sida|страница) \d|\d ?(?:[页頁]|ページ)|\bcontinued\b"
    r"|\d(?: ?[-–] ?| \w{1,3} )\d+ (?:of|von|de|sur|di|van|av|z|из) \d",
    re.I,
)
_WORD_OR_YEAR = re.compile(r"[^\W\d_]|\b(?:19|20)\d\d\b")
_TARGET = re.compile(r"\]\(([^\s)]+)")


class _Unit(NamedTuple):
    block: tree.Block
    """A block, or a list or a table that has been cut down to one item or row."""
    key: str
    continues: bool
    """It is from the same list or table as the one before it."""


def joined(pages: list[Document]) -> Document:
    """The metadata is the first page's, and the next page is the last one's."""
    first, *later = pages
    blocks: list[tree.Block] = []
    said: list[str] = []
    places: dict[str, list[int]] = defaultdict(list)
    labels: set[str] = set()
    for number, page in enumerate(pages, 1):
        own = page.blocks
        if (page is not pages[-1] or not page.next_url) and own and _is_link_onward(own[-1]):
            own = own[:-1]
        if blocks and own and isinstance(own[0], tree.Heading) and own[0].level == 1:
            own = own[_repeats_title(own[0], blocks) :]
        if number > 1:
            _mark_continued(pages[number - 2].blocks, own)
        units = list(_units(own))
        repeated = _repeated([unit.key for unit in units], said, places, page)
        kept = [unit for at, unit in enumerate(units) if at not in repeated]
        _relabel([unit.block for unit in kept], labels, number)
        for at, unit in enumerate(kept):
            _append(blocks, unit.block, unit.continues or not at)
        for unit in units:
            places[unit.key].append(len(said))
            said.append(unit.key)
        said.append("")
    links = [link for page in pages for link in page.links]
    return replace(
        first,
        blocks=blocks,
        next_url=pages[-1].next_url,
        anchors=Anchors(None, [link.url for link in links], [link.text for link in links]),
        later=tuple(page.original for page in later if page.original),
    )


def rehomed(chunks: list[Chunk], pages: list[Document]) -> Iterator[Chunk]:
    """Each with the URL of the page that has its longest line, or else of the chunk before it."""
    # A note's label may have changed in the joining.
    split = re.compile(r"\n|\[\^.*?\]").split
    homes = {line: page.final_url for page in reversed(pages) for line in split(page.markdown)}
    url = pages[0].final_url
    for chunk in chunks:
        line = max(filter(homes.get, split(chunk.text)), key=len, default="")
        url, (_, mark, anchor) = homes[line] if line else url, (chunk.url or "").partition("#")
        yield replace(chunk, url=f"{url}{mark}{anchor}")


def _is_link_onward(block: tree.Block) -> bool:
    spans = block.spans if isinstance(block, tree.Paragraph) else []
    return len(spans) == 1 and spans[0].text == "Next page" and bool(spans[0].link)


def _repeats_title(heading: tree.Heading, blocks: list[tree.Block]) -> bool:
    """It may have gained or changed a page number."""
    old, new = (re.sub(r"[\W\d]", "", write_text([block])) for block in (blocks[0], heading))
    return old in new or new in old


def _units(blocks: list[tree.Block]) -> Iterator[_Unit]:
    for block in blocks:
        pieces: list[tree.Block] = [block]
        if isinstance(block, tree.ItemList):
            pieces = [replace(block, items=[item]) for item in block.items]
        elif isinstance(block, tree.Table) and len(block.rows) > block.has_header:
            names, body = block.rows[: block.has_header], block.rows[block.has_header :]
            pieces = [replace(block, rows=[*names, row]) for row in body]
        for at, piece in enumerate(pieces):
            shown = tree.Table(piece.rows[-1:], False) if isinstance(piece, tree.Table) else piece
            yield _Unit(piece, write_markdown([shown]), at > 0)


def _repeated(
    keys: list[str], said: list[str], places: dict[str, list[int]], page: Document
) -> set[int]:
    """The opening that an earlier page has too, and any sizeable stretch, such as a pinned post."""
    found: set[int] = set()
    start = 0
    while start < len(keys):
        end = start
        for place in places.get(keys[start], [])[:_MAX_PLACES]:
            reach = start
            while reach < len(keys) and keys[reach] == said[place + reach - start]:
                reach += 1
            end = max(end, reach)
        following = max(end, start + 1)
        # The same person may have written the next post on both pages.
        while start < end < len(keys) and _is_byline(keys[end - 1], page):
            end -= 1
        words = sum(len(key.partition("](")[0]) for key in keys[start:end])
        links = _TARGET.findall("".join(keys[start:end]))
        is_telling = words >= _REPEAT_CHARS or start == 0
        if is_telling or (links and any(item.url in links for item in page.items)):
            found.update(range(start, end))
        start = following
    return found


def _is_byline(key: str, page: Document) -> bool:
    names = (post.author for post in page.posts if post.author)
    return len(key.partition("](")[0]) < _REPEAT_CHARS and any(name in key for name in names)


def _mark_continued(before: list[tree.Block], own: list[tree.Block]) -> None:
    """A page's first table with some columns may go on with the last such of the page before."""
    tables = [(at, table) for at, table in enumerate(map(tree.table_of, before)) if table]
    ends = {
        columns: at
        for at, table in tables[-_MAX_TABLES:]
        # A later page may do without the header.
        for columns in (columns_of(table), max(map(len, table.rows), default=0))
    }
    for at, block in enumerate(own):
        end = ends.pop(columns_of(table), None) if (table := tree.table_of(block)) else None
        if end is None or block == before[end] or _are_parted(before, end, own, at):
            continue
        if isinstance(marked := getattr(block, "head", block), tree.Table):
            marked.continues = True


def _are_parted(before: list[tree.Block], end: int, own: list[tree.Block], start: int) -> bool:
    """Whether a heading or a new line says that the table at `start` is about something else."""
    has_same_heading = _headings(own[:start])[-1:] in ([], _headings(before[:end])[-1:])
    is_same_section = {*_headings(before[end:])} <= {*_headings(own[start:])}
    return not (has_same_heading and is_same_section and _lines(own[:start]) <= _lines(before))


def _headings(blocks: list[tree.Block]) -> list[str]:
    texts = (write_text([block]) for block in blocks if isinstance(block, tree.Heading))
    return [text for text in texts if not _counts_pages(text)]


def _lines(blocks: list[tree.Block]) -> set[str]:
    """The paragraphs' words outside links, which a pager lacks."""
    paragraphs = (block.spans for block in blocks if isinstance(block, tree.Paragraph))
    texts = ("".join([span.text for span in spans if not span.link]) for spans in paragraphs)
    return {text for text in texts if _WORD_OR_YEAR.search(text) and not _counts_pages(text)}


def _counts_pages(text: str) -> bool:
    return len(text) < _REPEAT_CHARS and _COUNTER.search(text) is not None


def _relabel(blocks: list[tree.Block], taken: set[str], page: int) -> None:
    """Each page numbers its notes from 1."""
    notes = [block for block in walk(blocks) if isinstance(block, tree.Footnote)]
    clashing = {note.label: f"{note.label}-{page}" for note in notes if note.label in taken}
    for spans in spans_in(list(walk(blocks))) if clashing else ():
        for at, span in enumerate(spans):
            if span.marks & tree.NOTE:
                spans[at] = span._replace(text=clashing.get(span.text, span.text))
    for note in notes:
        note.label = clashing.get(note.label, note.label)
        taken.add(note.label)


def _append(blocks: list[tree.Block], block: tree.Block, may_continue: bool) -> None:
    match blocks[-1] if blocks and may_continue else None, block:
        case tree.ItemList(items, head=head), tree.ItemList(more, head=same) if head == same:
            items += more
        case tree.Table(rows, top), tree.Table(row, skip) if rows[:top] == row[:skip]:
            rows += row[skip:]
        case _:
            blocks.append(block)
