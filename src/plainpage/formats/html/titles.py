"""A page's title, and the heading that shows it, at which its content starts.

Each of the titles that a page states or shows may be a slogan, a logo or bait, so they vote.
`training/titles.py` fits the weight of each feature, and writes `title_weights.json`.
"""

import json
from collections import defaultdict
from functools import cache, lru_cache
from html import unescape
from operator import itemgetter
from pathlib import Path

from plainpage.formats.html.declared import Graph, Head
from plainpage.formats.html.layout import Frame, Kind, Layout, Run, is_h1, text_of
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import HEADINGS
from plainpage.model.lazy import pattern
from plainpage.model.words import UNSPACED, tidy

Words = frozenset[str]
Features = dict[str, float]

WEIGHTS = Path(__file__).with_name("title_weights.json")
_SEPARATOR = pattern(r" (?:[-–—|·•»«›~/>]+|::?) | ?[|｜] ?")
# For titles in which ">" closes a bracket, as in "Matrix< T > Class".
_PIPE = pattern(r" (?:[-–—|·•»«›]+) | ?[|｜] ?")
_TOKEN = pattern(f"[{UNSPACED}]|[^\\W{UNSPACED}]+")
_WORD = pattern(r"\w+")
_HOME = pattern(r"(?:https?://[^/]+)?/?|(?:[./]*|https?://[^/]+/)index\.html?")
_NUMBERING = pattern(r"^(?:(?:[A-Z]|\d+)(?:\.\d+)+\.?|\d+\.) ")
_HEADINGS, _CHROME_TAGS = frozenset(HEADINGS), ("nav", "aside", "footer", "dialog")
_MAX_CHARS, _MAX_HEADING_CHARS, _MAX_HEADINGS, _LONG = 500, 300, 40, 12
# Words in common, by Dice's coefficient, from which two texts count as one title.
_SAME = 0.75
# An h1 that shares no word with the titles still counts this much.
_H1_CREDIT = 0.6
# A logo is the headline only of the page that is named after it.
_LOGO_CREDIT, _NAMESAKE = 0.3, 0.9
# Enough to decide between equals, as between a sticky bar's h1 and the article's.
_CHROME_DOUBT = 0.1
# This many characters outside links are more than a tagline or a menu's labels.
_PROSE = 200


# The same few titles are compared again and again.
@lru_cache(maxsize=32)
def tokens(text: str) -> Words:
    return frozenset((_WORD if text.isascii() else _TOKEN).findall(text.lower()))


def likeness(these: Words, those: Words) -> float:
    """Dice's coefficient."""
    return 2 * len(these & those) / (len(these) + len(those) or 1)


class Titles:
    """Those that the page states in its head and its structured data."""

    def __init__(self, head: Head, graph: Graph) -> None:
        sites = [thing.get("name") for thing in graph.things if thing.get("@type") == "WebSite"]
        sites = [head.first("og:site_name"), *sites, graph.first("publisher")]
        named = (name for name in sites if name and isinstance(name, str))
        self.site_name = tidy(unescape(next(named, head.first("application-name") or ""))) or None
        host, _, path = (head.base or "//").partition("//")[2].partition("/")
        names = (self.site_name or "", host.removeprefix("www."), *host.split(".")[:-1])
        self._brands = {_squash(name) for name in names} - {"", "www"}
        self.slug = tokens(path.partition("?")[0].rstrip("/").rpartition("/")[2])
        self.is_home = bool(host) and not path.strip("/")
        self.is_article = head.first("og:type") == "article" or bool(graph.first("headline"))
        social = head.first("og:title", "twitter:title")
        structured = graph.first("headline") or graph.first("name")
        texts = [tidy(unescape(t or ""))[:_MAX_CHARS] for t in (head.title, social, structured)]
        self.whole = texts[0]
        """The `<title>`, with the site's name."""
        bare = {text: self.without_brand(text) for text in set(texts)}
        self.document, self.social, self.structured = (bare[text] for text in texts)
        stated = [text for text in (self.social, self.document, self.structured) if text]
        self.stated = [text for text in stated if not self.is_brand(text)] or stated
        self.forms = list(dict.fromkeys(form for text in self.stated for form in forms(text)))
        before_bracket = self.document.partition(" (")[0] if self.document.endswith(")") else ""
        self.inner_forms = list(filter(None, (before_bracket, self.document.partition(": ")[2])))
        """What remains of "Kettle (Gadget 3)" and of "Gadget: Kettle"."""
        self._words = set(map(tokens, self.forms + self.inner_forms))
        parts = split(self.whole)
        self.parts = [tokens(part) for part in parts] if parts[1:] else []
        """The words of each part of a `<title>` that has several."""
        # What follows the title proper is nearly always the site's name.
        has_suffix = parts[1:] and parts[-1] not in self.stated[:1] and not self.is_brand(parts[0])
        self._suffix = _squash(parts[-1]) if has_suffix else None
        self.site_name = self.site_name or next(filter(self.is_brand, reversed(parts)), None)

    def is_brand(self, text: str) -> bool:
        return _squash(text) in self._brands

    def names_site(self, text: str) -> bool:
        return _squash(text) == self._suffix or self.is_brand(text)

    def agreement(self, words: Words) -> float:
        return max([likeness(words, form) for form in self._words], default=0)

    def without_brand(self, title: str) -> str:
        if len(split(title)) < 2:
            return title
        cuts = list(_SEPARATOR.finditer(title))
        while cuts and self._is_like_brand(title[cuts[-1].end() :]):
            title = title[: cuts.pop().start()]
        return title[cuts[0].end() :] if cuts and self.is_brand(title[: cuts[0].start()]) else title

    def _is_like_brand(self, text: str) -> bool:
        """As in "Acme Blog" on acme.com."""
        name = _squash(text)
        return any(
            name == brand or (min(len(name), len(brand)) > 3 and (brand in name or name in brand))
            for brand in self._brands
            if len(name) < len(brand) + 20
        )


