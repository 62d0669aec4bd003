"""The blocks of a page: all of them, or its headline and main content."""

from itertools import compress, pairwise, takewhile
from typing import NamedTuple

from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.choose.network import Network
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.layout import Kind, Layout, Run, is_h1, prose_of, text_of
from plainpage.formats.html.parsed import site_of
from plainpage.formats.html.places import names_around
from plainpage.formats.html.scan import Scan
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
    """None if the caller asked for everything."""
    lost_urls: int
    """How many links and images were too long to write out once more."""


def read_content(scan: Scan, options: Options, network: Network | None = None) -> Content:
    if options.select or not options.main:
        return whole_content(scan, options)
    return main_content(scan, choose(scan, options, network), options)


def whole_content(scan: Scan, options: Options) -> Content:
    """With any menus that were set aside, each in its place."""
    layout, blocks, start = scan.layout, [], 0
    spans = SpanMaker(layout, scan.head.base, options)
    for menu in scan.menus.read(layout):
        blocks += Composer(layout, spans).compose(layout.runs[start : menu.position])
        blocks += compose(scan, menu.layout, menu.layout.runs, options)
        start = menu.position
    blocks += Composer(layout, spans).compose(layout.runs[start:])
    return Content(blocks, None, spans.lost_urls)


def main_content(scan: Scan, choice: Choice, options: Options) -> Content:
    spans = SpanMaker(scan.layout, scan.head.base, options)
    return Content(_main_blocks(scan, choice, spans), choice, spans.lost_urls)


def compose(scan: Scan, layout: Layout, runs: list[Run], options: Options) -> list[Block]:
    return Composer(layout, SpanMaker(layout, scan.head.base, options)).compose(runs)


def _main_blocks(scan: Scan, choice: Choice, spans: SpanMaker) -> list[Block]:
    composer = Composer(scan.layout, spans)
    body = list(compress(scan.layout.runs, choice.kept.tolist()))
    if not _is_late(scan.headline, body):
        headline = set(scan.headline)
        body = [run for run in body if run not in headline]
    title = text_of(scan.headline) or scan.title
    if not title:
        return composer.compose(body)
    shown = scan.headline or [run for run in body[:_OPENING_RUNS] if _repeats(run, title)][:1]
    body[:_OPENING_RUNS] = _without_title(body[:_OPENING_RUNS], title, scan)
    facts = [Paragraph([Span(line)])] if (line := choice.offer.line(scan, body)) else []
    top = heading(1, _headline(scan, shown, spans) or [Span(title)])
    if first := scan.headline[:1] or body[:1]:
        top.anchors = names_around(scan.layout, first[0])
    return [top, *facts, *composer.compose(body)]


def _is_late(headline: list[Run], kept: list[Run]) -> bool:
    """Below much text, the headline also divides it: moved away, it would join two sections."""
    above = takewhile(lambda run: run not in headline, kept if headline else [])
    return prose_of(above) > _LATE_CHARS


def _without_title(opening: list[Run], title: str, scan: Scan) -> list[Run]:
    """Right below another heading, the title's words are that section's text."""
    return [
        run
        for above, run in pairwise([None, *opening])
        if run
        and (
            run in scan.headline
            or (above and above.tag in HEADINGS and run.frame is None)
            or not (_repeats(run, title) or _is_logo(run, scan))
        )
    ]


def _repeats(run: Run, title: str) -> bool:
    return run.kind == Kind.TEXT and tidy(run.text).casefold() == title.casefold()


def _is_logo(run: Run, scan: Scan) -> bool:
    is_beside_the_text = bool(scan.headline or run.linked)
    return is_h1(run) and is_beside_the_text and scan.titles.names_site(run.text)


def _headline(scan: Scan, runs: list[Run], maker: SpanMaker) -> list[Span]:
    """The headline with its code and maths, unless it is in several parts or has an image."""
    spans = maker.spans(runs[0]) if len(runs) == 1 else []
    if any(span.marks & IMAGE for span in spans):
        return []
    return [span if _leads_away(scan, span.link) else span._replace(link=None) for span in spans]


def _leads_away(scan: Scan, link: str | None) -> bool:
    """A headline mostly links to its own page. One that links to another site is a page about that."""
    sites = [site_of(url) for url in (link, scan.head.base, scan.head.canonical)] if link else []
    return bool(link and sites[0] and sites[1]) and sites[0] not in sites[1:]
