"""An HTML page, read once: all that the later steps look at."""

from dataclasses import dataclass
from functools import partial

from turbohtml import Element

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.layout import Layout, Run
from plainpage.formats.html.menus import Menus
from plainpage.formats.html.metadata.election import elect_title
from plainpage.formats.html.metadata.head import Head
from plainpage.formats.html.metadata.headline import find_headline
from plainpage.formats.html.metadata.jsonld import Graph, Thing
from plainpage.formats.html.metadata.title import Titles
from plainpage.formats.html.missing import Missing, read_whole
from plainpage.formats.html.parsed import Parsed
from plainpage.formats.html.roles import Roles
from plainpage.model.document import Anchors
from plainpage.model.options import Options


@dataclass(slots=True)
class Scan:
    root: Element
    classes: ClassIndex
    layout: Layout
    embedded_from: int | None
    """The first run that was recovered from embedded data, if any was."""
    missing: Missing
    menus: Menus
    head: Head
    jsonld: list[Thing]
    broken_jsonld: int
    graph: Graph
    titles: Titles
    headline: list[Run]
    roles: Roles
    anchors: Anchors
    title: str | None

    @property
    def headline_indices(self) -> list[int]:
        return [self.layout.index(run) for run in self.headline]


def scan_page(
    html: str, url: str | None, options: Options, encoding: str = "utf-8", *, rendered: bool = False
) -> Scan:
    """`encoding` is the one that the page was written in, and `rendered` says that scripts ran."""
    page, missing = read_whole(partial(Parsed, html, url, encoding), options, rendered)
    layout, titles = page.layout, Titles(page.head, page.graph)
    headline = find_headline(layout, titles)
    return Scan(
        root=page.root,
        classes=page.classes,
        layout=layout,
        embedded_from=missing.embedded_from,
        missing=missing,
        menus=page.menus,
        head=page.head,
        jsonld=page.jsonld,
        broken_jsonld=page.broken_jsonld,
        graph=page.graph,
        titles=titles,
        headline=headline,
        roles=Roles(layout, headline),
        title=elect_title(titles, headline, layout),
        anchors=page.anchors(),
    )
