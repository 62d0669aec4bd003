"""What an `<img>` shows, past lazy loaders and responsive variants, and whether it is needed."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from turbohtml import Element, parse_fragment

from plainpage.formats.html.layout import START, Layout, Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.targets import Targets
from plainpage.formats.html.tree import first_element
from plainpage.model.options import Options
from plainpage.model.tree import IMAGE, MATH
from plainpage.model.words import tidy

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


class Pictures:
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
        is_cell = run.frame is not None and run.frame.tag in ("td", "th")
        if "emoji" in classes or "smiley" in classes:
            return words, 0, ""
        if self._runs and link and not is_cell and self._is_thumbnail(link):
            return _NOTHING
        if not (reference := _source(image)):
            # Inline data has no address, but leaves its description, unless it is a placeholder.
            is_alone = not (run.text or is_cell)
            if is_alone and (link or not self._options.images or not image.matches(_PHOTO)):
                return _NOTHING
            return (words, 0, "") if image.matches(_INLINE_DATA) and words != run.text else _NOTHING
        if words and "tex" in reference and _TEX_SERVICE.search(reference):
            return words, MATH, ""
        if not self._options.images:
            return (words, 0, "") if is_cell and not run.text else _NOTHING
        if self._runs and _is_avatar(image, classes, reference):
            return _NOTHING
        if self._runs and not (run.text or is_cell) and self._repeats(run, words, reference):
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
    if not (is_filed or _AVATAR_NAME.search(f"{classes} {around}".lower())):
        return False
    return not re.match(r"[3-9]\d\d|\d{4}", image.attr("width") or "")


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
    candidates = [
        pair for pair in _CANDIDATE.findall((source_set or "")[:8192]) if _is_real(pair[0])
    ]
    return max(candidates, key=lambda pair: float(pair[1] or 1))[0] if candidates else None
