"""The signs that scripts are still to bring a page's content: all of it, or a part."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from turbohtml import Element, Text

from plainpage.formats.html.layout import Kind, Layout, Run, prose_of
from plainpage.formats.html.parsed import Parsed
from plainpage.formats.html.roles import CHROME, EXTRAS, Role, plays, says
from plainpage.formats.html.tables import cells_of
from plainpage.formats.html.tree import HEADINGS, ancestors, names
from plainpage.model.lazy import lazy, pattern
from plainpage.model.tree import CODE
from plainpage.model.words import collapse

_MAX_SHELL_CHARS, _MAX_NOTICE_CHARS, _MAX_LABEL_CHARS, _MAX_SCRIPT_CHARS = 200, 60, 30, 20_000
_MAX_EMPTY_ROWS, _MAX_SIGNS, _MAX_STEPS, _NEIGHBOURS = 12, 200, 300, 3
# Beside more prose than this, a spinner or an empty box stands for something minor.
_MAX_PROSE_BESIDE_A_HINT = 1000
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]"
_LOADING = (
    r"loading|fetching|please wait|one moment|wird geladen|werden geladen|lädt|laden|bitte warten"
    r"|chargement|veuillez patienter|cargando|carregando|a carregar|aguarde|caricamento|laddar"
    r"|laster|indlæser|ladataan|ładowanie|wczytywanie|načítání|načítám|betöltés|se încarcă"
    r"|yükleniyor|memuat|đang tải|загрузка|загружается|завантаження|зареждане|φόρτωση|טוען"
    r"|جار[يٍ]? (?:ال)?تحميل|در حال بارگذاری|लोड हो रहा है|กำลังโหลด"
    r"|読み込み中|読込中|ロード中|加[载載]中|正在加[载載]|載入中|로딩 ?중|불러오는 중"
)
_ONLY_LOADING = pattern(rf"\W*(?:(?:{_LOADING})(?: data| content| en cours| in corso)?\W*)+")
_A_LOADING_LINE = pattern(rf"\n\W{{0,3}}(?:{_LOADING})")
_SAYS_LOADING = pattern(rf"(?<![a-z])(?:{_LOADING})(?![a-z])")
_ELLIPSES = ("...", "…")
_BUSY_WORDS = ("spinner", "skeleton", "shimmer", "loading", "loader", "placeholder-glow")
_BUSY_NAME = pattern(rf"(?<!up|wn|re)(?:{'|'.join(_BUSY_WORDS)})(?![a-z])")
_BUSY = '[aria-busy="true"], [role="progressbar"]:not([aria-valuenow])'
_EMPTY_BOXES = ":is(div, section, main, article, ul, ol, dl)[id]:not(:has(> *))"
_LOOKED_UP = pattern(r"""(?:ById\(["'`]|["'`]#)([\w-]{1,100})""")
_DOWNLOADS = ("fetch(", "XMLHttpRequest", ".ajax(", ".getJSON(", "axios")
_WIDGETS = (Role.REVIEWS, Role.CONTROL, Role.SEARCH, Role.CART, Role.MEDIA)
_MINOR = (*CHROME, *EXTRAS, Role.HEADER, *_WIDGETS)


def _is_loading_notice(text: str) -> bool:
    text = text.lower()
    if len(text) > _MAX_NOTICE_CHARS or not text.endswith(_ELLIPSES):
        return len(text) <= _MAX_NOTICE_CHARS and bool(_ONLY_LOADING.fullmatch(text))
    return bool(_SAYS_LOADING.search(text)) and not says(text.rstrip(".…"), *_MINOR)


class Placeholder(NamedTuple):
    """What stands in the place of something that a script brings."""

    above: list[str] | None
    """The pieces of text before it, of which one must be content. None if it counts anywhere."""
    is_hint: bool = False
    """A spinner or an empty box, which counts only beside little content."""


def is_shell(page: Parsed, is_rendered: bool) -> bool:
    """Next to no prose, and some sign that scripts were to bring it."""
    runs, root, prose = page.layout.runs, page.root, page.layout.prose
    if prose > _MAX_SHELL_CHARS or not (is_rendered or _has_scripts(page)):
        return False
    mounted = [len(mount.text.strip()) for mount in root.select(_MOUNT_POINTS)]
    if is_rendered:
        # Once the scripts have run, a page may well be short, or speak of JavaScript.
        return 0 in mounted or all(not run.text or _is_loading_notice(run.text) for run in runs)
    shown = " ".join([run.text for run in runs]).lower()
    if not shown.strip() or "javascript" in shown or any(size < 30 for size in mounted):
        return True
    is_needed = any("javascript" in notice.text.lower() for notice in root.select("noscript"))
    has_text = root.select_one("h1 ~ p, article p, main p") is not None
    return (is_needed and not has_text) or (prose < 40 and "loading" in shown)


def find_placeholders(page: Parsed) -> list[Placeholder]:
    return [*_Signs(page).placeholders()] if _has_scripts(page) else []


def is_among(placeholders: list[Placeholder], layout: Layout, content: list[Run]) -> bool:
    prose = prose_of(content)
    texts = {text for run in content for text in layout.texts[run.start : run.end]}
    return any(
        above is None or prose <= _MAX_SHELL_CHARS or not texts.isdisjoint(above)
        for above, is_hint in placeholders
        if prose <= _MAX_PROSE_BESIDE_A_HINT or not is_hint
    )


def _has_scripts(page: Parsed) -> bool:
    return any("json" not in (script.attr("type") or "") for script in page.head.tags["script"])


class _Signs:
    def __init__(self, page: Parsed) -> None:
        self._page, self._root, self._layout = page, page.root, page.layout

    def placeholders(self) -> Iterator[Placeholder]:
        is_selected, prose = bool(self._page.options.select), self._layout.prose
        for table, following in pairwise([*self._root.select("table")[:_MAX_SIGNS], None]):
            if table and self._lacks_data(table, following) and self._counts(table):
                yield Placeholder(None)
        lines = [r for r in self._layout.runs if len(r.text) <= _MAX_NOTICE_CHARS and not r.linked]
        # So much prose is not all chrome, and then only a notice counts.
        is_long = prose > 6 * _MAX_PROSE_BESIDE_A_HINT
        text = "\n".join(["", *[run.text for run in lines]]).lower()
        may_count = not is_long or _A_LOADING_LINE.search(text)
        busy = self._busy_elements() if may_count else []
        notices = [e for e in busy if _is_loading_notice(collapse(e.text))] + self._notices(lines)
        hints = [] if is_long else busy
        if prose <= 2 * _MAX_PROSE_BESIDE_A_HINT:
            hints += self._empty_targets()[:_MAX_SIGNS]
        for sign, is_hint in (dict.fromkeys(hints, True) | dict.fromkeys(notices, False)).items():
            if self._counts(sign):
                yield Placeholder(None if is_selected else _texts_before(sign), is_hint)

    @lazy
    def _scripts(self) -> str:
        """The page's own. Longer ones are libraries or data, and slow to search."""
        texts = [script.text for script in self._page.head.tags["script"]]
        return "\n".join([text for text in texts if len(text) <= _MAX_SCRIPT_CHARS])

    @lazy
    def _scripted_ids(self) -> set[str]:
        return set(_LOOKED_UP.findall(self._scripts))

    def _is_scripted(self, element: Element) -> bool:
        return bool(name := element.attr("id")) and name in self._scripted_ids

    def _lacks_data(self, table: Element, following: Element | None) -> bool:
        """Whether it has the names of its columns, and at most a notice in the place of data."""
        rows = list(islice(table.iter_elements("tr"), _MAX_EMPTY_ROWS + 1))
        rows.sort(key=lambda row: row.closest("tfoot") is not None)  # it may be written first
        if not rows:
            return self._is_scripted(table) and not table.text.strip()
        head = cells_of(rows[0])
        is_head = rows[0].closest("thead") or all(cell.tag == "th" for cell in head)
        if len(rows) > _MAX_EMPTY_ROWS or len(head) < 2 or not is_head:
            return False
        body = [cell for row in rows[1:] if not row.closest("thead") for cell in cells_of(row)]
        # A grid whose header stays in view has its data in a second table, right below.
        if not body and following and "".join(_texts_before(following)[:1]) in table.text:
            body = following.select("td")[: len(head)]
        said = " ".join([cell.text for cell in body]).strip()
        is_notice = len(body) == 1 and (said.endswith(_ELLIPSES) or _is_loading_notice(said))
        return (is_notice or not said) and not table.select_one("td img, td input, td a")

    def _notices(self, short: list[Run]) -> list[Element]:
        """Short lines that trail off and say "loading". In other languages, their markup tells."""
        layout, notices = self._layout, []
        lines = {
            layout.texts[run.start]: run.text
            for run in short
            if run.text.endswith(_ELLIPSES)
            if not (run.tag in HEADINGS[1:] or layout.styles[run.start][0] & CODE)
            if run.kind == Kind.TEXT and not says(run.text.lower().rstrip(".…"), *_MINOR)
        }
        for node in self._root.descendants if lines else ():
            if type(node) is Text and (line := lines.get(node.data)):
                holders = list(ancestors(node, 2))
                if _is_loading_notice(line) or any(self._is_live(e, line) for e in holders):
                    notices.append(holders[0])
        return notices[:_MAX_SIGNS]

    def _is_live(self, holder: Element, line: str) -> bool:
        """Whether it holds only that line, and is marked as something that a script will change."""
        is_marked = holder.matches(f'{_BUSY}, [aria-live], [role="status"]')
        is_marked = is_marked or bool(_BUSY_NAME.search(names(holder))) or self._is_scripted(holder)
        return is_marked and _is_short(holder) and collapse(holder.text) == line

    def _busy_elements(self) -> list[Element]:
        named = self._page.classes.containing(*_BUSY_WORDS)[:_MAX_SIGNS]
        marked = self._root.select(_BUSY)[:_MAX_SIGNS]
        # Sites leave such names on what has long been filled, such as a price.
        return [
            element
            for element in marked + [e for e in named if _BUSY_NAME.search(names(e))]
            if element.tag != "img" and _is_short(element) and not re.search(r"\d", element.text)
        ]

    def _empty_targets(self) -> list[Element]:
        """Empty boxes that a script looks up, on a page whose scripts download something."""
        downloads = any(call in self._scripts for call in _DOWNLOADS)
        boxes = self._root.select(_EMPTY_BOXES) if downloads else []
        return [box for box in boxes if self._is_scripted(box) and not box.text.strip()]

    @lazy
    def _wrappers(self) -> set[Element]:
        headline = self._root.select_one("h1")
        around = ancestors(headline, _MAX_STEPS) if headline else ()
        return {element for element in around if element.tag not in ("header", "a")}

    def _counts(self, sign: Element) -> bool:
        """Whether it stands for no minor part, by what holds it and by the heading above it."""
        if self._page.options.select:
            return True
        label = "".join(_texts_before(sign)[:1]).strip().lower()
        if len(label) <= _MAX_LABEL_CHARS and says(label, *EXTRAS, Role.SUBSCRIPTION):
            return False
        minor_tags = ("a", "label") if sign.tag == "table" else ("a", "label", "form")
        for element in (sign, *ancestors(sign, _MAX_STEPS)):
            if element.tag in ("main", "body") or element in self._wrappers:
                return True
            if element.tag in minor_tags or plays(element, *_MINOR):
                break
        return False


def _is_short(element: Element) -> bool:
    pieces = islice(element.stripped_strings, _MAX_NOTICE_CHARS + 1)
    return sum(map(len, pieces)) <= _MAX_NOTICE_CHARS


def _texts_before(element: Element) -> list[str]:
    nodes = islice(element.preceding, _MAX_STEPS)
    return [*islice((n.data for n in nodes if type(n) is Text and n.data.strip()), _NEIGHBOURS)]
