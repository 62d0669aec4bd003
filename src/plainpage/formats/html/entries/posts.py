"""The posts of a thread, each with its author and date."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from turbohtml import Element

from plainpage.formats.html.choose.draft import Post as Message
from plainpage.formats.html.choose.threads import OTHER_DAY
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.entries.lines import Lines, leads_away
from plainpage.formats.html.layout import Kind
from plainpage.formats.html.notation import LOOSE_DATE, parse_date
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import HEADINGS, ancestors
from plainpage.model.data import Post
from plainpage.model.lazy import pattern
from plainpage.model.tree import IMAGE, Block, ItemList, Paragraph, Table
from plainpage.model.words import tidy
from plainpage.model.writers.text import span_text, write_text

_PROFILE = pattern(
    r"(?:\b|_)(?:u|users?|memb(?:er|re)s?|profil\w*|people|author|uid)(?:\b|_)|/[@~]"
)
_BY = pattern(r"^\W*(?:.{0,20}\b(?:by|von|par|por|door|от)\b:? |(?:author|autor|from): )?", re.I)
_AFTER_NAME = pattern(
    r"(?: [-–—»|•·]|,| (?:on|am|le|says|said|wrote|replied|schrieb))(?:[ :].*|$)", re.I
)
_NO_NAMES = "(?:ask|answer|edit|post|comment)ed|flag|reply|report|quote|share"
_NAME = pattern(rf"(?![^(]*\)$|(?:re|aw|https?):|(?:{_NO_NAMES})$|[^:]+: ?\d).*[^\W\d]", re.I)
_YEAR = pattern(r"\d{4}")
# The name may follow the date, as in "2 May | Ann".
_SIGNATURE = pattern(r"^ ?(?:\||by|von|par|por|door) (.+)")
# A heading that only counts the posts, as "Answer 2" or "#2 by Ann" does.
_NUMBERED = pattern(r"#\d|\w+ #?\d{1,3}$")
_PERMALINK = pattern(r"#\s?\d+|(?:perma)?link|post #?\d+", re.I)
_POST_NAME = pattern(r"(?!edit)\D*\d{3}|(?:post|comment|m(?:e|sg)|entry|p)\D*\d", re.I)
_MAX_LINE_CHARS, _MAX_NAME_CHARS, _MIN_TITLE_CHARS, _BYLINE_RUNS = 150, 40, 12, 8
_MAX_ELEMENTS = 300


def read_posts(lines: Lines) -> Iterator[Post]:
    thread, runs, head = Thread(lines), lines.runs, lines.scan.head
    messages = thread.messages()
    named = ((place.start, name) for place in lines.layout.places for name in place.names)
    places = sorted((start, name) for start, name in named if _POST_NAME.match(name))
    composer = Composer(replace(lines.layout, places=[]), lines.maker)
    # Buttons and the subject come again in each post.
    said = Counter(text for span, _, _ in messages for text in {runs[at].text for at in span})
    for message in messages:
        signed, author, author_url = thread.author(message)
        span, dated = message.span, thread.date_line(message, signed)
        date, stamp = (None, "") if dated is None else thread.date_of(dated, span)
        own = [runs[at] for at in span if lines.kept[at] and at not in (signed, dated)]
        # A page may have the date twice, for screens of two sizes.
        own = [run for run in own if not (date and _is_only(date, run.text))]
        own = [run for run in own if said[run.text] <= max(2, 0.8 * len(messages))] or own
        if not (text := write_text(_unwrapped(composer.compose(own)))):
            continue
        links = [
            part.link
            for at in span
            for part in lines.spans([at])
            if _PERMALINK.fullmatch(words := part.text.strip())
            or (at == dated and LOOSE_DATE.match(words))
        ]
        first = bisect_left(places, (span.start,))
        if head.base and first < len(places) and places[first][0] in span:
            links.append(f"{head.base.partition('#')[0]}#{places[first][1]}")
        url, published = next(filter(None, links), None), parse_date(stamp, head.lang)
        yield Post(
            author=author, author_url=author_url, date=date, published=published, url=url, text=text
        )


def _is_only(date: str, line: str) -> bool:
    rest = line.removeprefix(date).strip()
    return line.startswith(date) and (not rest or bool(LOOSE_DATE.fullmatch(rest)))


def _unwrapped(blocks: list[Block]) -> list[Block]:
    """Without the list or the table in which the thread is laid out."""
    match blocks:
        case [ItemList([item])]:
            return _unwrapped(item.blocks)
        case [Table(rows)]:
            return [Paragraph(cell.spans) for row in rows for cell in row if not cell.repeated]
    return blocks


class Thread:
    """The posts that choosing found, unless a field of dates marks more."""

    def __init__(self, lines: Lines) -> None:
        self._lines, self._runs = lines, lines.runs
        short = (at for at, run in enumerate(lines.runs) if 1 < len(run.text) < _MAX_LINE_CHARS)
        self.dates = {at: date for at in short if (date := self._date_in(at))}

    def messages(self) -> Sequence[Message]:
        lines, best, sizes = self._lines, self._lines.choice.posts, self._lines.sizes.copy()
        for at in filter(self._is_stamp, self.dates):
            sizes[at] = 0
        # The reviews below a product are no thread.
        for field in () if lines.choice.offer.is_product else lines.fields(self.dates):
            for spans in zip(*lines.extents(field), strict=True) if len(field) > len(best) else ():
                dated = (Message(span, at, at) for at, span in zip(field, spans, strict=True))
                found = [message for message in dated if any(sizes[at] for at in message.span)]
                if len(found) > max(1, 1.2 * len(best)) and self._is_thread(found, sizes):
                    best = [*self._opening(found[0].span.start, sizes), *found]
        return [] if best and self._is_index([message.span for message in best]) else best

    def _opening(self, end: int, sizes: list[int]) -> Iterator[Message]:
        """The first post is often built differently."""
        span = range(next(iter(self._lines.scan.headline_indices), 0), end)
        if sum(sizes[at] for at in span) > _MAX_LINE_CHARS:
            bylines = [*filter(self._is_marked, span), *filter(self._is_stamp, span)]
            byline = next(iter(bylines), max(span, key=sizes.__getitem__))
            yield Message(span, byline, byline if self._is_stamp(byline) else None)

    def _is_thread(self, messages: list[Message], sizes: list[int]) -> bool:
        """Posts have authors and dates, and no headlines. An article's bylines are around one text."""
        each = [sum(sizes[at] for at in message.span) for message in messages]
        if sum(each) < 0.3 * sum(sizes) or (len(each) == 2 and max(each) > 0.9 * sum(sizes)):
            return False
        firsts = (next(at for at in message.span if sizes[at]) for message in messages)
        lines = (self._runs[at] for at in firsts if not self._is_marked(at))
        titles = {r.text for r in lines if r.tag in HEADINGS or r.linked > 0.8 * len(r.text)}
        titles = {title for title in titles if not _NUMBERED.match(title)}
        firm = sum(map(self._is_firmly_signed, messages))
        return len(titles) < 0.6 * len(messages) < firm

    def _is_firmly_signed(self, message: Message) -> bool:
        """Any line may pass for a name, unless it is marked as one or has a day and an hour by it."""
        at, date = self.author(message)[0], self.dates[message.author]
        if at is None or date.isalpha():
            return False
        # In a manual, the words before an hour are the label of a release or of an example.
        is_label = self._lines.is_manual and at == message.author
        is_label = is_label and not self._runs[at].text.startswith(date)
        return self._is_marked(at) or (":" in date[6:] and not is_label)

    def _is_index(self, spans: list[range]) -> bool:
        """A list of threads or articles has bylines too, but its entries have titles that lead away."""
        lines, whole = self._lines, range(spans[0].start, spans[-1].stop)
        starts = [span.start for span in spans]
        for field in lines.fields(filter(self._may_be_title, whole)):
            titles = {self._runs[at].text.removeprefix("Re: ") for at in field}
            spread = min(len(titles), len({bisect_left(starts, at + 1) for at in field}))
            first = field[0]
            is_named = self._runs[first].tag in HEADINGS or says(lines.names(first), Role.TITLE)
            is_much = 4 * sum(map(len, titles)) > sum(lines.sizes[at] for at in whole)
            if spread >= max(2 if is_named else 3, 0.4 * len(spans)) and (is_named or is_much):
                return True
        return False

    def _may_be_title(self, at: int) -> bool:
        run, names = self._runs[at], self._lines.names(at)
        is_heading = run.tag in HEADINGS and not says(names, Role.AUTHOR)
        is_long = is_heading or run.linked > _MIN_TITLE_CHARS
        if not (is_long and leads_away(run)) or run.text.endswith(":") or self._is_stamp(at):
            return False
        is_byline = "#" in run.target or _PROFILE.search(run.target) or "user" in names
        return not is_byline and self._lines.scan.head.is_own_site(run.target)

    def author(self, message: Message) -> tuple[int | None, str | None, str | None]:
        """The line, the name and its link."""
        for at in self._bylines(message):
            if name := self._name_in(at):
                return at, *name
        return None, None, None

    def _bylines(self, message: Message) -> Iterator[int]:
        """The lines that may name the author, the likeliest first."""
        span, own = message.span, message.author
        near = (at for at in span if min(abs(at - own), at - span.start) < _BYLINE_RUNS)
        marked = sorted(filter(self._is_marked, near), key=lambda at: at != own)
        # An answer may be signed below its text, and be followed by comments with their own bylines.
        if self._is_comment(own):
            yield from (at for at in marked if at < own and not self._is_comment(at))
        # A later line with a date of its own signs another text.
        later = [at for at in marked if at > own and at in self.dates]
        yield from (at for at in marked if at not in later)
        yield own
        if own == message.date:
            beside = (at for at in span if abs(at - own) == 1 or at < min(own, span.start + 2))
            yield from sorted(beside, key=lambda at: not self._runs[at].linked)
        yield from later

    def _is_comment(self, at: int) -> bool:
        return "comment" in self._lines.names(at).lower()

    def _is_marked(self, at: int) -> bool:
        """Whether its link or its class calls the line an author's."""
        is_linked = _PROFILE.search(self._runs[at].target) is not None
        return is_linked or says(self._lines.names(at), Role.AUTHOR)

    def _name_in(self, at: int) -> tuple[str, str | None] | None:
        """The name that the line would give, without the words around it, and the link on it."""
        run, above = self._runs[at], self._runs[max(at - 2, 0) : at]
        is_editor = any(line.text.startswith("edited") for line in (*above, run))
        is_editor = is_editor or "edited by" in run.text.lower()
        is_initials = len(run.text) <= 2 and "avatar" in self._lines.names(at)
        if is_editor or is_initials or run.tag == "h1" or not 1 < len(run.text) < _MAX_LINE_CHARS:
            return None
        parts = [s for s in self._lines.spans([at]) if not s.marks & IMAGE and s.text.strip()]
        linked = [
            s for s in parts if s.link and _NAME.match(s.text) and not LOOSE_DATE.match(s.text)
        ]
        named = sorted(linked, key=lambda s: not _PROFILE.search(s.link or ""))[:1]
        named = named or [s for s in parts[:1] if s.marks] or parts
        text, _, rest = span_text(named).partition("\n")[0].partition(self.dates.get(at, "\n"))
        if not text and (signature := _SIGNATURE.match(rest)):
            text = signature[1]
        name = tidy(text if linked else _AFTER_NAME.sub("", _BY.sub("", text))).strip(" ,|·•:-")
        is_name = _NAME.match(name) and len(name) <= _MAX_NAME_CHARS
        is_number = at in self.dates and not linked and name[:1].isdigit()
        return (name, named[0].link) if is_name and not is_number else None

    def date_line(self, message: Message, signed: int | None) -> int | None:
        """The byline's own, or else a line that is little but a date, or one outside the text."""
        span, own = message.span, message.author
        known = [at for at in (message.date, own) if at in self.dates]
        stamps = [*filter(self._is_stamp, span)]
        # If a comment's byline marked the post, its date is the comment's too.
        if signed is not None and signed < own - 1 and self._is_comment(own):
            known = sorted({*stamps, *known}, key=lambda at: abs(at - signed))
        dropped = [at for at in span if at in self.dates and not self._lines.kept[at]]
        return next(iter(known or stamps or dropped), None)

    def _fullest(self, line: int, span: range) -> int:
        """An age, such as "1 month ago", may have its day beside it, outside the text."""
        beside = (at for at in (line - 1, line + 1) if at in span and not self._lines.kept[at])
        twins = (line, *filter(self._is_stamp, beside))
        return next((at for at in twins if _YEAR.search(self.dates[at])), line)

    def _is_stamp(self, at: int) -> bool:
        """Whether the line is little but a date."""
        return at in self.dates and 2 * len(self.dates[at]) >= len(self._runs[at].text)

    def _date_in(self, at: int) -> str | None:
        if (run := self._runs[at]).kind == Kind.CODE:
            return None
        if not (found := LOOSE_DATE.search(run.text)):
            return run.text if run.hints == "time" else None
        others = len(run.text) - len(found[0])
        is_sentence = run.text.endswith((".", "?", "!")) and others > _MAX_NAME_CHARS
        label = (self._runs[at - 1].text if run.tag == "dd" else "") + run.text[: found.start()]
        return None if is_sentence or OTHER_DAY.search(label.lower()) else found[0]

    def date_of(self, at: int, span: range) -> tuple[str, str]:
        """As it is shown, and as a `time` element near the post's first link states it."""
        lines, text = self._lines, self._runs[at].text
        date = self.dates[self._fullest(at, span)]
        pieces = lines.layout.styles[lines.runs[span.start].start : lines.runs[at].end]
        link = next((link for _, link, _ in reversed(pieces) if link is not None), None)
        if link is None:
            return date, date
        # The line's own element may be too far below that link to share a box with it.
        below = link.following if "time" in lines.runs[at].hints.split() else ()
        for near in (*(box.iter_elements() for box in ancestors(link, 4)), below):
            for time in (node for node in islice(near, _MAX_ELEMENTS) if type(node) is Element):
                if time.tag == "time" and (shown := tidy(time.text)) and shown in text:
                    return date, time.attr("datetime") or shown
        return date, date
