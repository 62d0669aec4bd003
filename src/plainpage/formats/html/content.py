"""The blocks of a page: all of them, or its headline and main content."""

from itertools import compress, pairwise, takewhile
from typing import NamedTuple

from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.layout import Kind, Run, is_h1, prose_of, text_of
from plainpage.formats.html.offer import Offer, find_offer
from plainpage.formats.html.places import names_around
from plainpage.formats.html.source import Source
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.building import heading
from plainpage.model.options import Options
from plainpage.model.tree import IMAGE, Block, Paragraph, Span
from plainpage.model.words import tidy

_OPENING_RUNS = 5
_LATE_CHARS = 600


class Content(NamedTuple):
    blocks: list[Block]
    choice: Choice | None
    """What was kept in the end. None if the caller asked for everything."""
    lost_urls: int
    """How many links and images were too long to write out once more."""


def read_content(source: Source, options: Options, network: Network | None = None) -> Content:
    spans = SpanMaker(source.layout, source.head.base, options)
    if options.select or not options.main:
        blocks, choice = Composer(source.layout, spans).compose(source.layout.runs), None
    else:
        choice, offer = choose_with_offer(source, options, network)
        blocks = _main_blocks(source, choice, offer, spans)
    return Content(blocks, choice, spans.lost_urls)


def content_of(source: Source, options: Options, network: Network | None = None) -> list[Block]:
    return read_content(source, options, network).blocks


def choose_with_offer(
    source: Source, options: Options, network: Network | None = None
) -> tuple[Choice, Offer]:
    """The final choice: the runs that show a shop's offer are kept whatever their score."""
    offer, choice = find_offer(source, options), choose(source, network)
    choice.kept[offer.runs] = True
    return choice, offer


def _main_blocks(source: Source, choice: Choice, offer: Offer, spans: SpanMaker) -> list[Block]:
    composer = Composer(source.layout, spans)
    body = list(compress(source.layout.runs, choice.kept.tolist()))
    if not _is_late(source.headline, body):
        body = [run for run in body if run not in source.headline]
    title = text_of(source.headline) or source.title
    if not title:
        return composer.compose(body)
    body[:_OPENING_RUNS] = _without_title(body[:_OPENING_RUNS], title, source)
    facts = [Paragraph([Span(line)])] if (line := offer.line(source, body)) else []
    top = heading(1, _headline(source, spans) or [Span(title)])
    if first := source.headline[:1] or body[:1]:
        top.anchors = names_around(source.layout, first[0])
    return [top, *facts, *composer.compose(body)]


def _is_late(headline: list[Run], kept: list[Run]) -> bool:
    """Below much text, the headline also divides it: moved away, it would join two sections."""
    above = takewhile(lambda run: run not in headline, kept if headline else [])
    return prose_of(above) > _LATE_CHARS


def _without_title(opening: list[Run], title: str, source: Source) -> list[Run]:
    """Right below another heading, the title's words are that section's text."""
    return [
        run
        for above, run in pairwise([None, *opening])
        if run
        and (
            run in source.headline
            or (above and above.frame and above.frame.tag in HEADINGS and run.frame is None)
            or not (_repeats(run, title) or _is_logo(run, source))
        )
    ]


def _repeats(run: Run, title: str) -> bool:
    return run.kind == Kind.TEXT and tidy(run.text).casefold() == title.casefold()


def _is_logo(run: Run, source: Source) -> bool:
    return is_h1(run) and source.titles.names_site(run.text)


def _headline(source: Source, maker: SpanMaker) -> list[Span]:
    """The headline with its code and maths, unless it is in several parts or has an image."""
    spans = maker.spans(source.headline[0]) if len(source.headline) == 1 else []
    if any(span.marks & IMAGE for span in spans):
        return []
    return [span._replace(link=None) for span in spans]
