"""Discussions: each post keeps its text, its author, its date and what it quotes."""

from collections import defaultdict
from collections.abc import Container, Iterator

import numpy as np

from plainpage.formats.html.choose.arrays import indices, range_sums
from plainpage.formats.html.choose.draft import LINE_CHARS, Draft, Post
from plainpage.formats.html.layout import Run
from plainpage.formats.html.roles import Role, says
from plainpage.model.lazy import pattern

_PROFILE = pattern(
    r"/(?:(?:u|users?|memb(?:er|re)s?|profiles?|people|author)(?:/[^/]|[?\d]|\.php)|[@~][^/]+/?$)"
    r"|(?:[=_]|view)profile|[-&?]uid[-=]"
)
_ACCOUNT = pattern(r"sign[-_]?(?:in|up)|log[-_]?in|register")
_LETTERS = pattern(r"[^\W\d]{2}")
_NAME = pattern(r"(?!\w+: \d).*[^\W\d]{2}")
_DIGIT, _CLOCK = pattern(r"\d"), pattern(r"\d:\d\d")
_DAY = pattern(
    r"\d[-/.]\d\d?[-/.]\d|\b(?:19|20)\d\d\b|\d ?[年月]|\d \w+ (?:ago|her)|\d[a-z]{1,2} ago|(?:vor|hace|il y a) \d"
    r"|\d ?\w{1,2}前|\d \w+ назад|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d"
)
# The label of a date that is not the post's: "Last seen" is one, and "last Monday" is none.
OTHER_DAY = pattern(
    r"join|regist|since|edit|seit\b|dabei|inscri|bearbeit|zuletzt|注册|регистр"
    r"|\blast\b(?! (?:night|week|year|mon|tue|wed|thu|fri|sat|sun))"
)
_MAX_BYLINE_CHARS, _MAX_FIELDS = 150, 12
_LINKED = 1
_ELLIPSES = ("...", "…")
_REACH, _ABOVE_HEADLINE = 20, 4
_BUTTON_CHARS, _LABEL_CHARS, _SURE = 25, 50, 0.93
_MAY_BE_THREAD, _IS_THREAD = 0.1, 0.4


def keep_posts(draft: Draft) -> None:
    """Where like bylines divide the content into posts, each keeps its text, author and date."""
    if draft.thread < _MAY_BE_THREAD and (draft.is_manual or not draft.is_small):
        return
    runs, lines, is_thread = draft.runs, _short_lines(draft), draft.thread > _IS_THREAD
    authors = _author_lines(draft, lines)
    for field in _fields(draft, authors) if is_thread else ():
        if authors[field[0]] == _LINKED and len(field) > 1:
            _keep_bodies(draft, _posts(draft, field), authors)
    if (signed := _signed_posts(draft, authors)) and is_thread:
        _drop_furniture(draft, list(signed.values()))
    if not (signed := signed or _signed_posts(draft, dict.fromkeys(_openers(draft, lines), 0))):
        return
    author_of = {at: by for by, span in signed.items() for at in range(span.start, span.stop)}
    quotations = draft.within(Role.QUOTATION)
    for at in author_of.keys() & indices(quotations & (draft.linked < draft.sizes)).tolist():
        # "Click to expand..." is no part of the quotation.
        draft.kept[at] |= draft.sizes[at] > _BUTTON_CHARS or not runs[at].text.endswith(_ELLIPSES)
    dates = _dates(draft, [at for at in lines if not quotations[at]], author_of)
    # A reply that is nested deeper stands within its parent's post, under a like line.
    kinds = draft.groups.box_kinds
    looks = {at: (kinds[runs[at].box], runs[at].hints) for at in (*signed, *authors)}
    bylines = {looks[at] for at in signed}
    nested = [at for at in authors if at in author_of and looks[at] in bylines]
    draft.kept[[*signed, *dates.values(), *nested]] = True
    draft.posts = [Post(range(s.start, s.stop), at, dates.get(at)) for at, s in signed.items()]


def _short_lines(draft: Draft) -> list[int]:
    """Near the content. Further off, a name is that of the reader's own account."""
    if not (near := indices(draft.kept | (draft.scores > 0.1)).tolist()):
        return []
    short = indices((draft.sizes > 1) & (draft.sizes < _MAX_BYLINE_CHARS)).tolist()
    return [at for at in short if near[0] - _REACH <= at < near[-1] + _REACH]


