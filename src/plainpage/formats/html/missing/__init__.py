"""The one check of whether a page lacks its content, and of where else that may be.

It may be hidden until a script runs, be embedded as data, or be absent, so that the page is a shell.
"""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from html import escape, unescape
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from turbohtml import Element, Text

from plainpage.formats.html.declared import Graph, Thing, as_list, read_jsonld, types_of
from plainpage.formats.html.layout import Layout, Run, is_h1, lay_out, text_of
from plainpage.formats.html.missing.placeholders import Placeholder, find_placeholders, is_shell
from plainpage.formats.html.normalise import keep_visible, survey
from plainpage.formats.html.normalise.hidden import BODY_BYTES, Hidden, find_hidden, size_of
from plainpage.formats.html.parsed import Parsed
from plainpage.formats.html.roles import CHROME, Role, Roles, plays
from plainpage.formats.html.tree import HEADINGS, names, text_nodes
from plainpage.model.lazy import pattern
from plainpage.model.options import Options
from plainpage.model.words import UNSPACED

_CHROME = (Role.MENU, Role.FOOTER, Role.DIALOG, Role.CONSENT, Role.STATUS)
_CHROME_TAGS = ("nav", "header", "footer", "aside", "dialog", "button", "label", "select")
_BODY_NAME = pattern(r"content|article|post|entry|story|body|main|page|app|root|cloak")
_NOTICE = pattern(r"javascript|cookies|loading|please wait", re.I)
_SENTENCE_ENDS = tuple(".!?。！？।؟")
_SENTENCE, _PARAGRAPH = 20, 100
_FEW_LINES, _PAGE_ELEMENTS = 1000, 200
_MIN_CHARS, _MAX_NOTICE_CHARS, _MAX_BARE_PAGE_CHARS = 80, 600, 600
_MAX_JSON_DEPTH, _MAX_NAME_CHARS = 40, 100
_PARAGRAPH_CHARS, _MIN_ARTICLE_CHARS, _MAX_STANDFIRST_CHARS = 60, 120, 600
_BESIDE = (*CHROME, Role.COMMENTS, Role.RELATED, Role.AUTHOR, Role.MEDIA)
_PROBES, _TEASER = 12, 0.25
_SHOWN = 0.4
"""A page that has this share of a text's phrases does not lack it."""
_MARKUP = pattern(r"<(script|style)\b.*?(?:</\1|\Z)|<[^>]*>?", re.S | re.I)
_HAS_BLOCKS = pattern(r"<(?:p|br|div|li|h[1-6]|pre)[\s/>]")
_PHRASE = pattern(rf"[{UNSPACED}]{{8}}|(?<= )[^\W_]{{3,20}}(?: [^\W_]{{1,20}}){{2}}")
_CONTENT_KEY = pattern(r"cooked|(?:content|body|text|post)_?(?:html)?|html|rendered", re.I)
_OTHER_PAGES_KEY = pattern(
    r"related|suggest|recommend|setting|i18n|translat|messages|footer|menu", re.I
)
_NOSCRIPT = "the copy embedded in its noscript element"
_REPLY_KEYS = ("comment", "acceptedAnswer", "suggestedAnswer")
_AUTHOR_KEYS = ("username", "author", "creator", "user", "author_name", "authorName")
_NAME_KEYS = ("name", "username", "displayName", "display_name", "alternateName")
# In scripts without spaces, each character stands for a word.
_WORD = pattern(rf"(?=\w)[{UNSPACED}]|[^\W{UNSPACED}]+")
_PASSAGE_WORDS = 8


class Missing(NamedTuple):
    placeholders: list[Placeholder]
    is_shell: bool = False
    recovered_from: str | None = None
    """What carried the content, as a warning names it."""
    embedded_from: int | None = None


def read_whole(
    read: Callable[[Options, Collection[int]], Parsed], options: Options, is_rendered: bool
) -> tuple[Parsed, Missing]:
    page = read(options, ())
    may_recover = may_be_shell = True
    if not (options.select or options.exclude):
        shown: Collection[int] = _waiting_body(page.hidden, page.layout)
    elif _may_wait(page.hidden, page.layout) or _recover(page) or is_shell(page, is_rendered):
        # The lack may be the selectors' own work, so the page as it was written must have it too.
        written, lack = read_whole(read, replace(options, select=None, exclude=None), is_rendered)
        shown, may_recover, may_be_shell = written.shown, bool(lack.recovered_from), lack.is_shell
    else:
        return page, Missing(find_placeholders(page))
    if shown:
        page = read(options, shown)
    carrier = start = None
    if may_recover and (recovered := _recover(page)):
        html, carrier = recovered
        # Data holds content alone, but a <noscript> is a page, with menus of its own.
        start = None if carrier == _NOSCRIPT else len(page.layout.runs)
        _remove_excluded(page.add(html), page.excluded)
        page.lay_out_again()
    is_empty = may_be_shell and is_shell(page, is_rendered)
    return page, Missing([] if is_empty else find_placeholders(page), is_empty, carrier, start)


