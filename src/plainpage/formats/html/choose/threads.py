"""Rules about discussions: rows of posts, and who wrote each."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from plainpage.formats.html.choose.arrays import Flags, indices
from plainpage.formats.html.choose.draft import CERTAIN, LINE_CHARS, Draft

_POSTS = ("post", "message", "answer", "comment", "reply", "cooked")
_AUTHOR_NAME = re.compile(r"author|byline|user[-_]?(?:name|link|details|\b)|nick|poster|creator")
_PROFILE = re.compile(
    r"/(?:(?:u|users?|members?|profiles?|people|memberlist|author)(?:[/?]|\.php)|[@~][^/]+/?$)"
)
_ACCOUNT = re.compile(r"sign[-_]?(?:in|up)|log[-_]?in|register")
_LETTERS = re.compile(r"[^\W\d]{2}")
_MAX_BYLINE_CHARS = 1.5 * LINE_CHARS
_MAX_FAMILIES = 12
_REACH = 20


def keep_every_post(draft: Draft) -> None:
    """If the content is a row of like-named posts, what is kept of some is kept of all."""
    families: dict[str, list[int]] = defaultdict(list)
    for box in draft.named(_POSTS):
        families[draft.layout.box_hints[box].split()[0]].append(box)
    rows = [posts for posts in families.values() if len(posts) > 2]
    if not rows:
        return
    kept, paths = draft.kept, draft.paths
    kept_sizes = draft.sums(draft.sizes * kept)
    for posts in rows:
        full = kept_sizes[[box for box in posts if kept_sizes[box] > 0.8 * draft.box_sizes[box]]]
        # Nested boxes of one name would add up to more than the page.
        is_thread = 0.6 * kept_sizes[0] < full.sum() <= kept_sizes[0]
        if is_thread and full.max() < 0.9 * full.sum():
            totals = np.bincount(paths, draft.sizes) + 1
            is_body = (np.bincount(paths, draft.sizes * kept) > 0.3 * totals)[paths]
            kept |= is_body & draft.covered(posts)


def keep_signed_posts(draft: Draft) -> None:
    """Where like bylines divide the content into posts, each post keeps its text and its byline."""
    if draft.is_manual or not _may_be_thread(draft):
        return
    rows = _bylines(draft)
    is_text = draft.sizes > 0
    is_text[draft.headline + [at for bylines in rows for at in bylines]] = False
    is_signed = np.zeros_like(is_text)
    for bylines in rows:
        posts = _posts(draft, bylines)
        if not is_signed.any():
            kept_sizes = draft.sizes * (draft.kept & is_text)
            sizes = [kept_sizes[post].sum() for post in posts]
            # An article with a byline above and below it is one post, not two.
            if sum(sizes) < 0.3 * kept_sizes.sum() or max(sizes) >= 0.95 * sum(sizes):
                continue
            _keep_alike(draft, posts)
            _drop_buttons(draft, posts, is_text)
        for byline, post in zip(bylines, posts, strict=True):
            if (draft.kept[post] & is_text[post]).any() and not is_signed[post].any():
                draft.kept[byline] = is_signed[post] = True
    # The opening post is often built differently, with its byline outside it.
    opening = indices((draft.kept & is_text)[: is_signed.argmax()])
    above = [at for bylines in rows for at in bylines if at < is_signed.argmax()]
    if len(opening) and above:
        draft.kept[min(above, key=lambda at: abs(at - opening[0]))] = True


def _may_be_thread(draft: Draft) -> bool:
    """An article's paragraphs are siblings; a thread's are spread over its posts."""
    texts = indices(draft.kept & (draft.sizes > 0))
    parents = draft.layout.box_parents
    homes = [parents[draft.runs[at].box] for at in texts.tolist()]
    sizes = np.bincount(homes, draft.sizes[texts], 1)
    return bool(sizes.max() < 0.95 * sizes.sum())


def _keep_alike(draft: Draft, posts: list[slice]) -> None:
    parts: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for index in (index for post in posts for index in range(post.start, post.stop)):
        parts[draft.markup(index)].append(index)
    for alike in parts.values():
        sizes = draft.sizes[alike]
        if sizes.max() > LINE_CHARS / 2 and sizes @ draft.kept[alike] > 0.6 * sizes.sum():
            draft.kept[alike] = True


def _drop_buttons(draft: Draft, posts: list[slice], is_text: Flags) -> None:
    """Links that most posts have in the same words: "reply", "report"."""
    is_link = is_text & (draft.linked == draft.sizes) & (draft.scores < CERTAIN)
    links: dict[str, list[int]] = defaultdict(list)
    for post in posts:
        for index in (post.start + indices(is_link[post])).tolist():
            links[draft.runs[index].text].append(index)
    for same in links.values():
        if len(same) > max(1, len(posts) / 2):
            draft.kept[same] = False


def _bylines(draft: Draft) -> list[list[int]]:
    """Short lines that name a person, in families of like markup, the likeliest family first."""
    families = defaultdict(list)
    is_short = (draft.sizes > 1) & (draft.sizes < _MAX_BYLINE_CHARS)
    # The reader's own account is named in the page's menus.
    near = indices(draft.kept | (draft.scores > 0.1))
    is_short[: max(near[0] - _REACH, 0)] = is_short[near[-1] + _REACH :] = False
    for index in indices(is_short).tolist():
        run = draft.runs[index]
        is_linked = run.linked > 0 and _is_profile(draft.target(index))
        names_author = _names_author(run.hints) or _names_author(draft.layout.box_hints[run.box])
        if (is_linked or names_author) and _LETTERS.search(run.text):
            families[is_linked, draft.markup(index)].append(index)
    ranked = sorted(families.items(), key=lambda item: (not item[0][0], -len(item[1])))
    # A label that never varies, such as a badge, names nobody.
    return [
        bylines
        for (is_linked, _), bylines in ranked[:_MAX_FAMILIES]
        if is_linked or len(bylines) == 1 or len({draft.runs[at].text for at in bylines}) > 1
    ]


def _is_profile(target: str) -> bool:
    path = f"/{target}".lower()
    return bool((_PROFILE.search(path) or "=profile" in path) and not _ACCOUNT.search(path))


# A page repeats its few names again and again.
@lru_cache(maxsize=256)
def _names_author(hints: str) -> bool:
    return _AUTHOR_NAME.search(hints[:200].lower()) is not None


def _posts(draft: Draft, bylines: list[int]) -> list[slice]:
    """For each byline, the largest box that holds no other."""
    firsts, ends = [0, *(at + 1 for at in bylines)], [*bylines[1:], len(draft.runs)]
    return [draft.widest_box(*bounds) for bounds in zip(bylines, firsts, ends, strict=False)]
