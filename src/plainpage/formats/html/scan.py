"""An HTML page, read once: all that the later steps look at."""

from functools import partial

from plainpage.formats.html.missing import Missing, read_whole
from plainpage.formats.html.parsed import Parsed
from plainpage.formats.html.roles import Roles
from plainpage.formats.html.titles import Titles, elect_title, find_headline
from plainpage.model.options import Options


class Scan:
    def __init__(self, page: Parsed, missing: Missing) -> None:
        self.root, self.classes, self.layout = page.root, page.classes, page.layout
        self.head, self.menus, self.anchors = page.head, page.menus, page.anchors()
        self.graph, self.jsonld, self.broken_jsonld = page.graph, page.jsonld, page.broken_jsonld
        self.missing, self.embedded_from = missing, missing.embedded_from
        self.titles = Titles(self.head, self.graph)
        self.headline = find_headline(self.layout, self.titles)
        self.roles = Roles(self.layout, self.headline)
        self.title = elect_title(self.titles, self.headline, self.layout)

    @property
    def headline_indices(self) -> list[int]:
        return [self.layout.index(run) for run in self.headline]


def scan_page(
    html: str, url: str | None, options: Options, encoding: str = "utf-8", *, rendered: bool = False
) -> Scan:
    """`encoding` is the one that the page was written in, and `rendered` says that scripts ran."""
    return Scan(*read_whole(partial(Parsed, html, url, encoding), options, rendered))
