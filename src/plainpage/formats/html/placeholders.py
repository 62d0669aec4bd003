"""Whether the main content holds a placeholder, in the place of something that a script brings."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, chain, islice

from turbohtml import Element, Node, Text

from plainpage.formats.html.layout import Kind, Run, prose_of
from plainpage.formats.html.source import Source
from plainpage.formats.html.tables import cells_of, rows_of
from plainpage.formats.html.tree import HEADINGS, ancestors, text_nodes
from plainpage.model.words import collapse

MAX_SHELL_CHARS = 200
_MAX_NOTICE_CHARS = 60
_MAX_LABEL_CHARS = 30
_MAX_EMPTY_ROWS = 12
# Beside more prose than this, a spinner or an empty box stands for something minor.
_MAX_PROSE_BESIDE_A_HINT = 1000
_MAX_SCRIPT_CHARS = 20_000
_MAX_SIGNS = 200
_MAX_STEPS = 300
_NEIGHBOURS = 3
_LOADING = (
    r"loading|fetching|please wait|one moment|wird geladen|werden geladen|lädt|laden|bitte warten"
    r"|chargement|veuillez patienter|cargando|carregando|a carregar|aguarde|caricamento|laddar"
    r"|laster|indlæser|ladataan|ładowanie|wczytywanie|načítání|načítám|betöltés|se încarcă"
    r"|yükleniyor|memuat|đang tải|загрузка|загружается|завантаження|зареждане|φόρτωση|טוען"
    r"|جار[يٍ]? (?:ال)?تحميل|در حال بارگذاری|लोड हो रहा है|กำลังโหลด"
    r"|読み込み中|読込中|ロード中|加[载載]中|正在加[载載]|載入中|로딩 ?중|불러오는 중"
)
_ONLY_LOADING = re.compile(rf"\W*(?:(?:{_LOADING})(?: data| content| en cours| in corso)?\W*)+")
_SAYS_LOADING = re.compile(rf"(?<![a-z])(?:{_LOADING})(?![a-z])")
_ELLIPSES = ("...", "…")
_BUSY_WORDS = ("spinner", "skeleton", "shimmer", "loading", "loader", "placeholder-glow")
_BUSY_NAME = re.compile(rf"(?<![a-z])(?:{'|'.join(_BUSY_WORDS)})(?![a-z])")
_BUSY = '[aria-busy="true"], [role="progressbar"]:not([aria-valuenow])'
_LIVE = f'{_BUSY}, [aria-live], [role="status"]'
_EMPTY_BOXES = ":is(div, section, main, article, ul, ol, dl)[id]:not(:has(> *))"
_LOOKED_UP = re.compile(r"""(?:ById\(["'`]|["'`]#)([\w-]{1,100})""")
_DOWNLOADS = ("fetch(", "XMLHttpRequest", ".ajax(", ".getJSON(", "axios")
_QUOTING_TAGS = (*HEADINGS[1:], "code", "samp", "kbd", "tt", "q")
_ASIDE_TAGS = ("aside", "nav", "footer", "header", "dialog", "figure", "button", "a", "label")
_ASIDE_WORDS = (
    r"ads?|advert\w*|adsbygoogle|sponsor\w*|werbung|anzeige|publici(?:té|dad)|[ck]omm?ent\w*|disqus"
    r"|replies|related|recommend\w*|newsletter"
)
_ASIDE_LABEL = re.compile(
    rf"(?<![a-z])(?:{_ASIDE_WORDS})(?![a-z])|коммент|реклама|コメント|评论|댓글"
)
_ASIDE = re.compile(
    rf"(?<![a-z])(?:{_ASIDE_WORDS}|promo\w*|banner|reviews?|ratings?|recent\w*|sidebar|complementary"
    r"|footer|nav|navbar|navigation|toc|subscri\w*|share|sharing|social|likes?|cookie\w*|consent"
    r"|modal|dialog|popup|drawer|cart|payment|chat|lazy\w*|image|img|photo|gallery|video|player"
    r"|more|pagination|infinite|button|btn)(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|_")

_Ids = Callable[[], set[str]]


def find_placeholders(
    source: Source, main_runs: Callable[[], list[Run]], is_selected: bool
) -> Iterator[Element]:
    """`main_runs` may be slow, so it is called only for a page that shows a sign."""
    scripted = cache(lambda: _scripted_ids(source))
    page = cache(lambda: _around_headline(source))
    tables, notices, hints = (
        [sign for sign in islice(signs, _MAX_SIGNS) if is_selected or not _is_aside(sign, page())]
        for signs in (
            _empty_tables(source, scripted),
            _notices(source, scripted),
            chain(_spinners(source), _empty_targets(source, scripted)),
        )
    )
    yield from tables
    if notices or hints:
        runs = [*source.headline, *main_runs()]
        prose = prose_of(runs)
        texts = {text for run in runs for text in source.layout.texts[run.start : run.end]}
        for sign in notices + hints if prose <= _MAX_PROSE_BESIDE_A_HINT else notices:
            follows_content = not texts.isdisjoint(islice(_texts_before(sign), _NEIGHBOURS))
            if follows_content or is_selected or prose <= MAX_SHELL_CHARS:
                yield sign


def is_loading_notice(text: str) -> bool:
    if len(text) > _MAX_NOTICE_CHARS:
        return False
    text = text.lower()
    if text.endswith(_ELLIPSES):
        return bool(_SAYS_LOADING.search(text)) and not _ASIDE.search(text)
    return bool(_ONLY_LOADING.fullmatch(text))


def _scripted_ids(source: Source) -> set[str]:
    """Of the elements that the page's own scripts look up."""
    return {name for script in _own_scripts(source) for name in _LOOKED_UP.findall(script)}


def _own_scripts(source: Source) -> list[str]:
    """Longer ones are libraries or data, and slow to search."""
    return [text for script in source.scripts if len(text := script.text) <= _MAX_SCRIPT_CHARS]


def _empty_tables(source: Source, scripted: _Ids) -> Iterator[Element]:
    """With the names of their columns, and at most a notice in the place of data."""
    for table in source.root.iter_elements("table"):
        first = list(islice(rows_of(table), _MAX_EMPTY_ROWS + 1))
        if len(first) > _MAX_EMPTY_ROWS:
            continue
        rows = list(filter(None, map(cells_of, first)))
        if not rows and table.attr("id") and table.attr("id") in scripted():
            yield table
        elif rows and len(rows[0]) > 1 and _is_head(rows[0]):
            body = [cell for row in rows[1:] if not row[0].closest("thead") for cell in row]
            said = " ".join([cell.text for cell in body]).strip()
            is_notice = len(body) == 1 and (said.endswith(_ELLIPSES) or is_loading_notice(said))
            if (is_notice or not said) and not table.select_one("td img, td input, td a"):
                yield table


def _is_head(cells: list[Element]) -> bool:
    return bool(cells[0].closest("thead")) or all(cell.tag == "th" for cell in cells)


def _notices(source: Source, scripted: _Ids) -> Iterator[Element]:
    """Short lines that say "loading". In a language that we do not know, their markup tells."""
    lines = {
        text: run.text
        for run in source.layout.runs
        if len(run.text) <= _MAX_NOTICE_CHARS
        and not run.linked
        and (run.text.endswith(_ELLIPSES) or is_loading_notice(run.text))
        and run.kind == Kind.TEXT
        for text in source.layout.texts[run.start : run.end]
        if text.strip(" .…\n")
    }
    for node in text_nodes(source.root) if lines else ():
        if (line := lines.get(node.data)) and not _ASIDE.search(line.lower()):
            holders = list(ancestors(node, 2))
            if holders[0].tag in _QUOTING_TAGS:
                continue
            # Without the dots, the word may as well be an item of a list.
            is_plain = line.endswith(_ELLIPSES) and is_loading_notice(line)
            if is_plain or any(_is_live(holder, line, scripted) for holder in holders):
                yield holders[0]


def _is_live(holder: Element, line: str, scripted: _Ids) -> bool:
    """Whether it holds only that line, and is marked as something that a script will change."""
    is_marked = (
        holder.matches(_LIVE)
        or _BUSY_NAME.search(_names(holder))
        or (holder.attr("id") and holder.attr("id") in scripted())
    )
    return bool(is_marked) and _is_short(holder) and collapse(holder.text) == line


def _spinners(source: Source) -> Iterator[Element]:
    named = source.classes.containing(*_BUSY_WORDS)[:_MAX_SIGNS]
    marked = source.root.select(_BUSY)[:_MAX_SIGNS]
    for element in marked + [e for e in named if _BUSY_NAME.search(_names(e))]:
        # Sites leave such names on what has long been filled, such as a price.
        if element.tag != "img" and _is_short(element) and not re.search(r"\d", element.text):
            yield element


def _is_short(element: Element) -> bool:
    chars = accumulate(len(node.data.strip()) for node in text_nodes(element))
    return all(count <= _MAX_NOTICE_CHARS for count in chars)


def _empty_targets(source: Source, scripted: _Ids) -> Iterator[Element]:
    """Empty boxes that a script looks up, on a short page whose scripts download something."""
    if prose_of(source.layout.runs) <= 2 * _MAX_PROSE_BESIDE_A_HINT and any(
        call in script for script in _own_scripts(source) for call in _DOWNLOADS
    ):
        for box in source.root.select(_EMPTY_BOXES):
            if box.attr("id") in scripted() and not box.text.strip() and not box.closest("form"):
                yield box


def _around_headline(source: Source) -> set[Element]:
    """A wrapper of the whole page is often named for what it has beside it: "with-sidebar"."""
    headline = source.root.select_one("h1")
    around = ancestors(headline, _MAX_STEPS) if headline else ()
    return {element for element in around if element.tag not in _ASIDE_TAGS}


def _is_aside(sign: Element, page: set[Element]) -> bool:
    """By what holds it, or by the heading above it."""
    label = next(_texts_before(sign), "").strip()
    if len(label) <= _MAX_LABEL_CHARS and _ASIDE_LABEL.search(label.lower()):
        return True
    for element in (sign, *ancestors(sign, _MAX_STEPS)):
        if element.tag in ("main", "body") or element in page:
            return False
        is_named = element.tag in _ASIDE_TAGS or _ASIDE.search(_names(element))
        if is_named or (element.tag == "form" and sign.tag != "table"):
            return True
    return True


def _names(element: Element) -> str:
    names = " ".join([element.attr(name) or "" for name in ("class", "id", "role")])
    return _WORD_START.sub(" ", names).lower()


def _texts_before(element: Element) -> Iterator[str]:
    node: Node | None = element
    for _ in range(_MAX_STEPS):
        if node is None:
            return
        if node.previous_sibling is None:
            node = node.parent
            continue
        node = node.previous_sibling
        while type(node) is Element and len(node):
            node = node[-1]
        if type(node) is Text and node.data.strip():
            yield node.data