def _fields(draft: Draft, ranked: dict[int, int]) -> list[list[int]]:
    """Lines of like rank and markup: the best rank first, and then the commonest."""
    fields, markups = defaultdict(list), draft.markups.tolist()
    for index, rank in ranked.items():
        fields[rank, markups[index]].append(index)
    order = sorted(fields, key=lambda key: (-key[0], -len(fields[key])))
    return [fields[key] for key in order[:_MAX_FIELDS]]


def _author_lines(draft: Draft, lines: list[int]) -> dict[int, int]:
    """Those that lead to a profile, or else are named as authors, each with its rank."""
    ranked: dict[int, int] = {}
    for index in lines:
        run = draft.runs[index]
        path = f"/{run.target[:300]}".lower()
        if run.linked and _PROFILE.search(path) and not _ACCOUNT.search(path):
            # A like line right below a name, such as "in reply to Ann", is of the same byline.
            is_like = draft.markups[index] == draft.markups[index - 1]
            if not (is_like and ranked.get(index - 1) == _LINKED and run.linked < len(run.text)):
                ranked[index] = _LINKED
        elif says(draft.layout.names(run), Role.AUTHOR) and _NAME.match(run.text):
            ranked[index] = 0
    return ranked


def _openers(draft: Draft, lines: list[int]) -> Iterator[int]:
    """The first words of each record. Unless the page is surely a thread, they must be dated."""
    groups, short = draft.groups, set(lines)
    for record in indices(groups.is_record).tolist():
        runs = range(groups.starts[record], groups.ends[record])
        first = next((at for at in runs if _LETTERS.search(draft.runs[at].text)), -1)
        is_beside_text = draft.thread > _IS_THREAD and draft.scores[first] < _SURE
        if first in short and (is_beside_text or _date_rank(draft.runs[first])):
            yield first


def _author_fields(draft: Draft, authors: dict[int, int]) -> list[list[int]]:
    # A label that never varies, such as a badge, names nobody.
    fields = [
        field
        for field in _fields(draft, authors)
        if authors[field[0]] == _LINKED
        or len({draft.runs[at].text for at in field}) > (len(field) > 1)
    ]
    # A question and its only answer may each have a byline of its own kind.
    lone = sorted(field[0] for field in fields if len(field) == 1 and authors[field[0]] == _LINKED)
    return [*fields, lone] if len(lone) > 1 and draft.thread > _IS_THREAD else fields


def _signed_posts(draft: Draft, authors: dict[int, int]) -> dict[int, slice]:
    """Each post's runs, by its author's line. Later fields sign what the first one left unsigned."""
    fields = _author_fields(draft, authors)
    is_text = draft.sizes > 0
    is_text[[*draft.headline, *authors]] = False
    # A line with the markup of the posts' text is text too, and only mentions someone.
    is_text[[*authors]] = np.isin(draft.markups[[*authors]], draft.markups[is_text & draft.kept])
    signed: dict[int, slice] = {}
    is_signed = np.zeros_like(is_text)
    for field in fields:
        posts, is_others = _posts(draft, field), is_text.copy()
        is_others[field] = False
        if not signed:
            kept_sizes = draft.sizes * (draft.kept & is_others)
            sizes = range_sums(kept_sizes, *np.array([(s.start, s.stop) for s in posts]).T)
            # In a thread, one post may be far longer than all the others.
            is_sure = draft.thread > _IS_THREAD and authors[field[0]] == _LINKED
            whole = kept_sizes[posts[0].start if is_sure else 0 :].sum()
            # An article with a byline above and below it is one post, not two.
            if sizes.sum() < 0.3 * whole or sizes.max() >= (1 if is_sure else 0.95) * sizes.sum():
                continue
            _keep_alike(draft, posts)
        is_wanted = draft.kept & is_others
        for author, post in zip(field, posts, strict=True):
            if is_wanted[post].any() and not is_signed[post].any():
                signed[author], is_signed[post] = post, True
    # The opening post is often built differently, with its byline outside it.
    first = int(is_signed.argmax())
    opening = indices((draft.kept & is_text)[:first])
    top = draft.headline[0] - _ABOVE_HEADLINE if draft.headline else first - _REACH
    above = [at for field in fields for at in field if top <= at < first]
    above = [at for at in above if not _ACCOUNT.search(draft.runs[at].target)]
    if len(opening) and signed and not above:
        short = (at for at in range(max(top, 0), opening[0]) if draft.sizes[at] < _MAX_BYLINE_CHARS)
        above = [at for at in short if _date_rank(draft.runs[at])]
    if len(opening) and above:
        author = min(above, key=lambda at: abs(at - opening[0]))
        signed[author] = slice(min(author, int(opening[0])), first)
    return dict(sorted(signed.items()))


