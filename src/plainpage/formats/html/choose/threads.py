"""Discussions: each post keeps its text, its author, its date and what it quotes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from plainpage.formats.html.choose.arrays import Flags, indices, range_sums
from plainpage.formats.html.choose.draft import CERTAIN, LINE_CHARS, Draft, Post
from plainpage.formats.html.layout import Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says

_PROFILE = pattern(
    r"/(?:(?:u|users?|memb(?:er|re)s?|profiles?|people|memberlist|author)(?:[/?\d]|\.php)|[@~][^/]+/?$)"
    r"|[=_]profile|[-&?]uid[-=]"
)
_ACCOUNT = pattern(r"sign[-_]?(?:in|up)|log[-_]?in|register")
_LETTERS = pattern(r"[^\W\d]{2}")
_CLOCK = pattern(r"\d:\d\d")
_DAY = pattern(
    r"\d[-/.]\d\d?[-/.]\d|\b(?:19|20)\d\d\b|\d ?[年月]|\d \w+ ago|\d[a-z]{1,2} ago|(?:vor|hace|il y a) \d"
    r"|\d ?\w{1,2}前|\d \w+ назад|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d"
)
_OTHER_DAY = pattern(r"join|regist|since|edit|seit|dabei|inscri|bearbeit|注册|регистр")
_MAX_BYLINE_CHARS = 1.5 * LINE_CHARS
_MAX_FIELDS = 12
_REACH = 20
# The network has seen few pages as small as this, so it is not asked whether they are threads.
_FEW_RUNS = 60
_MAY_BE_THREAD = 0.1


def keep_posts(draft: Draft) -> None:
    """Where like bylines divide the content into posts, each keeps its text, author and date."""
    if draft.thread < _MAY_BE_THREAD and (draft.is_manual or len(draft.runs) > _FEW_RUNS):
        return
    lines = _short_lines(draft)
    fields = _author_fields(draft, lines)
    is_text = draft.sizes > 0
    is_text[draft.headline + [at for field in fields for at in field]] = False
    signed = _signed_posts(draft, fields, is_text)
    if not signed:
        return
    is_posted = np.zeros_like(is_text)
    for span in signed.values():
        is_posted[span] = True
    quotations = draft.covered(draft.scan.roles.boxes(Role.QUOTATION))
    is_quoted = quotations & is_posted & (draft.linked < draft.sizes)
    draft.kept |= is_quoted
    dates = _dates(draft, [at for at in lines if not quotations[at]], signed)
    draft.kept[[*signed, *dates.values()]] = True
    draft.posts = [Post(range(s.start, s.stop), at, dates.get(at)) for at, s in signed.items()]


def _short_lines(draft: Draft) -> list[int]:
    """Near the content. Further off, a name is that of the reader's own account."""
    near = indices(draft.kept | (draft.scores > 0.1))
    if not len(near):
        return []
    first = max(near[0] - _REACH, 0)
    sizes = draft.sizes[first : near[-1] + _REACH]
    return (indices((sizes > 1) & (sizes < _MAX_BYLINE_CHARS)) + first).tolist()


def _fields(draft: Draft, ranked: dict[int, int]) -> list[list[int]]:
    """Lines of like rank and markup: the best rank first, and then the commonest."""
    fields = defaultdict(list)
    for index, rank in ranked.items():
        fields[rank, draft.markup(index)].append(index)
    order = sorted(fields, key=lambda key: (-key[0], -len(fields[key])))
    return [fields[key] for key in order[:_MAX_FIELDS]]


def _author_fields(draft: Draft, lines: list[int]) -> list[list[int]]:
    """Lines that lead to a profile, that are named as authors, or that open a record with a link."""
    runs, hints = draft.runs, draft.layout.box_hints
    ranked = dict.fromkeys(_openers(draft, lines), 1)
    named = {names for at in lines for names in (runs[at].hints, hints[runs[at].box])}
    named = {names for names in named if says(names, Role.AUTHOR)}
    for index in lines:
        run = runs[index]
        if run.linked and _is_profile(run.target):
            ranked[index] = 3
        elif (run.hints in named or hints[run.box] in named) and _LETTERS.search(run.text):
            ranked[index] = 2
    # A label that never varies, such as a badge, names nobody.
    return [
        field
        for field in _fields(draft, dict(sorted(ranked.items())))
        if ranked[field[0]] == 3 or len(field) == 1 or len({runs[at].text for at in field}) > 1
    ]


