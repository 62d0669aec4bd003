"""The blocks of a page: all of them, or its headline and main content."""

from itertools import compress

from plainpage.document.model import IMAGE, Block, Paragraph, Span
from plainpage.extract.choose import choose
from plainpage.extract.choose.network import Network
from plainpage.extract.compose import Composer, heading
from plainpage.extract.layout import Kind, Run, text_of
from plainpage.extract.offer import find_offer
from plainpage.extract.source import Source
from plainpage.extract.spans import SpanMaker
from plainpage.options import Options

_OPENING_RUNS = 5


def content_of(source: Source, options: Options, network: Network | None = None) -> list[Block]:
    spans = SpanMaker(source.layout, source.head.base, options)
    composer = Composer(source.layout, spans)
    if options.select or not options.main:
        return composer.compose(source.layout.runs)
    offer, chosen = find_offer(source, options), choose(source, network).kept
    chosen[offer.runs] = True
    kept = compress(source.layout.runs, chosen.tolist())
    body = [run for run in kept if run not in source.headline]
    title = text_of(source.headline) or source.title
    if not title:
        return composer.compose(body)
    opening = body[:_OPENING_RUNS]
    body[:_OPENING_RUNS] = [r for r in opening if not (_repeats(r, title) or _is_logo(r, source))]
    facts = [Paragraph([Span(line)])] if (line := offer.line(source, body)) else []
    return [heading(1, _headline(source, spans) or [Span(title)]), *facts, *composer.compose(body)]


def _repeats(run: Run, title: str) -> bool:
    return run.kind == Kind.TEXT and run.text.casefold() == title.casefold()


def _is_logo(run: Run, source: Source) -> bool:
    return bool(run.frame and run.frame.tag == "h1" and source.titles.names_site(run.text))


def _headline(source: Source, maker: SpanMaker) -> list[Span]:
    """The headline with its code and maths, unless it is in several parts or has an image."""
    spans = maker.spans(source.headline[0]) if len(source.headline) == 1 else []
    if any(span.marks & IMAGE for span in spans):
        return []
    return [span._replace(link=None) for span in spans]