def remove_hidden(root: Element, html: str) -> None:
    """Leave what a conversion would see of a tree that was parsed from `html`."""
    hidden = find_hidden(found := survey(root))
    page = Parsed(html, None, "utf-8", Options(main=False), ()) if hidden.long else None
    keep_visible(found, hidden.but(_waiting_body(page.hidden, page.layout) if page else ()))


def _own_runs(layout: Layout, runs: Iterable[Run], *beside: Role) -> Iterator[Run]:
    """Those that are in no chrome, and in no box of these roles."""
    tags, roles = layout.box_tags, Roles(layout, [*filter(is_h1, layout.runs)][:1])
    for run in runs:
        # The wrappers of the content are named after all that they hold, as in "has-menu".
        boxes = takewhile(lambda box: tags[box] != "main", layout.boxes_around(run))
        if not any(tags[box] in _CHROME_TAGS or roles.has(box, *beside) for box in boxes):
            yield run


def _may_wait(hidden: Hidden, layout: Layout) -> bool:
    """Whether the page hides a long text, and says next to nothing of its own."""
    if not hidden.long:
        return False
    # A whole page that is hidden may leave a few lines outside it.
    if layout.prose < _FEW_LINES and any(len(e.select("*")) >= _PAGE_ELEMENTS for e in hidden.long):
        return True
    # Most pages begin and end with chrome, so the answer is found soonest from the middle.
    middle, total = len(layout.runs) // 2, 0
    for text in _prose(layout, layout.runs[middle:] + layout.runs[:middle]):
        size = size_of(text)
        if size >= BODY_BYTES or not _NOTICE.search(text):
            total += size
            is_sentence = size >= _SENTENCE and text.endswith(_SENTENCE_ENDS)
            if is_sentence or size >= _PARAGRAPH or total >= BODY_BYTES:
                return False
    return True


def _waiting_body(hidden: Hidden, layout: Layout) -> set[int]:
    """The hidden elements that must be shown for the page to say anything, as for `Hidden.but`."""
    if not _may_wait(hidden, layout):
        return set()
    sizes = {element: _body_size(element, hidden) for element in hidden.long}
    body = max(sizes, key=sizes.__getitem__)
    # A listing has no prose, but its links and headings are something to read.
    listed = size_of("".join([run.text for run in _own_runs(layout, layout.runs, *_CHROME)]))
    if sizes[body] < max(BODY_BYTES, listed):
        return set()
    # Sections that fade in one by one are hidden in the same way.
    kind, wrappers = (body.attr("class"), hidden.parents[body]), set(hidden.around(body))
    return {
        place
        for place, (element, parent) in enumerate(hidden.parents.items())
        if element in wrappers or (kind[0] and kind == (element.attr("class"), parent))
    }


def _prose(layout: Layout, runs: list[Run]) -> Iterator[str]:
    plain = (run for run in runs if 2 * run.linked < len(run.text) and run.tag not in HEADINGS)
    return (run.text for run in _own_runs(layout, plain, *_CHROME))


def _body_size(element: Element, hidden: Hidden) -> int:
    """A body has paragraphs or is called one. A lone hidden passage is something else."""
    is_wrapped: object = element.select_one("h1, main, article")
    for outer in takewhile(lambda e: e.tag not in ("body", "main"), hidden.around(element)):
        is_wrapped = is_wrapped or outer.tag == "article" or outer.select_one("h1, main, article")
        if outer.tag in _CHROME_TAGS or (not is_wrapped and plays(outer, *_CHROME)):
            return 0
    layout = lay_out(element)
    texts = list(_prose(layout, layout.runs))
    if len(texts) < 2 and not _BODY_NAME.search(f"{names(element)} {element.tag}"):
        return 0
    size = size_of("".join(texts))
    return 0 if size < 3 * BODY_BYTES and any(map(_NOTICE.search, texts)) else size


