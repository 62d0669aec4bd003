"""The passages of a file that `find` searches. A converter loads this, and not the index."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from plainpage import formats
from plainpage.engine.conversion import read_file
from plainpage.engine.find.answer import CONTENT
from plainpage.engine.folder.contents import PageFile
from plainpage.formats.file import File
from plainpage.model import media
from plainpage.model.options import Options
from plainpage.model.tree import Block, PageMarker
from plainpage.reading.chunks import passages_of
from plainpage.reading.sections import sections_of

_LOCAL_LINK = re.compile(r"\]\(<?[^\s:()\]]*\.md[#>)]")
_PAGE_MARKER = re.compile(r"<!-- page (\d{1,9})[^<>]*-->")

Read = tuple[str | None, str | None, list[tuple[str, list[str], str]]]
"""A file's title, language and chunks."""


def read_passages(path: Path, max_bytes: int, is_named: bool) -> Read:
    """A file that we wrote is cited by the page that it was made of, unless it has been edited."""
    body, fields = read_file(path, max_bytes + 1), dict[str, Any]()
    if path.suffix in (".json", ".jsonl"):
        try:
            if path.suffix == ".jsonl":
                return _read_chunks([json.loads(line) for line in body.splitlines()], path)
            body = (fields := json.loads(body))["markdown"].encode(errors="replace")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if not is_named:  # among other files, it is data and no document
                return None, None, []
            fields = {}
    elif (ours := PageFile.parse(body)) and ours.fields.keys() & {"content_hash", "final_url"}:
        body, fields = ours.content.encode(), ours.fields
        # The hash is of the content with the site's links, so local links differ from it too.
        if ours.differs_from_hash and not _LOCAL_LINK.search(ours.content):
            fields = fields | {"final_url": None, "anchors": None}
    if not body.strip():
        return None, None, []
    file = File.given(body, media.MARKDOWN if fields else None, None, max_bytes, Options())
    page = formats.read(replace(file, name=path.name), CONTENT)
    if page.content_type == media.MARKDOWN:
        page = replace(page, blocks=_citable(page.blocks, fields.get("anchors")))
    title, lang, url = (fields.get(name) for name in ("title", "lang", "final_url"))
    chunks = passages_of(replace(page, final_url=str(url or path.as_uri())))
    return str(title or page.title or ""), str(lang or page.lang or ""), chunks


def _citable(blocks: list[Block], anchors: object) -> list[Block]:
    """Markdown has no anchors, and the pages of a PDF are only comments in it."""
    for section in sections_of(blocks):
        own = anchors.get(section.id) if isinstance(anchors, dict) else None
        blocks[section.start].anchors = (str(own or section.id),)  # type: ignore[union-attr]
    markers = (_PAGE_MARKER.fullmatch(getattr(block, "text", "")) for block in blocks)
    return [PageMarker(int(m[1])) if m else b for m, b in zip(markers, blocks, strict=True)]


def _read_chunks(lines: list[dict[str, Any]], path: Path) -> Read:
    """They are cut again. Only the first section of each has an anchor that we know."""
    chunks = []
    for line in lines:
        above, url = [*map(str, line["headings"])], str(line["url"] or path.as_uri())
        page = formats.read(File(line["text"], media.MARKDOWN), CONTENT)
        for text, own, _ in passages_of(page):
            end = above.index(own[0]) if own and own[0] in above else -bool(own) or None
            chunks.append((text, [*above[:end], *own], url))
    return next(iter(chunks[0][1]), None), None, chunks
