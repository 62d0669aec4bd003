"""Split a Markdown document into its blocks, losing no character between them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice, pairwise

from markdown_it.token import Token

from plainpage.formats.file import Extent, File
from plainpage.formats.front_matter import fields_of, front_matter_of
from plainpage.formats.text import clean_text
from plainpage.model.document import Anchors, Document
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.parsing import TooIntricateError, meaning_of, parse, spans_of
from plainpage.model.tree import CODE, Authored, AuthoredHeading, Block, Heading, Targets
from plainpage.model.urls import BASE_TOO_LONG, is_affordable
from plainpage.model.words import tidy
from plainpage.model.writers.markdown import write_markdown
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

_MAX_BLOCKS = 100_000
_LANDMARK = re.compile(
    r"^(?:(?P<level>#{1,6}) +(?P<title>\S.*)"
    r"|(?P<fence>`{3,}+(?!.*`)|~{3,}+).*\n(?P<code>(?s:.*?))(?:^ {0,3}(?P=fence)[`~]* *$|\Z))",
    re.M,
)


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
        tokens, targets, warnings = _skim(body), Targets(None, {}, is_parsed=False), [_TOO_LARGE]
    blocks = list(_blocks(text.split("\n"), front_matter, tokens, targets))
    fields = fields_of(front_matter)
    fields["title"] = fields["title"] or _title(blocks, targets)
    if targets.is_parsed and not (options.images and options.link_urls):
        blocks = list(_all_without_urls(blocks, targets, options))
    links = dict.fromkeys(_links(tokens, targets))
    return file.document(
        media_type,
        **fields,
        warnings=warnings,
        blocks=blocks if extent else [],
        anchors=Anchors(None, [url for url, _ in links], [words for _, words in links]),
    )


def _affordable_targets(
    url: str | None, definitions: dict[str, str], tokens: list[Token]
) -> tuple[Targets, list[Notice]]:
    inline = [child for token in tokens for child in token.children or ()]
    uses = Counter(str(it.attrs.get("href") or it.attrs.get("src")) for it in inline if it.attrs)
    cheap = {label: to for label, to in definitions.items() if is_affordable(to, uses[to])}
    kept = {label: {"href": to, "title": ""} for label, to in cheap.items()}
    warnings = [_LONG_DEFINITIONS] if len(kept) < len(definitions) else []
    if is_affordable(url, uses.total() + sum(token.content.count("<") for token in tokens)):
        return Targets(url, kept), warnings
    return Targets(None, kept), [*warnings, BASE_TOO_LONG]


def _blocks(
    lines: list[str], front_matter: str, tokens: list[Token], targets: Targets
) -> Iterator[Block]:
    """Lines that belong to no token, as front matter and definitions do, are blocks too."""
    pairs = pairwise([*tokens, None])  # a heading's words are in the token after it
    firsts = {it.map[0]: (it, inner) for it, inner in pairs if it and it.map and not it.level}
    ends = {it.map[1] for it in tokens if it.map and not it.level}
    done, body_start = 0, front_matter.count("\n") + 1 if front_matter else 0
    for start, end in pairwise(sorted({0, body_start, *firsts, *ends, len(lines)})):
        token, inner = firsts.get(start, (None, None))
        filled = [number for number in range(start, end) if lines[number].strip(" \t")]
        if not filled:
            continue
        start, end = filled[0], filled[-1] + 1
        gap, own = "\n".join(["", *lines[done:start], ""]), lines[start:end]
        done = end
        if token and inner and token.type == "heading_open" and inner.content:
            yield AuthoredHeading(int(token.tag[1]), spans_of(inner, targets), "\n".join(own), gap)
        else:
            first, last = _repeated_lines(token, own)
            text = "\n".join(own[first:last])
            opening, closing = "\n".join([*own[:first], ""]), "\n".join(["", *own[last:]])
            yield Authored(text, targets, gap, opening, closing, is_content=token is not None)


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
                html = Token("html_block", "", 0, content=found[1])
                headings.append(Heading(1, spans_of(html, targets)))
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
    authored = block if isinstance(block, Authored) else Authored(write_markdown([block]), targets)
    if not authored.is_content:
        is_definitions = authored.text.lstrip().startswith("[")
        return [] if is_definitions and not options.link_urls else [block]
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


def _skim(text: str) -> list[Token]:
    """Only the headings and fenced code, for a document that is too large to parse."""
    tokens = []
    line = done = 0
    for found in islice(_LANDMARK.finditer(text), _MAX_BLOCKS):
        line, done = line + text.count("\n", done, found.start()), found.start()
        lines = [line, line + found[0].count("\n") + 1]
        if found["level"]:
            tokens.append(Token("heading_open", f"h{len(found['level'])}", 1, map=lines))
            tokens.append(Token("text", "", 0, content=found["title"]))
        else:
            tokens.append(Token("fence", "code", 0, map=lines, content=found["code"]))
    return tokens
