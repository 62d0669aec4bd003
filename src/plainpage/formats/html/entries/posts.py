"""The posts of a thread: those that choosing found, unless a field of dates or names marks more."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from plainpage.formats.html.compose import Composer
from plainpage.formats.html.entries import Lines
from plainpage.formats.html.fields.dates import parse_date
from plainpage.formats.html.parsed import site_of
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import HEADINGS, ancestors
from plainpage.model.data import Post
from plainpage.model.tree import IMAGE, Block, ItemList, Paragraph, Table
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text, write_text

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\b\.?"
_DAY = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.](?:(?:19|20)\d\d|\d\d?)|(?:\d{{4}} ?年 ?)?\d\d? ?月 ?\d\d? ?日"
    rf"|\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de )?(?:[^\W\d]{{3,10}}\.?,?[ -](?:de )?(?:19|20)\d\d"
    rf"|{_MONTH}(?:[ -]'?\d\d(?![\d:]))?)"
    rf"|{_MONTH} (?:\d\d?(?:st|nd|rd|th)?(?!\d)(?:,? (?:(?:19|20)\d\d|'\d\d))?|(?:19|20)\d\d)"
    r"|\d\d?/\d\d?(?= ?\.|$)|today|yesterday|heute|gestern|aujourd.hui|сегодня|вчера|[今昨][天日]"
    r"|(?:hier|hoy|ayer|oggi|ieri|hoje|ontem|vandaag|gisteren|dzisiaj|wczoraj)(?=\W{1,3}(?:\w+ ){0,2}\d\d?[:h]\d)"
)
_CLOCK = r"\d\d?[:h]\d\d(?::\d\d)?(?: ?[ap]\.? ?m\b)?"
_AGO = (
    r"(?:\d+ ?|an? )[^\W\d]{1,10}(?:, \d+ \w+)? (?:ago|her|fa|geleden|atrás|temu|назад)\b|\d+ ?\w{1,2}前"
    r"|(?:vor|hace|il y a|há) (?:\d+|eine[mr]|una?|une) \w+|\d\d? ?(?:yr|mo|(?-i:[hdwy]))$"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? "
_DATE = pattern(
    rf"(?<![a-z\d#])(?:(?:{_WEEKDAY})?(?:{_DAY})(?:\W{{0,3}}(?:\w{{1,3}} )?{_CLOCK})?|{_AGO}"
    rf"|(?:{_WEEKDAY}(?:at )?)?{_CLOCK}(?:\W{{1,3}}(?:{_DAY}))?)",
    re.I,
)
_OTHER_DATE = pattern(
    r"join|regist|since|edit|seit|dabei|inscri|bearbeit|zuletzt|last|注册|регистр", re.I
)
_PROFILE = pattern(
    r"(?:\b|_)(?:u|users?|memb(?:er|re)s?|profil\w*|people|author|uid)(?:\b|_)|/[@~]"
)
_BY = pattern(r"^\W*(?:.{0,20}\b(?:by|von|par|por|door|от)\b:? |(?:author|autor|from): )?", re.I)
_AFTER_NAME = pattern(
    r"(?: [-–—»|•·]|,| (?:on|am|le|says|said|wrote|replied|schrieb))(?:[ :].*|$)", re.I
)
_NAME = pattern(r"(?!(?:re|aw):|(?:ask|answer|edit|post|comment)ed$|[^:]+: ?\d).*[^\W\d]", re.I)
_PERMALINK = pattern(r"#\s?\d+|(?:perma)?link|post #?\d+", re.I)
_POST_NAME = pattern(r"(?!edit)\D*\d{3}|(?:post|comment|m(?:e|sg)|entry|p)\D*\d", re.I)
_MAX_LINE_CHARS, _MAX_NAME_CHARS, _TITLE_CHARS, _MAX_ELEMENTS = 150, 40, 12, 300


def read_posts(lines: Lines) -> Iterator[Post]:
    thread, base = Thread(lines), lines.scan.head.base
    spans = thread.spans()
    places = sorted(
        (p.start, n) for p in lines.layout.places for n in p.names if _POST_NAME.match(n)
    )
    composer = Composer(replace(lines.layout, places=[]), lines.maker)
    # Buttons and the subject come again in each post.
    said = Counter(text for span in spans for text in {lines.runs[at].text for at in span})
    for span, (signed, dated) in zip(spans, thread.bylines(spans), strict=True):
        date, stamp = (None, "") if dated is None else thread.date_of(dated, span)
        own = [lines.runs[at] for at in span if lines.kept[at] and at not in (signed, dated)]
        # A page may have the date twice, for screens of two sizes.
        own = [run for run in own if not (date and _is_only(date, run.text))]
        own = [run for run in own if said[run.text] <= max(2, 0.8 * len(spans))] or own
        if not (text := write_text(_unwrapped(composer.compose(own)))):
            continue
        author, author_url = (None, None) if signed is None else thread.authors[signed]
        links = [
            part.link
            for at in span
            for part in lines.spans([at])
            if _PERMALINK.fullmatch(words := part.text.strip())
            or (at == dated and _DATE.match(words))
        ]
        first = bisect_left(places, (span.start,))
        names = [name for start, name in places[first : first + 1] if base and start in span]
        links += [f"{(base or '').partition('#')[0]}#{name}" for name in names]
        yield Post(
            author=author,
            author_url=author_url,
            date=date,
            published=parse_date(stamp, lines.scan.head.lang),
            url=next(filter(None, links), None),
            text=text,
        )


def _is_only(date: str, line: str) -> bool:
    return line == date or (
        line.startswith(date) and bool(_DATE.fullmatch(line[len(date) :].strip()))
    )


def _unwrapped(blocks: list[Block]) -> list[Block]:
    """Without the list or the table in which the thread is laid out."""
    match blocks:
        case [ItemList([item])]:
            return _unwrapped(item.blocks)
        case [Table(rows)]:
            return [Paragraph(cell.spans) for row in rows for cell in row if not cell.repeated]
    return blocks


class Thread:
    def __init__(self, lines: Lines) -> None:
        self._lines, runs = lines, lines.runs
        self._signed = {post.author for post in lines.choice.posts}
        self._prose = {lines.markup(at) for at, n in enumerate(lines.sizes) if n > _MAX_NAME_CHARS}
        short = [at for at, run in enumerate(runs) if 1 < len(run.text) < _MAX_LINE_CHARS]
        self.dates = {at: date for at in short if (date := self._date_in(at))}
        self.authors = {at: author for at in short if (author := self._author_in(at))}

    def _date_in(self, at: int) -> str | None:
        run = self._lines.runs[at]
        if found := _DATE.search(run.text):
            others = len(run.text) - len(found[0])
            if run.text.endswith((".", "?", "!")) and others > _MAX_NAME_CHARS:
                return None  # it is in a sentence
            label = self._lines.runs[at - 1].text if run.tag == "dd" else ""
            return None if _OTHER_DATE.search(label + run.text[: found.start()]) else found[0]
        return run.text if run.hints == "time" else None

    def _author_in(self, at: int) -> tuple[str, str | None] | None:
        """The name that the line would give, without the words around it, and the link on it."""
        if any(run.text.startswith("edited") for run in self._lines.runs[max(at - 2, 0) : at]):
            return None
        parts = [s for s in self._lines.spans([at]) if not s.marks & IMAGE and s.text.strip()]
        linked = [s for s in parts if s.link and _NAME.match(s.text) and not _DATE.match(s.text)]
        named = sorted(linked, key=lambda s: not _PROFILE.search(s.link or ""))[:1]
        named = named or [s for s in parts[:1] if s.marks] or parts
        text = span_text(named).partition("\n")[0].partition(self.dates.get(at, "\n"))[0]
        name = tidy(text if linked else _AFTER_NAME.sub("", _BY.sub("", text))).strip(" ,|·•:-")
        is_name = _NAME.match(name) and len(name) <= _MAX_NAME_CHARS
        if at in self.dates and not linked and name[:1].isdigit():
            return None  # it is the post's number
        return (name, named[0].link) if is_name else None

    def _is_author(self, at: int) -> bool:
        link = self.authors[at][1] or ""
        return bool(_PROFILE.search(link)) or says(self._lines.names(at), Role.AUTHOR)

    def spans(self) -> list[range]:
        lines = self._lines
        chosen = [post.span for post in lines.choice.posts]
        best = chosen if self._are_signed(chosen) else []
        named = dict.fromkeys(filter(self._is_author, self.authors))
        is_byline = {
            *named,
            *(at for at in self.dates if 2 * len(self.dates[at]) > lines.sizes[at]),
        }
        sizes = [size * (at not in is_byline) for at, size in enumerate(lines.sizes)]
        # Where we can read only some of the dates, those must not stand for the whole thread.
        least = max(1, sum(post.author in named for post in lines.choice.posts) - 1)
        for field in (*lines.fields(named), *lines.fields(self.dates)):
            for spans in zip(*lines.extents(field), strict=True) if len(field) > len(best) else ():
                found = [span for span in spans if any(sizes[at] for at in span)]
                if len(found) > max(least, 1.2 * len(best)) and self._is_thread(found, sizes):
                    # The opening post is often built differently.
                    opening = range(next(iter(lines.scan.headline_indices), 0), found[0].start)
                    is_post = sum(sizes[at] for at in opening) > _MAX_LINE_CHARS
                    best = [opening] * is_post + found
        return [] if (best := best or chosen) and self._is_index(best) else best

    def _is_index(self, spans: list[range]) -> bool:
        """A list of threads or articles has bylines too, but its entries have titles that lead away."""
        lines, whole = self._lines, range(spans[0].start, spans[-1].stop)
        starts = [span.start for span in spans]
        for field in lines.fields(filter(self._may_be_title, whole)):
            titles = {lines.runs[at].text for at in field}
            spread = min(len(titles), len({bisect_left(starts, at + 1) for at in field}))
            is_named = (
                lines.runs[field[0]].tag in HEADINGS or "title" in lines.names(field[0]).lower()
            )
            is_much = 4 * sum(map(len, titles)) > sum(lines.sizes[at] for at in whole)
            if spread >= max(3, 0.4 * len(spans)) and (is_named or is_much):
                return True
        return False

    def _may_be_title(self, at: int) -> bool:
        run, base = self._lines.runs[at], self._lines.scan.head.base
        if not 2 * run.linked > len(run.text) > _TITLE_CHARS or run.text.endswith(":"):
            return False
        is_own = run.target and ("//" not in run.target or site_of(run.target) == site_of(base))
        is_byline = "#" in run.target or at in self.dates or _PROFILE.search(run.target)
        return bool(is_own and not is_byline and "user" not in self._lines.names(at))

    def _is_thread(self, spans: list[range], sizes: list[int]) -> bool:
        """Posts have authors and dates, and no headlines. An article's bylines are around one text."""
        runs, each = self._lines.runs, [sum(sizes[at] for at in span) for span in spans]
        if sum(each) < 0.3 * sum(sizes) or (len(spans) == 2 and max(each) > 0.9 * sum(sizes)):
            return False
        firsts = (runs[next(at for at in span if sizes[at])] for span in spans)
        titles = {r.text for r in firsts if r.tag in HEADINGS or r.linked > 0.8 * len(r.text)}
        return len(titles) < 0.6 * len(spans) + 1 and self._are_signed(spans)

    def _are_signed(self, spans: list[range]) -> bool:
        """Any line may pass for a name, unless it is marked as one or has a day and an hour by it."""
        bylines = [(by, self.dates[on]) for by, on in self.bylines(spans) if by and on]
        firm = sum(self._is_author(by) or ":" in date[6:] for by, date in bylines)
        return firm > 0.6 * len(spans)

    def bylines(self, spans: list[range]) -> list[tuple[int | None, int | None]]:
        """Each post's lines with its author and its date: those of the field that suits most posts."""
        post_of = {at: number for number, span in enumerate(spans) for at in span}

        def best(lines: Iterable[int], rank: Callable[..., int]) -> list[int | None]:
            ranks: dict[int, tuple[int, int]] = {}
            for field in self._lines.fields(at for at in lines if at in post_of):
                count = len({post_of[at] for at in field})
                if trust := rank(field, count, len(spans)):
                    ranks |= dict.fromkeys(field, (2 * trust - (field[0] in self.dates), count))
            return [max(filter(ranks.get, s), key=ranks.__getitem__, default=None) for s in spans]

        authors, dates = best(self.authors, self._author_rank), best(self.dates, self._date_rank)
        return list(zip(authors, dates, strict=True))

    def _author_rank(self, field: list[int], count: int, posts: int) -> int:
        """A field that few posts have may be of mentions, and one that never varies is a label."""
        lines, is_common = self._lines, 2 * count >= posts
        is_chosen = not self._signed.isdisjoint(field)
        is_named = says(lines.names(field[0]), Role.AUTHOR)
        names, links = (
            set(part) for part in zip(*map(self.authors.__getitem__, field), strict=True)
        )
        if 2 * len(names) <= len(links):
            return 0  # it is a button, such as one to write to the author
        if _PROFILE.search(self.authors[field[0]][1] or ""):
            return 5 if is_common else 4 if is_chosen or is_named else 0
        if len(names) < min(2, count - 1):
            return 0
        is_text = len(field) > 2 * count or lines.markup(field[0]) in self._prose
        return 3 if is_named else 2 if is_common and not is_text else int(is_chosen)

    def _date_rank(self, field: list[int], count: int, posts: int) -> int:
        """The day on which an author joined has no hour, and comes again with each of their posts."""
        lines, dates = self._lines, [self.dates[at] for at in field]
        is_marked = ":" in dates[0] or "time" in lines.names(field[0])
        return 1 + (2 * count >= posts) * (posts * is_marked + len({*dates}))

    def date_of(self, at: int, span: range) -> tuple[str, str]:
        """As it is shown, and as a `time` element near the post's first link states it."""
        lines, text = self._lines, self._lines.runs[at].text
        pieces = lines.layout.styles[lines.runs[span.start].start : lines.runs[at].end]
        link = next((link for _, link, _ in reversed(pieces) if link is not None), None)
        for box in ancestors(link, 4) if link is not None else ():
            for time in islice(box.iter_elements(), _MAX_ELEMENTS):
                if time.tag == "time" and (shown := tidy(time.text)) and shown in text:
                    return self.dates[at], time.attr("datetime") or shown
        return self.dates[at], self.dates[at]
