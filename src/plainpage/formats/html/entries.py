"""The posts of a thread and the items of a listing, which lines of like markup set apart."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from plainpage.formats.html.choose import Choice
from plainpage.formats.html.choose.draft import Post as Message
from plainpage.formats.html.choose.threads import OTHER_DAY
from plainpage.formats.html.compose import Composer
from plainpage.formats.html.layout import Run
from plainpage.formats.html.notation import LOOSE_DATE, parse_date
from plainpage.formats.html.offer.money import currency_of, declared_in, mentions_money
from plainpage.formats.html.offer.shown import Surroundings, present
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.scan import Scan
from plainpage.formats.html.spans import SpanMaker
from plainpage.formats.html.tree import HEADINGS, ancestors
from plainpage.model.data import Item, Post
from plainpage.model.lazy import pattern
from plainpage.model.options import Options
from plainpage.model.tree import IMAGE, Block, ItemList, Paragraph, Span, Table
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
_MAX_TITLE_CHARS, _TITLE_CHARS, _MAX_TEASER_CHARS, _MAX_PRICE_CHARS = 300, 60, 600, 20
_MIN_ITEMS, _MAX_CARD_RUNS, _MAX_FIELDS, _MAX_ELEMENTS = 3, 40, 30, 300
# Choosing treats a page as a manual on a slight belief. Denying it items takes a firm one.
_SURELY_MANUAL = 0.75


class Lines:
    """A page's runs, by their indices."""

    def __init__(self, scan: Scan, choice: Choice, options: Options) -> None:
        self.scan, self.choice, self.layout, self.runs = scan, choice, scan.layout, scan.layout.runs
        kept = [True] * len(self.runs) if options.select else choice.kept.tolist()
        for at in scan.headline_indices:
            kept[at] &= bool(options.select)
        self.keep(kept)
        # An entry has its link and its picture, whatever the Markdown is to show.
        self.maker = SpanMaker(scan.layout, scan.head.base, Options())

    def keep(self, kept: list[bool]) -> None:
        self.kept = kept
        self.sizes = [len(run.text) * is_kept for run, is_kept in zip(self.runs, kept, strict=True)]

    def spans(self, indices: Iterable[int]) -> list[Span]:
        return [span for at in indices for span in self.maker.spans(self.runs[at])]

    def names(self, at: int) -> str:
        return self.layout.names(self.runs[at])

    def fields(self, indices: Iterable[int]) -> list[list[int]]:
        """These lines by their markup, the commonest first."""
        fields, layout = defaultdict(list), self.layout
        for at in indices:
            run = self.runs[at]
            box = layout.box_tags[run.box], layout.box_hints[run.box].partition(" ")[0]
            inline = [name for name in run.hints.split() if name != "tbody"]
            fields[run.tag, re.sub(r"\d", "", " ".join([*box, *inline[:2]]))].append(at)
        return sorted(fields.values(), key=len, reverse=True)[:_MAX_FIELDS]

    def extents(self, field: Sequence[int]) -> Iterator[tuple[range, range]]:
        """For each line, the widest box that has no other, and that box with all up to the next."""
        layout, bounds, boxes, limits = self.layout, [-1, *field, len(self.runs)], [], []
        for before, at, after in zip(bounds, bounds[1:], bounds[2:], strict=False):
            box = span = range(at, at + 1)
            for span in map(layout.span, layout.boxes_around(self.runs[at])):
                if span.start <= before or span.stop > after:
                    break
                box = span
            boxes.append(box)
            limits.append(span.stop)
        starts = [*(box.start for box in boxes[1:]), len(self.runs)]
        for box, limit, following in zip(boxes, limits, starts, strict=True):
            yield box, range(box.start, max(box.stop, min(limit, following)))


def read_posts(lines: Lines) -> Iterator[Post]:
    thread, runs, head = _Thread(lines), lines.runs, lines.scan.head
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


