"""Content that is in the document but not on the visible page: in <noscript>, or in JSON."""

import json
import re
from collections.abc import Iterator
from html import escape, unescape
from itertools import pairwise
from typing import Any, NamedTuple

from plainpage.formats.html.layout import Layout, is_h1, text_of
from plainpage.formats.html.metadata.jsonld import Graph, Thing, as_list, read_jsonld, types_of
from plainpage.formats.html.missing.excluded import WORD
from plainpage.formats.html.missing.own_text import own_runs
from plainpage.formats.html.parsed import Parsed
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import CHROME, Role
from plainpage.model.words import UNSPACED

_MIN_CHARS = 80
_MAX_NOTICE_CHARS = 600
_MAX_BARE_PAGE_CHARS = 600
_MAX_JSON_DEPTH = 40
_MAX_NAME_CHARS = 100
_PARAGRAPH_CHARS, _MIN_ARTICLE_CHARS, _MAX_STANDFIRST_CHARS = 60, 120, 600
_BESIDE = (*CHROME, Role.COMMENTS, Role.RELATED, Role.AUTHOR, Role.MEDIA)
_PROBES = 12
_TEASER = 0.25
_SHOWN = 0.4
"""A page that has this share of a text's phrases does not lack it."""
_MARKUP = pattern(r"<(script|style)\b.*?(?:</\1|\Z)|<[^>]*>?", re.S | re.I)
_HAS_BLOCKS = pattern(r"<(?:p|br|div|li|h[1-6]|pre)[\s/>]")
_PHRASE = pattern(rf"[{UNSPACED}]{{8}}|(?<= )[^\W_]{{3,20}}(?: [^\W_]{{1,20}}){{2}}")
_CONTENT_KEY = pattern(r"cooked|(?:content|body|text|post)_?(?:html)?|html|rendered", re.I)
_OTHER_PAGES_KEY = pattern(
    r"related|suggest|recommend|setting|i18n|translat|messages|footer|menu", re.I
)
_REPLY_KEYS = ("comment", "acceptedAnswer", "suggestedAnswer")
_AUTHOR_KEYS = ("username", "author", "creator", "user", "author_name", "authorName")
_NAME_KEYS = ("name", "username", "displayName", "display_name", "alternateName")


class Recovered(NamedTuple):
    html: str
    carrier: str
    is_only_content: bool = True
    """Data holds content alone; a <noscript> is a page, with menus of its own."""


def recover(page: Parsed) -> Recovered | None:
    if page.options.select:
        return None
    for html in (noscript.text for noscript in page.tags["noscript"]):
        if _outweighs(html, page.layout.prose):
            return Recovered(html, "the copy embedded in its noscript element", False)
    for html, kind in _data(page):
        # It takes the place of all that is visible, so it must be the same article.
        if not _shows_another_article(page.layout, _plain(html)):
            return Recovered(html, f"embedded data ({kind})")
    return None