@lru_cache(maxsize=32)
def split(title: str) -> tuple[str, ...]:
    return tuple((_PIPE if "<" in title else _SEPARATOR).split(title))


def forms(title: str) -> list[str]:
    """A title may still carry a section's or a site's name at either end."""
    parts = split(title)
    if len(parts) < 2:
        return [title]
    but_last = title[: title.rindex(parts[-2], 0, len(title) - len(parts[-1])) + len(parts[-2])]
    return [title, title.split(" | ")[0], parts[0], max(parts, key=len), but_last]


@lru_cache(maxsize=32)
def _squash(text: str) -> str:
    return "".join((_WORD if text.isascii() else _TOKEN).findall(text.lower())).removeprefix("the")


def find_headline(layout: Layout, titles: Titles) -> list[Run]:
    """The runs of the heading that agrees best with the stated titles, if any will do."""
    headings = _Headings(layout, titles)
    h1s = headings.h1s
    # Moved to the top, a later one of a numbered series would join two sections.
    later = [runs for runs in h1s if _NUMBERING.match(text_of(runs))][1:]
    rated = [headings.rate_h1(runs) for runs in h1s if runs not in later]
    score, best = max([(0.0, []), *rated], key=itemgetter(0))
    if score < 1:
        score, best = max([(score, best), *map(headings.rate, headings.lesser)], key=itemgetter(0))
    if score <= _H1_CREDIT:
        # Only its class may make a line a heading.
        styled = [run for run in headings.title_lines() if says(layout.names(run), Role.TITLE)]
        return styled[:1] or best
    if len(h1s) > 1 and score <= _H1_CREDIT + _SAME:
        # Where the sections have h1s, one of them may share some words with the title.
        above = [run for run in headings.title_lines() if run.start < h1s[0][0].start]
        return [run for run in above if not run.linked][-1:] or headings.unless_section(best)
    return best