class _Thread:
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
        # Any line may pass for a name, unless it is marked as one or has a day and an hour by it.
        bylines = [(self.author(message)[0], self.dates[message.author]) for message in messages]
        signed = [(at, date) for at, date in bylines if at is not None and not date.isalpha()]
        firm = sum(self._is_marked(at) or ":" in date[6:] for at, date in signed)
        return len(titles) < 0.6 * len(messages) < firm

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
        if not (is_long and _is_linked(run)) or run.text.endswith(":") or self._is_stamp(at):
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
        run = self._runs[at]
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
        for box in ancestors(link, 4) if link is not None else ():
            for time in islice(box.iter_elements(), _MAX_ELEMENTS):
                if time.tag == "time" and (shown := tidy(time.text)) and shown in text:
                    return date, time.attr("datetime") or shown
        return date, date


def read_items(lines: Lines, source: str) -> Iterator[Item]:
    around, declared = Surroundings(lines.scan), declared_in(source)
    cards = _cards(lines) or _untitled_cards(lines) or _dropped_cards(lines)
    for title, card in sorted(cards.items()):
        own, spans = lines.spans([title]), lines.spans(card)
        short = (at for at in card if len(lines.runs[at].text) < _MAX_TITLE_CHARS)
        prices = [p for at in short for p in around.prices_in(at) if p.sign and p.is_likely]
        prices = [price for price in prices if not price.is_former]
        price = present([price for price in prices if price.is_named] or prices)
        link = max(own, key=_linked_chars, default=Span("")).link
        words = tidy(span_text([span for span in own if span.link == link]) or span_text(own))
        texts = (tidy(span_text(lines.spans([at]))) for at in card if lines.kept[at])
        # A card's picture leads to the item, whereas its other links may lead to authors or tags.
        others = sorted(spans, key=lambda span: not span.marks & IMAGE)
        yield Item(
            title=words,
            url=link or next((span.link for span in others if span.link), None),
            price=price.value if price else None,
            currency=currency_of(price.sign, declared) if price else None,
            image=next((span.source for span in others if span.source), None),
            text="\n".join(dict.fromkeys(text for text in texts if text and text != words)),
        )


def _linked_chars(span: Span) -> int:
    return len(span.text) if span.link and not span.marks & IMAGE else 0


def _cards(lines: Lines) -> dict[int, range]:
    """Each item's runs, by its title."""
    runs, thread = lines.runs, _Thread(lines)
    posted = {at for message in thread.messages() for at in message.span}
    possible = (at for at, size in enumerate(lines.sizes) if 1 < size < _MAX_TITLE_CHARS)
    titles = (at for at in possible if _is_linked(runs[at]) or _is_named(lines, at))
    ranked = []
    for field in lines.fields(at for at in titles if at not in posted):
        cards = _series(lines, field)
        texts = {runs[at].text for at in cards}
        if len(texts) >= max(_MIN_ITEMS, len(cards) / 3):
            worth = sum(min(sum(map(str.isalpha, text)), _TITLE_CHARS) for text in texts)
            is_heading = runs[field[0]].tag in HEADINGS
            ranked.append((worth * (1 + 2 * _is_named(lines, field[0]) + 3 * is_heading), cards))
    chosen: dict[int, range] = {}
    taken: set[int] = set()
    needs_price = False
    for _, cards in sorted(ranked, key=lambda pair: -pair[0]):
        free = {at: card for at, card in cards.items() if taken.isdisjoint(card)}
        priced = sum(any(_has_price(runs[at]) for at in card) for card in free.values())
        # Beside the main series, bare links are its filters, and cards with no price are adverts.
        is_rich = sum(map(len, free.values())) > 2 * len(free) and (priced or not needs_price)
        if (is_rich or not chosen) and len(free) >= max(_MIN_ITEMS, len(cards) / 2):
            needs_price = needs_price if chosen else 2 * priced > len(free)
            chosen |= free
            taken.update(at for card in free.values() for at in card)
    # An article's few links to others are no listing, and nor are a manual's many.
    pictures = sum(any("img" in runs[at].hints for at in card) for card in chosen.values())
    is_main = sum(lines.sizes[at] for at in taken) > 0.3 * sum(lines.sizes)
    is_dated = 2 * len(taken & thread.dates.keys()) > len(chosen)
    is_manual = lines.choice.manual > _SURELY_MANUAL and not is_dated
    is_listing = (is_main or pictures > _MIN_ITEMS) and not is_manual
    return chosen if is_listing or needs_price else {}