def _data(page: Parsed) -> Iterator[tuple[str, str]]:
    scripts, prose = page.tags["script"], page.layout.prose
    if prose < _MAX_BARE_PAGE_CHARS:
        sources = [script.text for script in scripts if script.attr("type") == "application/json"]
        # Discourse has its data in an attribute.
        holders = dict.fromkeys([*page.hidden.parents, *page.root.select("[data-preloaded]")])
        data = {e: source for e in holders if (source := e.attr("data-preloaded"))}
        excluded = set(page.excluded)
        sources += [data[e] for e in data if excluded.isdisjoint(page.hidden.around(e))]
        html = "".join(dict.fromkeys(post for s in sources for post in _posts(_load(s), "", 0)))
        if _outweighs(html, prose):
            yield html, "JSON"
    graph = Graph(read_jsonld(scripts)[0]) if page.excluded else page.graph
    for work in graph.works[:3]:
        if (html := _body_of(work, graph)) and _is_missing(html, page.layout):
            yield html, "JSON-LD"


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
            if _CONTENT_KEY.fullmatch(name) and type(inner) is str and _HAS_BLOCKS.search(inner):
                yield _post(inner, _author_of(value, Graph([])))
            else:
                yield from _posts(inner, name, depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _posts(inner, key, depth + 1)
    elif isinstance(value, str) and value.startswith('{"'):
        yield from _posts(_load(value), key, depth + 1)


def _post(html: str, author: str | None) -> str:
    byline = f"<p><b>{escape(author)}</b></p>" if author else ""
    return f"<article>{byline}{html}</article>"


def _author_of(post: Thing, graph: Graph) -> str | None:
    for author in [author for key in _AUTHOR_KEYS for author in as_list(post.get(key))]:
        for name in (*map(graph.resolve(author).get, _NAME_KEYS), author):
            if isinstance(name, str) and name.strip() and "://" not in name:
                return unescape(name[:_MAX_NAME_CHARS])
    return None


def _body_of(work: Thing, graph: Graph) -> str:
    """An article's body, or a thread's posts, as JSON-LD gives them."""
    types = types_of(work)
    if "forumposting" not in types and "question" not in types:
        body = work.get("articleBody")
        return _post(_as_html(body), None) if isinstance(body, str) else ""
    posts = [
        _post(_as_html(body), _author_of(post, graph))
        for post in _thread(work)
        if isinstance(body := post.get("articleBody") or post.get("text"), str)
    ]
    # The accepted answer is often among the suggested ones too.
    return "".join(dict.fromkeys(posts))


def _thread(post: Thing) -> Iterator[Thing]:
    """A post, then each reply with the replies to it."""
    yield post
    for key in _REPLY_KEYS:
        for reply in as_list(post.get(key)):
            if isinstance(reply, dict):
                yield from _thread(reply)


def _as_html(body: str) -> str:
    if _HAS_BLOCKS.search(body):
        return body
    body = unescape(body)
    if "</p>" in body:
        return body
    return "".join([f"<p>{escape(line)}</p>" for line in body.splitlines()])


def _is_missing(html: str, layout: Layout) -> bool:
    text = _plain(html)
    # Many sites put only a summary there, which is no match for a page full of paragraphs.
    paragraphs = sum([len(run.text) for run in layout.runs if len(run.text) - run.linked > 150])
    if len(text) < max(_MIN_CHARS, paragraphs):
        return False
    share = _share_found(text, " ".join([run.text for run in layout.runs]))
    return share is not None and share < _SHOWN


def _share_found(text: str, visible: str) -> float | None:
    """Of a few phrases, taken evenly from the text. None if it has none to look for."""
    starts = range(0, len(text), len(text) // _PROBES)
    phrases = [found[0] for start in starts if (found := _PHRASE.search(text, start, start + 200))]
    return sum(phrase in visible for phrase in phrases) / len(phrases) if phrases else None


def _shows_another_article(layout: Layout, embedded: str) -> bool:
    """False for an empty page, for a teaser of the text, and for a standfirst on its subject."""
    headline = [run for run in layout.runs if is_h1(run)][:1]
    # A page has its notices and captions even if its article is missing.
    long = [run for run in layout.runs if len(run.text) - run.linked > _PARAGRAPH_CHARS]
    own = [run.text for run in own_runs(layout, long, *_BESIDE) if run not in headline]
    shown = " ".join(dict.fromkeys([t for t in own if "javascript" not in t[:200].lower()]))
    if len(shown) < _MIN_ARTICLE_CHARS or (_share_found(shown, embedded) or 0) > _TEASER:
        return False
    vocabulary, subjects = _terms(embedded), map(_terms, (shown, text_of(headline)))
    is_on_subject = any(len(terms & vocabulary) > _SHOWN * len(terms) for terms in subjects)
    return len(shown) > _MAX_STANDFIRST_CHARS or not is_on_subject


def _terms(text: str) -> set[str]:
    """The starts of the longer words, and pairs of characters in scripts without spaces."""
    words = WORD.findall(text.casefold())
    pairs = {a + b for a, b in pairwise(words) if len(a + b) == 2}
    return {word[:5] for word in words if len(word) >= 5} | pairs