class _Headings:
    """A page's first headings, each as its runs, and how well they would do as its headline."""

    def __init__(self, layout: Layout, titles: Titles) -> None:
        self._layout, self._titles = layout, titles
        found: dict[Frame | None, list[Run]] = defaultdict(list)
        for run in [run for run in layout.runs if run.tag in _HEADINGS and run.text]:
            if sum([len(r.text) for r in found[run.frame]]) + len(run.text) <= _MAX_HEADING_CHARS:
                found[run.frame].append(run)
        self.h1s = [runs for runs in found.values() if runs and is_h1(runs[0])][:_MAX_HEADINGS]
        self.lesser = [runs for runs in found.values() if runs and not is_h1(runs[0])]
        del self.lesser[_MAX_HEADINGS:]

    def rate_h1(self, runs: list[Run]) -> tuple[float, list[Run]]:
        titles, text, run = self._titles, text_of(runs), runs[0]
        fit, has_rivals = titles.agreement(tokens(text)), len(self.h1s) > 1
        if below := self._below_site_name(runs):
            return _H1_CREDIT + 1, below
        # Some sites put their name first and the page's last.
        is_name = titles.is_brand(text) or (titles.names_site(text) and self._is_banner(run))
        # The title itself may open with the project's name, as a link.
        is_title = fit > _NAMESAKE and 2 * run.linked < len(run.text)
        if is_name or (self._links_home(run) and not is_title):
            return _LOGO_CREDIT * (fit > _NAMESAKE), runs
        if _H1_CREDIT + fit < 1 and self._follows_the_text(run):
            return 0, runs
        if has_rivals and self._is_in_menu(run, is_title=fit >= _SAME):
            return _H1_CREDIT - _CHROME_DOUBT, runs
        return _H1_CREDIT + fit - _CHROME_DOUBT * (has_rivals and self._is_in_chrome(run)), runs

    def rate(self, runs: list[Run]) -> tuple[float, list[Run]]:
        """A lesser heading must be the title."""
        if (fit := max(map(self._titles.agreement, self._readings(runs)))) <= _SAME:
            return 0, runs
        if self._titles.names_site(text_of(runs)) or self._links_home(runs[0]):
            return _LOGO_CREDIT * (fit > _NAMESAKE), runs
        return fit - _CHROME_DOUBT * self._is_in_chrome(runs[0]), runs

    def unless_section(self, h1: list[Run]) -> list[Run]:
        """Nothing, if it has like headings before and after it."""
        names = self._layout.names
        alike = [runs for runs in self.h1s if names(runs[0]) == names(h1[0])]
        return [] if h1 in alike[1:-1] else h1

    def title_lines(self) -> list[Run]:
        """Plain lines that repeat the title."""
        wanted = {form.lower() for form in self._titles.forms + self._titles.inner_forms}
        lengths = set(map(len, wanted))
        return [
            run
            for run in self._layout.runs
            if len(run.text) in lengths and run.text.lower() in wanted
            if run.kind == Kind.TEXT and run.frame is None
            if not (self._titles.names_site(run.text) or self._links_home(run))
        ]

    def _below_site_name(self, h1: list[Run]) -> list[Run]:
        """If the h1 names the site, the heading that opens the text and names the page."""
        layout, titles, words = self._layout, self._titles, tokens(text_of(h1))
        found = []
        if titles.parts:
            # The h1 is one end of the `<title>`, and that heading is the other.
            first, last = titles.parts[0], titles.parts[-1]
            is_last = likeness(words, last) > _SAME
            is_first = likeness(words, first) > _SAME or words < first
            if is_last or (is_first and self._is_banner(h1[0])):
                other = first if is_last else last
                found = [runs for runs in self.h1s + self.lesser if other in self._readings(runs)]
        elif len(self.h1s) == 1 and self._links_home(h1[0]) and titles.agreement(words) == 1:
            # The title names only the site too, which leaves a single h2.
            h2s = [r for r in self.lesser if r[0].tag == "h2" and not self._is_in_chrome(r[0])]
            found = h2s if len(h2s) == 1 else []
        for runs in found:
            is_logo = titles.is_brand(text_of(runs)) or self._is_banner(runs[0])
            if runs[0].start > h1[0].start and not is_logo:
                between = layout.runs[layout.index(h1[-1]) + 1 : layout.index(runs[0])]
                return runs if sum(len(r.text) for r in between if not r.links) < _PROSE else []
        return []

    def _follows_the_text(self, heading: Run) -> bool:
        """Whether paragraphs stand above it, and more of them than below, as over a closing appeal."""
        paragraphs = [run for run in self._layout.runs if len(run.text) - run.linked > _PROSE / 2]
        above = sum([len(run.text) for run in paragraphs if run.start < heading.start])
        return above > max(sum([len(run.text) for run in paragraphs]) - above, 5 * _PROSE)

    def _is_banner(self, run: Run) -> bool:
        return says(self._layout.box_hints[run.box], Role.LOGO) or self._is_in_chrome(run)

    def _is_in_chrome(self, run: Run) -> bool:
        layout, in_header = self._layout, False
        for box in layout.boxes_around(run):
            tag = layout.box_tags[box]
            if tag in _CHROME_TAGS or tag in ("main", "article", "section"):
                return tag in _CHROME_TAGS
            in_header = in_header or tag == "header" or "header" in layout.box_hints[box].split()
        return in_header

    def _is_in_menu(self, run: Run, *, is_title: bool) -> bool:
        """The content's own box may be named for its sidebar, so a title needs the tag to say it."""
        parent = self._layout.box_parents[run.box]
        is_named = not is_title and says(self._layout.box_hints[parent], Role.MENU, Role.SIDEBAR)
        return is_named or self._layout.box_tags[parent] in ("nav", "aside")

    def _links_home(self, run: Run) -> bool:
        opens_with_link = self._layout.styles[run.start][1] is not None
        return opens_with_link and bool(_HOME.fullmatch(run.target or "#"))

    def _readings(self, heading: list[Run]) -> set[Words]:
        """Its words, also without its section number, and without a link such as "2 comments"."""
        layout, text, last = self._layout, text_of(heading), heading[-1]
        texts = [text, _NUMBERING.sub("", text)]
        if last.linked and layout.styles[last.start][1] is None:
            unlinked = (at for at in range(last.start, last.end) if layout.styles[at][1] is None)
            texts.append("".join([layout.texts[at] for at in unlinked]))
        return set(map(tokens, texts))