def _posts(draft: Draft, authors: list[int]) -> list[slice]:
    """For each author, the largest box that names no earlier one, up to the next post."""
    count = len(draft.runs)
    firsts = [0, *(at + 1 for at in authors)]
    boxes = [draft.widest_box(at, first, count) for at, first in zip(authors, firsts, strict=False)]
    # The first author's could be the whole page.
    boxes[0] = own = draft.widest_box(authors[0], 0, [*authors, count][1])
    if len(boxes) > 1 and not (draft.kept & ~draft.is_link)[authors[0] + 1 : own.stop].any():
        boxes[0] = slice(own.start, boxes[1].start)
    limits = [*(box.start for box in boxes[1:]), count]
    return [slice(b.start, min(b.stop, limit)) for b, limit in zip(boxes, limits, strict=True)]


def _parts(draft: Draft, posts: list[slice]) -> list[tuple[list[int], int]]:
    """The runs of the posts by their markup, and how many posts have that markup."""
    parts, holders, markups = defaultdict(list), defaultdict(set), draft.markups.tolist()
    for post in posts:
        for index in range(post.start, post.stop):
            parts[markups[index]].append(index)
            holders[markups[index]].add(post.start)
    return [(runs, len(holders[markup])) for markup, runs in parts.items()]


def _keep_bodies(draft: Draft, posts: list[slice], authors: Container[int]) -> None:
    """In a thread, what most posts write beside a link to a profile stays, whatever its score."""
    prose = draft.sizes - draft.linked
    body, count = max(_parts(draft, posts), key=lambda part: prose[part[0]].sum())
    is_text = prose[body].max() > _LABEL_CHARS and 2 * prose[body].sum() > draft.sizes[body].sum()
    # Below the thread's last text stand the teasers of other threads.
    is_amid = (draft.kept & (draft.scores > _SURE))[body[0] :].any()
    draft.kept[body] |= 2 * count > len(posts) and is_text and is_amid and body[0] not in authors


def _keep_alike(draft: Draft, posts: list[slice]) -> None:
    """What is kept of most posts is kept of all, however deep their replies nest."""
    for alike, _ in _parts(draft, posts):
        sizes = draft.sizes[alike]
        if sizes.max() > _LABEL_CHARS and sizes @ draft.kept[alike] > 0.6 * sizes.sum():
            draft.kept[alike] = True


def _drop_furniture(draft: Draft, posts: list[slice]) -> None:
    """Short lines that most posts have, such as ranks, counters and buttons."""
    kept_sizes, bounds = draft.sizes * draft.kept, np.array([(s.start, s.stop) for s in posts]).T
    for alike, count in sorted(_parts(draft, posts), key=lambda p: kept_sizes[p[0]].sum())[:-1]:
        is_furniture = count > max(1, len(posts) / 2) and draft.sizes[alike].max() < LINE_CHARS
        is_cell = draft.runs[alike[0]].tag in ("td", "th")
        if is_furniture and not is_cell and draft.scores[alike].mean() < _SURE:
            # Short replies are no furniture: they are all that many of their posts say.
            rest = draft.sizes * draft.kept
            said = range_sums(rest, *bounds) > 0
            rest[alike] = 0
            silenced = said & (range_sums(rest, *bounds) == 0)
            draft.kept[alike] &= 2 * silenced.sum() >= count


def _date_rank(run: Run) -> int:
    """Zero for a line without a date, and else the higher the surer."""
    if not ("time" in run.hints or _DIGIT.search(run.text)):
        return 0
    text = OTHER_DAY.split(run.text.lower(), 1)[0]
    is_marked = "time" in run.hints and text and "time" in run.hints.replace("-", " ").split()
    return 2 * bool(is_marked or _CLOCK.search(text)) + bool(_DAY.search(text))


def _dates(draft: Draft, lines: list[int], author_of: dict[int, int]) -> dict[int, int]:
    """The line with each post's date, by its author's line."""
    runs, count = draft.runs, len(set(author_of.values()))
    labels = {at: runs[at - 1].text.lower() for at in lines if runs[at].tag == "dd"}
    ranked = {at: rank for at in lines if (rank := _date_rank(runs[at]))}
    ranked = {at: rank for at, rank in ranked.items() if not OTHER_DAY.search(labels.get(at, ""))}
    # The day on which an author joined has no hour, and comes again with each of their posts.
    fields = _fields(draft, ranked)
    fields.sort(key=lambda field: (ranked[field[0]] < 2, -len({runs[at].text for at in field})))
    dates: dict[int, int] = {}
    for field in fields:
        if dates or 2 * len(field) >= count:
            dates = {author_of[at]: at for at in reversed(field) if at in author_of} | dates
    return dates