def _openers(draft: Draft, lines: list[int]) -> Iterator[int]:
    records, seen = draft.groups.run_records.tolist(), {0}
    for index in lines:
        run = draft.runs[index]
        if run.linked and records[index] not in seen and "#" not in run.target:
            seen.add(records[index])
            if _LETTERS.search(run.text) and (draft.thread > 0.5 or _is_dated(run)):
                yield index


def _is_profile(target: str) -> bool:
    path = f"/{target[:300]}".lower()
    return bool(_PROFILE.search(path) and not _ACCOUNT.search(path))


def _signed_posts(draft: Draft, fields: list[list[int]], is_text: Flags) -> dict[int, slice]:
    """Each post's runs, by its author's line. Later fields sign what the first one left unsigned."""
    signed: dict[int, slice] = {}
    is_signed = np.zeros_like(is_text)
    for field in fields:
        posts = _posts(draft, field)
        if not signed:
            kept_sizes = draft.sizes * (draft.kept & is_text)
            sizes = range_sums(kept_sizes, *np.array([(s.start, s.stop) for s in posts]).T)
            # An article with a byline above and below it is one post, not two.
            if sizes.sum() < 0.3 * kept_sizes.sum() or sizes.max() >= 0.95 * sizes.sum():
                continue
            _even_out(draft, posts, is_text)
        is_wanted = draft.kept & is_text
        for author, post in zip(field, posts, strict=True):
            if is_wanted[post].any() and not is_signed[post].any():
                signed[author], is_signed[post] = post, True
    # The opening post is often built differently, with its byline outside it.
    first = int(is_signed.argmax())
    opening = indices((draft.kept & is_text)[:first])
    above = [at for field in fields for at in field if at < first]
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
    if len(boxes) > 1 and not draft.kept[authors[0] + 1 : own.stop].any():
        boxes[0] = slice(own.start, boxes[1].start)
    limits = [*(box.start for box in boxes[1:]), count]
    return [slice(b.start, min(b.stop, limit)) for b, limit in zip(boxes, limits, strict=True)]


def _even_out(draft: Draft, posts: list[slice], is_text: Flags) -> None:
    """What is kept of most posts is kept of all, but for links that most have in the same words."""
    parts, links = defaultdict(list), defaultdict(list)
    is_link = (is_text & (draft.linked == draft.sizes) & (draft.scores < CERTAIN)).tolist()
    for index in (index for post in posts for index in range(post.start, post.stop)):
        parts[draft.markup(index)].append(index)
        if is_link[index]:
            links[draft.runs[index].text].append(index)
    for alike in parts.values():
        sizes = draft.sizes[alike]
        if sizes.max() > LINE_CHARS / 2 and sizes @ draft.kept[alike] > 0.6 * sizes.sum():
            draft.kept[alike] = True
    for same in links.values():
        if len(same) > max(1, len(posts) / 2):
            draft.kept[same] = False


def _is_dated(run: Run) -> int:
    """Zero if it is not, and else the higher the surer."""
    text = run.text.lower()
    rank = 2 * bool(_CLOCK.search(text) or "time" in run.hints) + bool(_DAY.search(text))
    return 0 if rank and _OTHER_DAY.search(text) else rank


def _dates(draft: Draft, lines: list[int], signed: dict[int, slice]) -> dict[int, int]:
    """The line with each post's date, by its author's line."""
    ranked = {}
    for index in lines:
        run = draft.runs[index]
        label = draft.runs[index - 1].text.lower() if run.tag == "dd" else ""
        if (rank := _is_dated(run)) and not _OTHER_DAY.search(label):
            ranked[index] = rank
    authors = list(signed)
    starts = np.array([post.start for post in signed.values()])
    dates: dict[int, int] = {}
    for field in _fields(draft, ranked):
        if len(field) >= len(signed) / 2 or dates:
            for index, post in zip(
                field, starts.searchsorted(field, "right").tolist(), strict=True
            ):
                if post and index < signed[authors[post - 1]].stop:
                    dates.setdefault(authors[post - 1], index)
    return dates