def _untitled_cards(lines: Lines) -> dict[int, range]:
    """Where no line is marked as a title, as in a price list, the prices divide the content."""
    runs, sizes = lines.runs, lines.sizes
    if lines.choice.offer.is_product or lines.choice.posts:
        return {}
    short = (at for at, size in enumerate(sizes) if 0 < size < _MAX_PRICE_CHARS)
    priced = {at for at in short if _has_price(runs[at])}
    for field in lines.fields(sorted(priced)):
        cards = {}
        for box, _ in lines.extents(field):
            title = next((at for at in box if sizes[at] and at not in priced), box.start)
            is_title = title not in priced and 2 < sizes[title] < _TITLE_CHARS
            if is_title and runs[title].tag not in ("td", "th") and len(box) <= _MAX_CARD_RUNS:
                cards[title] = box
        is_main = sum(sizes[at] for card in cards.values() for at in card) > 0.3 * sum(sizes)
        if is_main and len({runs[at].text for at in cards}) >= _MIN_ITEMS:
            return cards
    return {}


def _dropped_cards(lines: Lines) -> dict[int, range]:
    """Choosing may keep only a category's introduction. Its priced cards come soon after that."""
    scan, runs, content = lines.scan, lines.runs, lines.sizes
    # The teasers below a news story may speak of money too.
    if not scan.headline or lines.choice.offer.is_product or scan.graph.has_type("newsarticle"):
        return {}
    headline = scan.headline_indices[-1]
    lines.keep([at > headline for at in range(len(runs))])
    cards = _cards(lines)
    cards = {at: card for at, card in cards.items() if any(_has_price(runs[i]) for i in card)}
    is_early = sum(content[: min(cards, default=0)]) < 2 * _MAX_TEASER_CHARS
    return cards if len(cards) > _MIN_ITEMS and is_early else {}


def _series(lines: Lines, field: list[int]) -> dict[int, range]:
    runs, cards = lines.runs, {}
    # The lines of a card that is one link all lead to the same place.
    repeats = {b for a, b in pairwise(field) if runs[a].target and runs[a].target == runs[b].target}
    titles = [at for at in field if at not in repeats]
    for at, (box, onward) in zip(titles, lines.extents(titles), strict=True):
        card = onward if len(box) == 1 and runs[at].tag in (*HEADINGS, "dt") else box
        card = card if len(card) <= _MAX_CARD_RUNS else range(at, at + 1)
        # A heading over prose is a section's. A card has a price, or a link outside any sentence.
        is_brief = sum(lines.sizes[i] for i in card) < _MAX_TEASER_CHARS
        has_marks = is_brief and any(_is_linked(runs[i]) or _has_price(runs[i]) for i in card)
        if has_marks or _is_linked(runs[at]):
            cards[at] = card
    return cards


def _is_named(lines: Lines, at: int) -> bool:
    names = lines.names(at)
    return lines.runs[at].tag in HEADINGS or says(names, Role.TITLE) or "name" in names.lower()


def _is_linked(run: Run) -> bool:
    is_away = run.target.strip()[:1] not in "#" and not run.target.startswith("javascript")
    return is_away and 3 * run.linked >= len(run.text)


def _has_price(run: Run) -> bool:
    return len(run.text) < _TITLE_CHARS and mentions_money(run.text)
