"""Content that is in the document but not on the visible page: in <noscript>, or in JSON."""

import json
import re
from collections.abc import Iterator
from html import escape, unescape
from typing import Any, NamedTuple

from turbohtml import Element

from plainpage.document.words import UNSPACED
from plainpage.extract.layout import Layout
from plainpage.extract.metadata.jsonld import Graph, Thing, as_list, types_of

_MIN_CHARS = 80
_MAX_NOTICE_CHARS = 600
_MAX_BARE_PAGE_CHARS = 600
_MAX_JSON_DEPTH = 40
_PROBES = 12
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1|\Z)|<[^>]*>?", re.S | re.I)
_HAS_BLOCKS = re.compile(r"<(?:p|br|div|li|h[1-6]|pre)[\s/>]")
_PHRASE = re.compile(rf"[{UNSPACED}]{{8}}|(?<= )[^\W_]{{3,20}}(?: [^\W_]{{1,20}}){{2}}")
_CONTENT_KEY = re.compile(r"cooked|(?:content|body|text|post)_?(?:html)?|html|rendered", re.I)
_OTHER_PAGES_KEY = re.compile(
    r"related|suggest|recommend|setting|i18n|translat|messages|footer|menu", re.I
)
_REPLY_KEYS = ("acceptedAnswer", "suggestedAnswer", "comment")


class Carriers(NamedTuple):
    """Collected before normalising, which takes them out of the tree."""

    noscripts: list[Element]
    scripts: list[Element]
    preloaded: list[Element]


class Recovered(NamedTuple):
    html: str
    is_only_content: bool
    """Data holds content alone; a <noscript> is a page, with menus of its own."""


def find_carriers(root: Element) -> Carriers:
    return Carriers(
        root.select("noscript"),
        root.select('script[type="application/json"]'),
        root.select("div[data-preloaded]"),  # Discourse
    )


def recover(carriers: Carriers, graph: Graph, layout: Layout) -> Recovered | None:
    prose = sum([len(run.text) - run.linked for run in layout.runs])
    for noscript in carriers.noscripts:
        if _outweighs(html := noscript.text, prose):
            return Recovered(html, is_only_content=False)
    if prose < _MAX_BARE_PAGE_CHARS:
        sources = [script.text for script in carriers.scripts]
        sources += [element.attr("data-preloaded") or "" for element in carriers.preloaded]
        html = "".join(dict.fromkeys(post for s in sources for post in _posts(_load(s), "", 0)))
        if _outweighs(html, prose):
            return Recovered(html, is_only_content=True)
    for work in graph.works[:3]:
        if (html := _body_of(work)) and _is_missing(html, layout):
            return Recovered(html, is_only_content=True)
    return None


def _plain(html: str) -> str:
    return " ".join(unescape(_MARKUP.sub(" ", html)).split())


def _outweighs(html: str, prose: int) -> bool:
    least = max(_MIN_CHARS, 2 * prose)
    if len(html) < least or len(text := _plain(html)) < least:
        return False
    is_notice = len(text) < _MAX_NOTICE_CHARS and "javascript" in text.lower()
    return not is_notice or "itemprop" in html or "<article" in html


def _load(source: str) -> Any:
    try:
        return json.loads(source, strict=False)
    except (ValueError, RecursionError):
        return None


def _posts(value: Any, key: str, depth: int) -> Iterator[str]:
    """The strings that hold HTML under a name for content. A string may be JSON again."""
    if depth > _MAX_JSON_DEPTH or _OTHER_PAGES_KEY.search(key):
        return
    if isinstance(value, dict):
        for name, inner in value.items():
            if (
                isinstance(inner, str)
                and _CONTENT_KEY.fullmatch(name)
                and _HAS_BLOCKS.search(inner)
            ):
                yield _post(inner, value.get("username"))
            else:
                yield from _posts(inner, name, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _posts(inner, key, depth + 1)
    elif isinstance(value, str) and value.startswith('{"'):
        yield from _posts(_load(value), key, depth + 1)


def _post(html: str, author: object) -> str:
    byline = f"<p><b>{escape(author)}</b></p>" if isinstance(author, str) else ""
    return f"<article>{byline}{html}</article>"


def _body_of(work: Thing) -> str:
    """An article's body, or a thread's posts, as JSON-LD gives them."""
    types = types_of(work)
    if "forumposting" in types or "question" in types:
        replies = [reply for key in _REPLY_KEYS for reply in as_list(work.get(key))]
        posts = [post for post in (work, *replies) if isinstance(post, dict)]
    else:
        posts = [work] if "articleBody" in work else []
    bodies = [post.get("articleBody") or post.get("text") for post in posts]
    return "".join([_post(_as_html(body), None) for body in bodies if isinstance(body, str)])


def _as_html(body: str) -> str:
    if _HAS_BLOCKS.search(body):
        return body
    body = unescape(body)
    if "</p>" in body:
        return body
    return "".join([f"<p>{escape(line)}</p>" for line in body.splitlines()])


def _is_missing(html: str, layout: Layout) -> bool:
    """Whether most of a few phrases, taken evenly from the body, are not on the page."""
    text = _plain(html)
    # Many sites put only a summary there, which is no match for a page full of paragraphs.
    paragraphs = sum([len(run.text) for run in layout.runs if len(run.text) - run.linked > 150])
    if len(text) < max(_MIN_CHARS, paragraphs):
        return False
    starts = range(0, len(text), len(text) // _PROBES)
    phrases = [found[0] for start in starts if (found := _PHRASE.search(text, start, start + 200))]
    visible = " ".join([run.text for run in layout.runs])
    return sum(phrase not in visible for phrase in phrases) > 0.6 * len(phrases)