def _recover(page: Parsed) -> tuple[str, str] | None:
    """Content that is in the document but not on the visible page, and what carries it."""
    if page.options.select:
        return None
    for html in (noscript.text for noscript in page.tags["noscript"]):
        if _outweighs(html, page.layout.prose):
            return html, _NOSCRIPT
    for html, kind in _data(page):
        # It takes the place of all that is visible, so it must be the same article.
        if not _shows_another_article(page.layout, _plain(html)):
            return html, f"embedded data ({kind})"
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
        html = "".join(dict.fromkeys(post for s in sources for post in _posts_in(s, "", 0)))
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


def _posts_in(source: str, key: str, depth: int) -> Iterator[str]:
    with suppress(ValueError, RecursionError):
        yield from _posts(json.loads(source, strict=False), key, depth)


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
        yield from _posts_in(value, key, depth + 1)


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
    if "forumposting" in types_of(work) or "question" in types_of(work):
        # The accepted answer is often among the suggested ones too.
        return "".join(dict.fromkeys(_thread(work, graph)))
    return _post(_as_html(body), None) if isinstance(body := work.get("articleBody"), str) else ""


def _thread(post: Thing, graph: Graph) -> Iterator[str]:
    """A post, then each reply with the replies to it."""
    if isinstance(body := post.get("articleBody") or post.get("text"), str):
        yield _post(_as_html(body), _author_of(post, graph))
    for reply in (reply for key in _REPLY_KEYS for reply in as_list(post.get(key))):
        yield from _thread(reply, graph) if isinstance(reply, dict) else ()


def _as_html(body: str) -> str:
    if _HAS_BLOCKS.search(body):
        return body
    if "</p>" in (body := unescape(body)):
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
    own = [run.text for run in _own_runs(layout, long, *_BESIDE) if run not in headline]
    shown = " ".join(dict.fromkeys([t for t in own if "javascript" not in t[:200].lower()]))
    if len(shown) < _MIN_ARTICLE_CHARS or (_share_found(shown, embedded) or 0) > _TEASER:
        return False
    vocabulary, subjects = _terms(embedded), map(_terms, (shown, text_of(headline)))
    is_on_subject = any(len(terms & vocabulary) > _SHOWN * len(terms) for terms in subjects)
    return len(shown) > _MAX_STANDFIRST_CHARS or not is_on_subject


def _terms(text: str) -> set[str]:
    """The starts of the longer words, and pairs of characters in scripts without spaces."""
    words = _WORD.findall(text.casefold())
    pairs = {a + b for a, b in pairwise(words) if len(a + b) == 2}
    return {word[:5] for word in words if len(word) >= 5} | pairs


def _remove_excluded(content: Element, removed: list[Element]) -> None:
    """Data repeats what `exclude` removed: take out each such passage, and each line that is alone."""
    if not removed:
        return
    holder = Element("div", None, [Element("div", None, [part]) for part in removed])
    runs = lay_out(holder.remove("script, style")).runs
    lines = {tuple(_WORD.findall(run.text)) for run in runs} - {()}
    size = _PASSAGE_WORDS
    passages = {line[at : at + size] for line in lines for at in range(len(line) - size + 1)}
    nodes = list(text_nodes(content))
    found = [list(_WORD.finditer(node.data)) for node in nodes]
    words = tuple(word[0] for in_node in found for word in in_node)
    starts = (at for at in range(len(words)) if words[at : at + size] in passages)
    excluded = {at for start in starts for at in range(start, start + size)}
    end = 0
    for node, in_node in zip(nodes, found, strict=True):
        start, end = end, end + len(in_node)
        if words[start:end] in lines and _stands_alone(node):
            node.extract()
        elif not excluded.isdisjoint(range(start, end)):
            # A word takes the signs that follow it along.
            text, edges = node.data, pairwise([0, *(word.start() for word in in_node[1:]), None])
            pieces = enumerate((text[first:last] for first, last in edges), start)
            node.data = "".join([piece for at, piece in pieces if at not in excluded])


def _stands_alone(node: Text) -> bool:
    """Whether it is all of its paragraph, as a name in bold is and a word in bold is not."""
    parent = node.parent
    if isinstance(parent, Element) and parent.tag in ("b", "strong", "em", "i", "a", "span"):
        return len(parent) == 1 and parent.parent is not None and len(parent.parent) == 1
    return parent is not None and len(parent) == 1
