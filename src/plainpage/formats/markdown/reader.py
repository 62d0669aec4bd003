"""Split a Markdown document into its blocks, losing no character between them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from markdown_it.token import Token

from plainpage.formats.bases import BASE_TOO_LONG, is_affordable
from plainpage.formats.file import Extent, File
from plainpage.formats.markdown.front_matter import fields_of, front_matter_of
from plainpage.formats.markdown.skimming import skim
from plainpage.formats.text import clean_text
from plainpage.model.document import Anchors, Document
from plainpage.model.options import Options
from plainpage.model.parsing import TooIntricateError, meaning_of, parse, spans_of, spans_of_html
from plainpage.model.tree import (
    CODE,
    Authored,
    AuthoredHeading,
    Block,
    Heading,
    Targets,
)
from plainpage.model.warnings import Notice
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text

MAX_STEPS = 500_000
_TOO_LARGE = Notice(
    "MARKDOWN_NOT_PARSED",
    "The Markdown is too large or intricate to parse. It has sections, but no links are listed, "
    "and every format and option shows its source.",
)
_LONG_DEFINITIONS = Notice(
    "LINKS_NOT_RESOLVED",
    "The document repeats very long URLs, so links to their definitions are not resolved.",
)
_BARE_URL = re.compile(r"https?://(?:[^\s<>()\[\]\"]|\([^\s<>()]*+\))+")
_MAY_LINK = re.compile(r"[\[<]|://")
_PLAIN_LINK = re.compile(r"(?<![!\\])\[([^\[\]]*)\]\([^()\[\]]*\)")
_HTML_TITLE = re.compile(r"<h1\b[^<>]*>(.{0,2000}?)</h1>", re.I | re.S)


def read(file: File, media_type: str, options: Options, extent: Extent) -> Document:
    text = clean_text(file)
    front_matter = front_matter_of(text)
    # Blank lines in its place keep the line numbers of the rest.
    body = "\n" * front_matter.count("\n") + text[len(front_matter) :]
    try:
        if body.count("\n") > MAX_STEPS:
            raise TooIntricateError
        tokens, definitions = parse(body, MAX_STEPS)
        targets, warnings = _affordable_targets(file.final_url, definitions, tokens)
    except TooIntricateError:
        tokens, targets, warnings = skim(body), Targets(None, {}, is_parsed=False), [_TOO_LARGE]
    blocks = list(_blocks(text.split("\n"), front_matter, tokens, targets))
    fields = fields_of(front_matter)
    fields["title"] = fields["title"] or _title(blocks, targets)
    if targets.is_parsed and not (options.images and options.link_urls):
        blocks = list(_all_without_urls(blocks, targets, options))
    links = dict.fromkeys(_links(tokens, targets) if targets.is_parsed else ())
    return file.document(
        media_type,
        **fields,
        warnings=warnings,
        blocks=blocks if extent else [],
        anchors=Anchors(None, [url for url, _ in links], [words for _, words in links]),
    )


def _affordable_targets(
    url: str | None, definitions: dict[str, dict[str, str]], tokens: list[Token]
) -> tuple[Targets, list[Notice]]:
    inline = [child for token in tokens for child in token.children or ()]
    uses = Counter(
        str(child.attrs.get("href") or child.attrs.get("src")) for child in inline if child.attrs
    )
    kept = {
        label: to
        for label, to in definitions.items()
        if is_affordable(to["href"], uses[to["href"]])
    }
    warnings = [_LONG_DEFINITIONS] if len(kept) < len(definitions) else []
    if is_affordable(url, uses.total() + sum(token.content.count("<") for token in tokens)):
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
            spans = spans_of(inner, targets)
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
        if token.type not in ("html_block", "inline") or not _MAY_LINK.search(token.content):
            continue
        spans = spans_of(token, targets)
        for url, group in groupby(spans, lambda span: span.link):
            if url:
                yield url, span_text(list(group))
            else:
                prose = " ".join(span.text for span in group if not span.marks & CODE)
                for bare in _BARE_URL.findall(prose):
                    yield bare.rstrip(".,:;!?'*_~"), ""


def _all_without_urls(blocks: list[Block], targets: Targets, options: Options) -> Iterator[Block]:
    follows_dropped = False
    for block in blocks:
        if follows_dropped and isinstance(block, Authored | AuthoredHeading):
            block = replace(block, gap="\n\n")  # or it would run into the block before
        parts = _without_urls(block, targets, options)
        follows_dropped = not parts
        yield from parts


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
    if not needs_definitions and wanted == meaning_of(authored):
        return [block]
    # Where taking out plain links is enough, the rest stays as typed: footnote marks, alerts.
    edited = replace(authored, text=_PLAIN_LINK.sub(r"\1", authored.text))
    is_enough = block is authored and not needs_definitions and meaning_of(edited) == wanted
    return [edited] if is_enough else wanted
