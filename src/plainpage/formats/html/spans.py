"""A run's raw pieces become spans: white space collapsed, links and images resolved."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from turbohtml import Element, parse_fragment

from plainpage.formats.html.layout import BREAK, SEAM, START, Layout, Run
from plainpage.formats.html.tree import first_element, names
from plainpage.model import urls
from plainpage.model.building import lowered
from plainpage.model.lazy import pattern
from plainpage.model.options import Options
from plainpage.model.tree import ATOMIC, CODE, EMPHASIS, IMAGE, MATH, SUPERSCRIPT, Span
from plainpage.model.words import UNSPACED, collapse, strip_invisible, tidy

# A line end in the source is no space between Chinese or Japanese characters (CSS Text 3, 4.1.3).
# The first pattern finds more than it must, but quickly.
_UNSPACED_LINE_END = pattern(f"\n(?<=[{UNSPACED} \t]\n)\\s*[{UNSPACED}]")
_JOINED = pattern(f"(?<=[{UNSPACED}])[ \t]*\n\\s*(?=[{UNSPACED}])")
_NEW_WORD = pattern(r"[\w.,:;!?)%][A-ZÀ-ÞА-Я]|[a-zß-ÿа-я:]\d|[\w:][$€£]")
_TWO_WORDS = pattern(f"(?:(?![{UNSPACED}])\\w){{2}}")
_TWO_FACTS = pattern(r"[\w)%+][\w$€£#(]|[.,:;!?][A-ZÀ-ÞА-Я]|:[\d$€£]")
_LABEL = pattern(r"[A-Z]\w{2,20}: ")
_ROW_NAME = pattern(r"flex|grid|gap|meta|item|tag|badge|chip|pill|label|fact|stat|\bm[rlxe]-\d")
_new = tuple.__new__  # three times as quick as calling Span
_FREE_USES = 4
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "data-url", "data-echo")
_PLACEHOLDER = pattern(
    r"(?:.*[/_-])?(?:blank|spacer|placeholder|transparent|pixel|1x1|lazy|loading|gr[ae]y)"
    r"\.(?:gif|png|svg)"
)
_IMAGE_FILE = pattern(r"[^\s{]+\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?\S*)?", re.I)
_AVATAR_NAME = pattern("avatar|userpic|author-photo|profile-pic")
_AVATAR_PATH = pattern(r"avatars?/|avatars\d?\.|gravatar\.com")
_TEX_SERVICE = pattern(r"latex\.codecogs|/latex\.php|/equation\?tex=|m[ai]\w+tex\.cgi")
_INLINE_DATA = '[src^="data:"]:not([class*="lazy"], :has(+ noscript))'
# One that touches another image is its blurred stand-in.
_PHOTO = ':is([src^="data:image/png"], [src^="data:image/j"]):not(img + *, :has(+ img, + picture))'
_NOTHING = ("", 0, "")
_GALLERY = 6
_LOOK_BACK = 50
# A candidate's address runs to the next space, commas and all (HTML, "parse a srcset attribute").
_CANDIDATE = pattern(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|\s+(\d+(?:\.\d+)?)?[^,]*|$)")


class SpanMaker:
    def __init__(self, layout: Layout, base: str | None, options: Options) -> None:
        self._texts, self._styles = layout.texts, layout.styles
        self.targets = Targets(base, options)
        self.pictures = Pictures(layout, self.targets, options)
        self._rows: dict[Element, int] = {}

    def spans(self, run: Run) -> list[Span]:
        texts, styles, start, end, line = self._texts, self._styles, run.start, run.end, run.text
        # Indented source leaves white space after a run's last element.
        while end - start > 1 and texts[end - 1].isspace() and styles[end - 1][2] is None:
            end -= 1
        marks, anchor, _ = style = styles[start]
        # Text in one simple style is the commonest run by far.
        is_simple = end - start == 1 or styles[start:end].count(style) == end - start
        if not (is_simple and marks <= EMPHASIS and line and line.isprintable()):
            return self._mixed(run, start, end)
        if not line.isascii() and _UNSPACED_LINE_END.search("".join(texts[start:end])):
            return self._mixed(run, start, end)
        return [_new(Span, (line, marks, self.targets.link(anchor) if anchor else None, ""))]

    def _mixed(self, run: Run, start: int, end: int) -> list[Span]:
        """A gap is written only once text follows, and outside links and code."""
        spans: list[Span] = []
        link: str | None = None
        held, held_marks, held_link = "", 0, link  # the span that is still open
        gap, gap_marks, seam, linked_by, seen = "", -1, None, None, 0
        texts, styles = self._texts, self._styles
        for at in range(start, end):
            text, (marks, anchor, element) = texts[at], styles[at]
            if element is None:
                words, source = text.strip(), ""
                if "  " in words or not words.isprintable():
                    text, words = _tidied(text)
                if text[:1].isspace():
                    gap, gap_marks = "\n" if marks & BREAK else gap or " ", gap_marks & marks
            elif marks & SEAM:
                seam = element
                continue
            else:
                words, kind, source = self.pictures.shown(element, anchor, run)
                text, marks = words, marks & EMPHASIS | kind
            if not (words or source):
                continue
            if seam and held and not gap and (marks | held_marks) <= EMPHASIS:
                gap = " " if self._splits(held[-1] + words[:1], seam, linked_by, anchor) else ""
            if anchor is not linked_by:
                linked_by, link = anchor, self.targets.link(anchor) if anchor else None
            if gap and (held or spans):
                shared = gap_marks & held_marks & marks & (EMPHASIS if gap == "\n" else ~ATOMIC)
                if shared != held_marks or (held_link and link != held_link):
                    spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
                    held, held_marks, held_link = "", shared, link if link == held_link else None
                held += gap
            if marks != held_marks or link != held_link:
                spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
                held, held_marks, held_link, seen = "", marks, link, seen | marks
            if marks & ATOMIC:
                spans.append(_new(Span, (words, marks & ~CODE, link, source)))
            else:
                held += words
            gap, gap_marks, seam = (" ", marks, None) if text[-1:].isspace() else ("", -1, None)
        spans += [_new(Span, (held, held_marks, held_link, ""))] if held else ()
        return lowered(spans) if seen & SUPERSCRIPT else spans

    def _splits(self, touching: str, element: Element, *links: Element | None) -> bool:
        """Whether a style sheet is likely to have set `element` apart from the one it touches."""
        if len({link.attr("href") for link in links if link}) > 1:
            return bool(_TWO_WORDS.match(touching) or _NEW_WORD.match(touching))
        other, row = first_element(element.previous_siblings), element.parent
        if not _TWO_FACTS.match(touching) or other is None or type(row) is not Element:
            return False
        # Capitals on both sides are one word with a dropped or a small capital.
        is_new = _NEW_WORD.match(touching) and not (touching.isalpha() and touching.isupper())
        is_alike = (other.tag, other.attr("class")) == (element.tag, element.attr("class"))
        if (is_new and (element.tag == "a" or not is_alike)) or _LABEL.match(element.text):
            return True
        if row not in self._rows:
            # The parts of a sentence would have spaces at their ends.
            is_row = all(type(part) is Element and part.text == part.text.strip() for part in row)
            self._rows[row] = len(row) if is_row else 0
        if not self._rows[row] or len(other.text) == 1 == len(element.text):
            return False
        is_list = self._rows[row] > 2 and row.tag != "p" and not element.attr("style")
        is_named = _ROW_NAME.search(f"{names(row)} {names(element)}")
        return bool(is_named or (is_list and (is_new or touching.isdigit())))


def _tidied(text: str) -> tuple[str, str]:
    """The piece without what cannot be seen, and its words."""
    words = " ".join(text.split())
    if words.isprintable() and (words.isascii() or not _UNSPACED_LINE_END.search(text)):
        return text, words
    text = _JOINED.sub("", strip_invisible(text))
    return text, collapse(text)


class Targets:
    """The URLs that links and images are written with: absolute, and without tracking parameters."""

    def __init__(self, base: str | None, options: Options) -> None:
        self._base, self._has_links = base, options.link_urls
        self._known: dict[str | None, str | None] = {}
        self._spare = urls.SPARE_URL_CHARS
        self.lost = 0

    def link(self, anchor: Element) -> str | None:
        url = self.of(anchor) if self._has_links else None
        return self._afford(url) if url and len(url) > urls.ORDINARY_URL_CHARS else url

    def of(self, anchor: Element) -> str | None:
        if (href := anchor.attr("href")) not in self._known:
            self._known[href] = self._resolve(href or "", urls.LINK_SCHEMES)
        return self._known[href]

    def image(self, reference: str) -> str | None:
        return self._afford(self._resolve(reference, urls.WEB_SCHEMES))

    def _afford(self, url: str | None) -> str | None:
        """A long base, or a link around many blocks, is written again at each use."""
        if url and len(url) > urls.ORDINARY_URL_CHARS:
            if len(url) > self._spare:
                self.lost += 1
                return None
            self._spare -= len(url)
        return url

    def _resolve(self, reference: str, schemes: tuple[str, ...]) -> str | None:
        reference = strip_invisible(reference).strip()
        if reference == "#" or len(reference) > urls.MAX_URL_BYTES:
            return None
        # What the page itself spells out may be written a few times at no charge.
        self._spare += _FREE_USES * len(reference)
        url = urls.written_url(self._base, reference, schemes)
        return urls.untracked(url) if url and "=" in url else url


class Pictures:
    """What an `<img>` shows, past lazy loaders and responsive variants, and whether it is needed."""

    def __init__(self, layout: Layout, targets: Targets, options: Options) -> None:
        self._layout, self._targets, self._options = layout, targets, options
        self._runs: Sequence[Run] = ()
        self._thumbnails: set[str | None] | None = None
        self._stretches: dict[Run, list[str]] = {}
        self._sources: set[str] = set()

    def among(self, runs: Sequence[Run]) -> None:
        """Say which runs are kept. Main content does without the pictures that only repeat them."""
        if self._options.main and not self._options.select:
            self._runs, self._thumbnails, self._stretches, self._sources = runs, None, {}, set()

    def shown(self, element: Element, link: Element | None, run: Run) -> tuple[str, int, str]:
        """The text, marks and source of its span."""
        if not (image := element if element.tag == "img" else _fallback(element)):
            return _NOTHING
        words, classes = tidy(image.attr("alt") or ""), image.attr("class") or ""
        is_cell = run.tag in ("td", "th")
        is_alone = not (run.text or is_cell)
        if "emoji" in classes or "smiley" in classes:
            return words, 0, ""
        if self._runs and link and not is_cell and self._is_thumbnail(link):
            return _NOTHING
        if not (reference := _source(image)):
            # Inline data has no address, but leaves its description, unless it is a placeholder.
            if is_alone and (link or not self._options.images or not image.matches(_PHOTO)):
                return _NOTHING
            return (words, 0, "") if image.matches(_INLINE_DATA) and words != run.text else _NOTHING
        if words and "tex" in reference and _TEX_SERVICE.search(reference):
            return words, MATH, ""
        if not self._options.images:
            return (words, 0, "") if is_cell and not run.text else _NOTHING
        if self._runs and _is_avatar(image, classes, reference):
            return _NOTHING
        if self._runs and is_alone and self._repeats(run, words, reference):
            return _NOTHING
        source = self._targets.image(reference)
        return (words, IMAGE, source) if source else _NOTHING

    def _is_thumbnail(self, link: Element) -> bool:
        """One of several pictures that lead where words lead too."""
        if self._thumbnails is None:
            texts, styles = self._layout.texts, self._layout.styles
            pictured, worded = set[str | None](), set[str | None]()
            for run in [run for run in self._runs if run.linked or not run.text]:
                for at in range(run.start, run.end):
                    marks, anchor, _ = styles[at]
                    if anchor and (marks & IMAGE or texts[at].strip()):
                        (pictured if marks & IMAGE else worded).add(self._targets.of(anchor))
            both = filter(None, pictured & worded)
            self._thumbnails = {url for url in both if not _IMAGE_FILE.fullmatch(url)}
        return len(self._thumbnails) > 1 and self._targets.of(link) in self._thumbnails

    def _repeats(self, run: Run, words: str, reference: str) -> bool:
        """The same file again, or deep in a gallery, another view under the same description."""
        at = bisect_left(self._runs, run.start, key=START)
        above = self._stretches.get(self._runs[at - 1], []) if at else []
        stretch = self._stretches.setdefault(run, above)
        is_view = words != "" and len(stretch) >= _GALLERY and words in stretch[-_LOOK_BACK:]
        is_repeat = is_view or reference in self._sources
        self._sources.add(reference)
        stretch.append(words)
        return is_repeat


def _is_avatar(image: Element, classes: str, reference: str) -> bool:
    around = image.parent.attr("class", "") if isinstance(image.parent, Element) else ""
    is_filed = "avatar" in reference and _AVATAR_PATH.search(reference)
    is_named = is_filed or _AVATAR_NAME.search(f"{classes} {around}".lower())
    return bool(is_named) and not re.match(r"[3-9]\d\d|\d{4}", image.attr("width") or "")


def _source(image: Element) -> str | None:
    """None for a tracking pixel, and for an image that has only a placeholder or inline data."""
    is_pixel = image.attr("width") in ("0", "1") or image.attr("height") in ("0", "1")
    for name in _LAZY_SOURCES if is_pixel else (*_LAZY_SOURCES, "src"):
        if (source := image.attr(name)) and _is_real(source):
            return source
    picture = image.parent if image.parent and image.parent.matches("picture") else image
    for element in () if is_pixel else (image, *picture.select("source")):
        sets = map(element.attr, ("data-srcset", "data-lazy-srcset", "srcset"))
        if largest := next(filter(None, map(_largest, sets)), None):
            return largest
    # Each lazy loader has a name of its own for the attribute.
    for name in image.attrs:
        value = (image.attr(name) or "")[:2048] if name.startswith("data-") else ""
        is_address = value.startswith(("http", "/")) and re.search("lazy|src", name)
        if (is_address or ("/" in value and _IMAGE_FILE.fullmatch(value))) and _is_real(value):
            return value
    return None


def _fallback(noscript: Element) -> Element | None:
    """The image in a `<noscript>`, unless the one beside it already gives the address."""
    for beside in map(first_element, (noscript.previous_siblings, noscript.next_siblings)):
        image = beside and (beside.select_one("img") if beside.tag == "picture" else beside)
        if image and image.tag == "img" and _source(image):
            return None
    return parse_fragment(noscript.text).select_one("img")


def _is_real(source: str) -> bool:
    path = source.partition("?")[0].strip().lower()
    if path.endswith((".gif", ".png", ".svg")) and _PLACEHOLDER.fullmatch(path[-20:]):
        return False
    return not source.isspace() and not path.startswith(("data:", "#"))


def _largest(source_set: str | None) -> str | None:
    stated = _CANDIDATE.findall((source_set or "")[:8192])
    candidates = [pair for pair in stated if _is_real(pair[0])]
    return max(candidates, key=lambda pair: float(pair[1] or 1))[0] if candidates else None
