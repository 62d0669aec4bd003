"""An HTML page, parsed, normalised and laid out: all that the later steps look at."""

from dataclasses import dataclass

import turbohtml
from turbohtml import Element, Text

from plainpage.formats.html.classes import ClassIndex
from plainpage.formats.html.layout import Layout, Run, lay_out
from plainpage.formats.html.menus import Menus, take_out_menus
from plainpage.formats.html.metadata.election import elect_title
from plainpage.formats.html.metadata.head import Head
from plainpage.formats.html.metadata.headline import find_headline
from plainpage.formats.html.metadata.jsonld import Graph, Thing, read_jsonld
from plainpage.formats.html.metadata.title import Titles
from plainpage.formats.html.normalise import normalise, remove_hidden
from plainpage.formats.html.normalise.assemble import assemble, encode_queries
from plainpage.formats.html.places import find_names
from plainpage.formats.html.recovery import Recovered, find_carriers, recover
from plainpage.formats.html.roles import Roles
from plainpage.formats.html.tree import BLOCK_TAGS
from plainpage.model.document import Anchors
from plainpage.model.errors import Code, Error
from plainpage.model.options import Options
from plainpage.model.urls import parse_target, web_url

MAX_ELEMENTS = 1_200_000


@dataclass(slots=True)
class Scan:
    root: Element
    classes: ClassIndex
    layout: Layout
    embedded_from: int | None
    """The first run that was recovered from embedded data, if any was."""
    recovered_from: str | None
    """What carried the content, if the visible page lacked it."""
    menus: Menus
    head: Head
    jsonld: list[Thing]
    broken_jsonld: int
    graph: Graph
    titles: Titles
    headline: list[Run]
    roles: Roles
    anchors: Anchors
    scripts: list[Element]
    title: str | None

    @property
    def headline_indices(self) -> list[int]:
        return [self.layout.index(run) for run in self.headline]


def scan_page(html: str, url: str | None, options: Options, encoding: str = "utf-8") -> Scan:
    """`encoding` is the one that the page was written in."""
    root = parse(html)
    encode_queries(root, encoding)
    head = Head(root, url)
    scripts, links = root.select("script"), _links(root, url or head.base, head.base)
    jsonld, broken = read_jsonld(scripts)
    graph = Graph(jsonld)
    sheets = root.select("style")
    hidden = _hidden_as_written(root, html, options)
    excluded = _apply_selectors(root, options)
    menus = Menus(sheets, take_out_menus(root) if options.main and not options.select else {})
    names = find_names(root)
    carriers = None if options.select else find_carriers(root)
    unexcluded = Graph(read_jsonld(root.select("script"))[0]) if excluded else graph
    classes = ClassIndex(root)
    normalise(root, classes, hidden)
    layout = lay_out(root, names)
    embedded_from = recovered = None
    if carriers and (recovered := recover(carriers, unexcluded, layout, excluded)):
        links += _add_recovered(root, recovered, options)
        embedded_from = len(layout.runs) if recovered.is_only_content else None
        classes, layout = ClassIndex(root), lay_out(root, names)
    titles = Titles(head, graph)
    headline = find_headline(layout, titles)
    return Scan(
        root=root,
        classes=classes,
        layout=layout,
        embedded_from=embedded_from,
        recovered_from=recovered.carrier if recovered else None,
        menus=menus,
        head=head,
        jsonld=jsonld,
        broken_jsonld=broken,
        graph=graph,
        titles=titles,
        headline=headline,
        roles=Roles(layout, headline),
        title=elect_title(titles, headline, layout),
        anchors=Anchors(head.base, [a.attr("href") or "" for a in links], [a.text for a in links]),
        scripts=scripts,
    )


def _hidden_as_written(root: Element, html: str, options: Options) -> list[Element]:
    """What a selector must not reveal, by removing a style sheet or all the visible prose.

    Judging changes the tree, which the selectors must see unchanged, so a twin is judged.
    """
    if not (options.select or options.exclude):
        return []
    twin = parse(html)
    originals = dict(zip(twin.iter_elements(), root.iter_elements(), strict=True))
    if options.main:
        take_out_menus(twin)
    hidden = remove_hidden(twin, ClassIndex(twin))
    return [originals[element] for element in hidden if element in originals]


def _add_recovered(root: Element, recovered: Recovered, options: Options) -> list[Element]:
    """Append the content to the page, and return its links."""
    content = parse(recovered.html).select_one("body") or Element("body")
    content.tag = "div"
    root.append(content)
    links = content.select("a[href]")
    if options.exclude:
        content.remove(options.exclude)
    normalise(content, ClassIndex(content))
    recovered.excluded.remove_from(content)
    return links


def parse(html: str) -> Element:
    could_exceed = len(html) > MAX_ELEMENTS * len("<p>")
    if could_exceed and html.count("<") - html.count("</") > MAX_ELEMENTS:
        raise Error(Code.RESPONSE_TOO_LARGE, f"The page has more than {MAX_ELEMENTS:,} elements.")
    root = turbohtml.parse(
        html.removeprefix("\ufeff"),
        positions=False,
        scripting=True,
        allow_declarative_shadow_roots=False,
    ).root
    assert root is not None  # the HTML parser always makes one
    assemble(root)
    _open_frameset(root)
    return root


def _open_frameset(root: Element) -> None:
    """A frameset stands in place of the body, and its frames are all that the page has."""
    if frameset := next((e for e in root.children if getattr(e, "tag", "") == "frameset"), None):
        body = Element("body")
        for frame in root.select("frame[src]"):
            title = frame.attr("title") or frame.attr("name") or ""
            body.append(Element("iframe", {"src": frame.attr("src") or "", "title": title}))
        frameset.replace_with(body)


def _links(root: Element, url: str | None, base: str | None) -> list[Element]:
    """Frames of the page's own site are links too. Those of others are mostly advertisements."""
    if root.select_one("iframe[src]") is None:
        return root.select("a[href]")
    links = []
    for element in root.select("a[href], iframe[src]:not([srcdoc])"):
        if element.tag == "a":
            links.append(element)
        elif (site := site_of(web_url(base, element.attr("src")))) and site == site_of(url):
            # With no words, a frame is never taken for a link to the next page.
            links.append(Element("a", {"href": element.attr("src") or ""}))
    return links


def site_of(url: str | None) -> str | None:
    try:
        return parse_target(url or "").origin.partition("://")[2].removeprefix("www.")
    except Error:
        return None


def _apply_selectors(root: Element, options: Options) -> list[Element]:
    """Returns what was excluded."""
    # Both selectors see the page as it was written, so neither changes what the other matches.
    excluded = root.select(options.exclude) if options.exclude else []
    if options.select and not root.matches(options.select):
        selected = root.select(options.select)
        if not selected:
            raise Error(Code.NO_MATCH, f"select: nothing on the page matches {options.select!r}.")
        root.prune(options.select)
        for element in selected:
            if element.tag not in BLOCK_TAGS and not element.closest("pre"):
                element.insert_after(Text(" "))
    for element in excluded:
        element.extract()
    return excluded