@cache
def shipped_weights() -> Features:
    weights: Features = json.loads(WEIGHTS.read_bytes())
    return weights


def elect_title(titles: Titles, headline: list[Run], layout: Layout) -> str | None:
    return winner(ballot(titles, headline, layout), shipped_weights())


def winner(candidates: dict[str, Features], weights: Features) -> str | None:
    def votes(text: str) -> float:
        return sum([weights.get(name, 0) * value for name, value in candidates[text].items()])

    return max(candidates, key=votes, default=None)


def ballot(titles: Titles, headline: list[Run], layout: Layout) -> dict[str, Features]:
    """The candidates, each with its features. One that stands unopposed needs none."""
    heading = titles.without_brand(text_of(headline))
    # A home page is about its site, whose name may therefore stay.
    texts = [heading, *titles.forms, titles.whole if titles.is_home else ""]
    if heading and titles.whole.startswith(heading):
        # The page says it twice, so "json — Encoder" may lose its end but not its start.
        texts = [text for text in texts if text not in heading or heading.startswith(text)]
    candidates: dict[Words, str] = {}
    for text in filter(None, dict.fromkeys(texts)):
        candidates.setdefault(tokens(text), text)
    if len(candidates) < 2:
        return {text: {} for text in candidates.values()}
    lengths = set(map(len, candidates.values()))
    lines = [run for run in layout.runs if len(run.text) in lengths]
    shown = [run.text.lower() for run in lines]
    # An h1 that was passed over for the headline names the site.
    if heading and not is_h1(headline[0]):
        for words in {tokens(run.text) for run in lines if is_h1(run)} - {tokens(heading)}:
            candidates.pop(words, None)
    texts = [heading, titles.document, titles.social, titles.structured]
    on_page, document, social, structured = map(tokens, texts)
    features = {}
    for words, text in candidates.items():
        features[text] = {
            "like the headline": likeness(words, on_page),
            "like the document's title": likeness(words, document),
            "like the social title": likeness(words, social),
            "like the address": likeness(words, titles.slug),
            "is the document's title": words == document,
            "is the social title": words == social,
            "is an article's structured title": words == structured and titles.is_article,
            "is a home page's whole title": titles.is_home and text == titles.whole,
            "opens the document's title": titles.document.startswith(text),
            "is part of the headline": words < on_page,
            "is a line of the page": text.lower() in shown,
            "is several lines of the page": shown.count(text.lower()) > 1,
            "length": min(len(words), _LONG) / _LONG,
            "is one word": len(words) == 1,
            "ends as a sentence": text.endswith((".", "!", "?")),
            "has a separator": len(split(text)) > 1,
            "has a pipe": "|" in text,
        }
    if heading:
        run, support = headline[0], titles.agreement(on_page)
        features[heading] |= {
            "headline: is an h1": is_h1(run),
            "headline: is classed as a title": "title" in layout.box_hints[run.box].lower(),
            "headline: is like a stated title": support,
            "headline: is a stated title": support == 1,
            "headline: is in pieces": headline[-1].end - run.start > 1,
        }
    return features
