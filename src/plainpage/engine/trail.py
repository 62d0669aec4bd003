"""What a crawl needs to know of a page in order to go on."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import unquote

from plainpage import formats
from plainpage.engine.actions import Controls, controls_of
from plainpage.formats.file import File
from plainpage.model import media
from plainpage.model.document import Document
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.urls import web_url, without_anchor
from plainpage.model.words import tidy

_TARGET = re.compile(rb"\]\(([^\s)?#]*+)([^\s)]*+)")
_IMPERSONAL = re.compile(r"(?i)accept(?:-\w+)?|referer|cache-control|dnt|sec-.*")
_ID = re.compile(r' id="([^"]+)"')
_PLACE = re.compile(r"([^#]*#[^?]*)\?\w+=([^&]+)")
_ENDONYM = re.compile(
    "english|deutsch|fran[cç]ais|espa[nñ]ol|portugu[eê]s|italiano|nederlands|polski|svenska|dansk"
    "|norsk|suomi|magyar|čeština|română|türkçe|català|bahasa|tiếng việt|русский|українська"
    "|ελληνικά|中文|日本語|한국어|العربية|فارسی|עברית|हिन्दी|ไทย"
)
# A whole number alone may count pages, and "V8" may be an engine.
_VERSION_LABEL = re.compile(
    r"(?:(?:v|version |release )?\d+(?:\.\d+|\.x)+(?:-[\w.]+)?|version \d+|v1)(?: \(.*\)| lts)?"
)
_HREFLANG = re.compile(r"<(?:link|a)\s[^<>]{0,500}?\bhreflang=[^<>]{0,500}")
_ATTRIBUTE = re.compile(r"""\s(href|hreflang)=["']?([^\s"']+)""")
# A switcher's label has little before and after the name of its language.
_CHARS_BEFORE, _CHARS_AFTER = 12, 16
_PATTERN_BYTES = 20_000
_LABEL_CHARS = 200
_LINK_CHARS = 80
_WORD_END = re.compile(r"(?<=\S)(?=[\s:]|$)")


class Trail(NamedTuple):
    """It is of the whole page, whatever part was asked for.

    Folders store these as lists: add fields only at the end, with a default.
    """

    final_url: str
    links: list[str]
    digest: str
    """Of the content, with its images and links. Empty if there is none."""
    pattern: str
    """Of the words alone, without numbers. A calendar's pages share it."""
    size: int = 0
    """The length of the words, in bytes."""
    actions: Sequence[str] = ()
    """The links that would sign out or change something. Only a signed-in crawl looks for them."""
    can_sign_out: bool = False
    asks_for_password: bool = False
    lang: str | None = None
    switches: dict[str, str] | None = None
    """The links that it says are of a "version", in a "language", or its own "translation"."""
    labels: dict[str, list[str]] | None = None
    """What the page says of each link. Only a crawl with a question looks for it."""
    passages: Sequence[tuple[str, list[str], str]] = ()
    """For `find`: the text, headings and URL of each."""


def is_signed_in(request: Request) -> bool:
    """Any header may say who the caller is, but for those that every browser sends."""
    pairs = request.headers.pairs if request.headers else ()
    return not all(_IMPERSONAL.fullmatch(name) for name, _ in pairs)


def trail_of(file: File, whole: Document | None, request: Request) -> Trail:
    """`whole` is None if the request's selector matched nothing."""
    # Products of one price are not copies, so a selection cannot stand for its page.
    if whole is None or request.options.select:
        whole = formats.read(file, Options(main=False, ocr=request.options.ocr))
    url, html = file.final_url or "", file.text if whole.content_type == media.HTML else ""
    markdown = whole.markdown.encode(errors="replace")
    own = url.partition("?")[0].encode()
    # The links within a page differ between two addresses of that one page.
    content = _TARGET.sub(lambda link: b"" if link[1] == own and link[2] else link[0], markdown)
    words = _TARGET.sub(b"", markdown)
    pattern = b"".join(words[:_PATTERN_BYTES].translate(None, b"0123456789").split())
    if is_searched := "passages" in request.extras:
        from plainpage.reading.chunks import passages_of
    return Trail(
        url,
        _links(file, whole, request),
        _digest(content) if content.strip() else "",
        _digest(pattern),
        len(words),
        *(controls_of(html, url) if "controls" in request.extras else Controls()),
        whole.lang,
        _switches(whole, html),
        _labels_of(whole) if request.options.focus or is_searched else None,
        passages_of(whole) if is_searched else (),
    )


def _switches(page: Document, html: str) -> dict[str, str]:
    base, found = page.anchors.base, {page.canonical: "version"}
    for href, text in zip(page.anchors.hrefs, page.anchors.texts, strict=True):
        name = _ENDONYM.search(label := text.strip().lower())
        if name and name.start() <= _CHARS_BEFORE and len(label) - name.end() <= _CHARS_AFTER:
            found[web_url(base, href)] = "language"
        elif _VERSION_LABEL.fullmatch(label):
            found[web_url(base, href)] = "version"
    for tag in _HREFLANG.findall(html) if "hreflang=" in html else ():
        stated = dict(_ATTRIBUTE.findall(tag))
        lang, ours = stated.get("hreflang", "").lower(), (page.lang or "").lower()
        if lang not in ("x-default", ours) and (tag.startswith("<link") or "alternate" in tag):
            url = web_url(base, stated.get("href", "").replace("&amp;", "&"))
            found[url] = "translation" if ours[:2] not in ("", lang[:2]) else "language"
    return {url: kind for url, kind in found.items() if url}


def _labels_of(page: Document) -> dict[str, list[str]]:
    """All the words that link to each URL. In a list or a table, also those that follow them."""
    labels: defaultdict[str, dict[str, None]] = defaultdict(dict)
    by_text, resolve = dict[str, str](), cache(partial(web_url, page.anchors.base))
    for href, text in zip(page.anchors.hrefs, page.anchors.texts, strict=True):
        path = without_anchor(href)
        fragment = href.removeprefix(path)[1:]
        if url := resolve(path):
            by_text[text := tidy(text)[:_LABEL_CHARS]] = url
            labels[url][f"{text} {fragment}".strip()] = None
    term = ""
    for line in filter(None, page.text.split("\n")):
        line = line.lstrip("- ")[:_LABEL_CHARS]
        starts = (line[: end.start()] for end in _WORD_END.finditer(line[:_LINK_CHARS]))
        own = next(filter(by_text.__contains__, starts), "")
        if own or term:
            labels[by_text[own or term]][line if own else f"{term} {line}"] = None
        term = own if len(line) < _LINK_CHARS else ""  # its definition may follow
    return {url: list(texts) for url, texts in labels.items()}


def _links(file: File, whole: Document, request: Request) -> list[str]:
    links = [link.url for link in whole.links]
    if request.options.render == "never":  # a route needs the browser
        return [url.partition("#")[0] for url in links]
    if not any("#" in url for url in links):
        return links
    # An app's fragment is taken, so it names a place within the page in a query: "#/fees?id=rates".
    ids, own = set(_ID.findall(file.text)), (file.final_url or "").partition("?")[0]
    places = [at for url in links if (at := _PLACE.fullmatch(url))]
    within = {at[0] for at in places if without_anchor(at[1]) == own and unquote(at[2]) in ids}
    return [url for url in links if url not in within]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
