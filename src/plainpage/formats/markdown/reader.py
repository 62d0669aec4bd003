"""Split a Markdown document into its blocks, losing no character between them."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from markdown_it.token import Token

from plainpage import media
from plainpage.document.model import (
    CODE,
    Authored,
    AuthoredHeading,
    Block,
    Heading,
    Targets,
    Verbatim,
)
from plainpage.document.parsing import block_tokens, meaning_of, spans_of, spans_of_html
from plainpage.document.text import span_text
from plainpage.document.words import tidy
from plainpage.formats.bases import BASE_TOO_LONG, is_affordable
from plainpage.formats.file import Extent, File
from plainpage.formats.markdown.front_matter import fields_of, front_matter_of
from plainpage.formats.text import clean_text
from plainpage.options import Options
from plainpage.page import Anchors, Page

MAX_MARKS = 500_000
_MARKS = "\n[]<>*_`|&\\~!"
_TOO_LARGE = (
    f"The Markdown has more than {MAX_MARKS:,} lines and marks, "
    "so it is given as plain text, without sections or links."
)
_LONG_DEFINITIONS = (
    "The document may repeat very long URLs, so links to their definitions are not resolved."
)
_BARE_URL = re.compile(r"https?://(?:[^\s<>()\[\]\"]|\([^\s<>()]*+\))+")
_HTML_TITLE = re.compile(r"<h1\b[^<>]*>(.{0,2000}?)</h1>", re.I | re.S)


def read_markdown(file: File, options: Options, extent: Extent) -> Page:
    text = clean_text(file)
    if sum(map(text.count, _MARKS)) > MAX_MARKS:
        return file.page(media.MARKDOWN, warnings=[_TOO_LARGE], _blocks=[Verbatim(text)])
    front_matter = front_matter_of(text)
    # Blank lines in its place keep the line numbers of the rest.
    tokens, definitions = block_tokens("\n" * front_matter.count("\n") + text[len(front_matter) :])
    targets, warnings = _affordable_targets(file.final_url, definitions, text)
    blocks = list(_blocks(text.split("\n"), front_matter, tokens, targets))
    fields = fields_of(front_matter)
    fields["title"] = fields["title"] or _title(blocks, targets)
    if not (options.images and options.link_urls):
        blocks = [part for block in blocks for part in _without_urls(block, targets, options)]
    links = dict.fromkeys(_links(tokens, targets))
    return file.page(
        media.MARKDOWN,
        **fields,
        warnings=warnings,
        _blocks=blocks if extent else [],
        _anchors=Anchors(None, [url for url, _ in links], [words for _, words in links]),
    )


def _affordable_targets(
    url: str | None, definitions: dict[str, dict[str, str]], text: str
) -> tuple[Targets, list[str]]:
    uses = text.count("[") + text.count("<")
    kept = {label: to for label, to in definitions.items() if is_affordable(to["href"], uses // 8)}
    warnings = [_LONG_DEFINITIONS] if len(kept) < len(definitions) else []
    if is_affordable(url, uses):
        return Targets(url, kept), warnings
    return Targets(None, kept), [*warnings, BASE_TOO_LONG]


def _blocks(
    lines: list[str], front_matter: str, tokens: list[Token], targets: Targets
) -> Iterator[Block]:
    done = 0
    for start, end, token, inner in _stretches(len(lines), front_matter, tokens):
        filled = [number for number in range(start, end) if lines[number].strip(" \t")]
        if not filled:
            continue
        start, end = filled[0], filled[-1] + 1
        gap, own = "\n".join(["", *lines[done:start], ""]), lines[start:end]
        done = end
        if token and inner and token.type == "heading_open" and inner.content:
            spans = spans_of(inner.content, targets)
            yield AuthoredHeading(int(token.tag[1]), spans, "\n".join(own), gap)
        else:
            first, last = _repeated_lines(token, own)
            yield Authored(
                "\n".join(own[first:last]),
                targets,
                gap,
                opening="".join(f"{line}\n" for line in own[:first]),
                closing="".join(f"\n{line}" for line in own[last:]),
                is_content=token is not None,
            )


def _stretches(
    length: int, front_matter: str, tokens: list[Token]
) -> Iterator[tuple[int, int, Token | None, Token | None]]:
    """All lines, in ranges. That of a block comes with its first two tokens."""
    done = front_matter.count("\n") + 1 if front_matter else 0
    yield 0, done, None, None
    for token, following in pairwise([*tokens, None]):
        if token and token.level == 0 and token.map:
            yield done, token.map[0], None, None
            done = token.map[1]
            yield token.map[0], done, token, following
    yield done, length, None, None


def _repeated_lines(token: Token | None, lines: list[str]) -> tuple[int, int]:
    """Where the lines begin and end that lie between fences, or below a table's header."""
    if token and token.type == "table_open" and len(lines) > 2:
        return 2, len(lines)
    if token and token.type == "fence" and token.content.strip():
        is_closed = len(lines) > len(token.content.removesuffix("\n").split("\n")) + 1
        return 1, len(lines) - is_closed
    return 0, len(lines)


def _title(blocks: list[Block], targets: Targets) -> str | None:
    """The first heading, unless a later one outranks it."""
    headings: list[Heading] = []
    for block in blocks:
        if isinstance(block, Heading):
            headings.append(block)
        elif isinstance(block, Authored) and not (headings or block.opening):
            is_html = block.text.startswith("<") and not block.text.startswith("<!--")
            if is_html and (found := _HTML_TITLE.search(block.text[:4000])):
                headings.append(Heading(1, spans_of_html(found[1], targets)))
    top = min(headings, key=lambda heading: heading.level, default=None)
    if top and (top.level == 1 or top is headings[0]):
        return tidy(span_text(top.spans)) or None
    return None


def _links(tokens: list[Token], targets: Targets) -> Iterator[tuple[str, str]]:
    for token in tokens:
        if token.type == "html_block":
            spans = spans_of_html(token.content, targets)
        elif token.type == "inline" and any(sign in token.content for sign in ("[", "<", "://")):
            spans = spans_of(token.content, targets)
        else:
            continue
        for url, group in groupby(spans, lambda span: span.link):
            if url:
                yield url, span_text(list(group))
            else:
                prose = " ".join(span.text for span in group if not span.marks & CODE)
                for bare in _BARE_URL.findall(prose):
                    yield bare.rstrip(".,:;!?'*_~"), ""


def _without_urls(block: Block, targets: Targets, options: Options) -> list[Block]:
    """Only a block that has something to drop is written anew."""
    if isinstance(block, AuthoredHeading):
        authored = Authored(block.text, targets)
    else:
        assert isinstance(block, Authored)
        authored = block
    if not authored.is_content:
        is_definitions = authored.text.lstrip().startswith("[")
        is_unused = is_definitions and not options.link_urls
        return [] if is_unused else [block]
    if "[" not in authored.source and "<" not in authored.source:
        return [block]
    wanted = meaning_of(authored, images=options.images, link_urls=options.link_urls)
    # With the definitions gone, an image that names one has to be spelt out.
    needs_definitions = not options.link_urls and targets.definitions and "![" in authored.source
    return wanted if needs_definitions or wanted != meaning_of(authored) else [block]
