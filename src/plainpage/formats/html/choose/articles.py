"""Rules about what gathers in and around an article."""

from collections import Counter

from plainpage.formats.html.choose.arrays import indices
from plainpage.formats.html.choose.draft import (
    CERTAIN,
    LINE_CHARS,
    PARAGRAPH_CHARS,
    Draft,
    is_prose,
)
from plainpage.formats.html.layout import Kind, is_h1
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role
from plainpage.model import tree

# The score from which a paragraph is kept, by how like the body's own its markup is.
_SAME_NAMES, _SAME_TAG, _UNLIKE = 0.01, 0.1, 0.4
_MAX_RUNS_BELOW_BODY = 30
_MAX_STRAY_LINES = 12
_MAX_TEASER_SHARE = 0.15
_MIN_TEASER_CHARS = 25
_MAX_LEAD_IN = 30
_MIN_CAPTION_CHARS = 15
_STORY = pattern(r"(?:[^-/]+-){4}|\d{6}")
_HOST = pattern(r"(?:https?:)?//(?:www\.)?([^/]*)")
_MAX_STORIES = 40
_STORY_CHARS = 2 * PARAGRAPH_CHARS
_MIN_COMMENTED_CHARS = 5 * PARAGRAPH_CHARS


def trim_edges(draft: Draft) -> None:
    """Bylines, tags and "read more" gather at an article's ends, so there a line must convince."""
    sizes, scores = draft.sizes, draft.scores
    core = indices((scores > 0.85) & (sizes > LINE_CHARS))
    if (
        len(core)
        and draft.scan.titles.is_article
        and not draft.is_manual
        and is_prose(sizes[draft.kept])
    ):
        is_stray = draft.kept & (scores < CERTAIN)
        is_stray &= (sizes < LINE_CHARS) | (2 * draft.linked > sizes)
        is_stray[core[0] : core[-1]] = is_stray[draft.headline] = False
        stray = [at for at in indices(is_stray).tolist() if draft.runs[at].kind == Kind.TEXT]
        # Many such lines are no strays, but a part of the page that is written in short lines.
        if len(stray) <= _MAX_STRAY_LINES:
            draft.kept[stray] = False


def keep_paragraphs(draft: Draft) -> None:
    """The network loses faith towards an article's end, and in its standfirst. A reader does not.

    So a paragraph needs less of a score than a line, and less still if it is marked up like the
    body's own.
    """
    sizes, kept = draft.sizes, draft.kept
    is_text = (sizes > LINE_CHARS) & (2 * draft.linked < sizes)
    doubted = indices(is_text & ~kept & (draft.scores > _SAME_NAMES)).tolist()
    body = indices(is_text & kept).tolist()
    if not doubted or not body or draft.is_manual:
        return
    totals: Counter[tuple[str, ...]] = Counter()
    for index in body:
        totals[draft.markup(index)] += len(draft.runs[index].text)
    markup, size = totals.most_common(1)[0]
    if size > 0.5 * sizes[kept].sum():
        top = draft.headline[0] if draft.headline else body[0]
        alike = (
            _SAME_NAMES
            if draft.layout.box_hints[
                draft.layout.box_parents[draft.runs[body[len(body) // 2]].box]
            ]
            else _SAME_TAG
        )
        for index in doubted:
            if top < index < body[-1] + _MAX_RUNS_BELOW_BODY:
                needed = alike if draft.markup(index) == markup else _UNLIKE
                kept[index] = draft.scores[index] > needed


def drop_teasers(draft: Draft) -> None:
    """Between a news story's paragraphs, a line that is all another story's linked headline."""
    if not any("newsarticle" in types_of(work) for work in draft.scan.graph.works):
        return
    sizes, linked = draft.sizes, draft.linked
    is_link = (linked > _MIN_TEASER_CHARS) & (sizes - linked < _MAX_LEAD_IN) & (2 * linked > sizes)
    is_link[draft.headline] = False
    teasers = [
        index
        for index in indices(is_link & draft.kept).tolist()
        if (run := draft.runs[index]).links <= 1
        and not run.text.endswith(".")
        and not (run.frame and run.frame.tag in ("td", "th", "blockquote"))
        and _is_own_story(draft, draft.runs[index].target)
    ]
    # Where they are much of the text, they are what the page is for.
    if sizes[teasers].sum() < _MAX_TEASER_SHARE * sizes[draft.kept].sum():
        draft.kept[teasers] = False


def _is_own_story(draft: Draft, target: str) -> bool:
    """A link to another site is a source, which a reader may need."""
    host = _HOST.match(target)
    own = _HOST.match(draft.scan.head.base or "")
    return bool(_STORY.search(target[:300]) and (not host or (own and own[1] == host[1])))


def drop_comments(draft: Draft) -> None:
    """Below an article, readers' comments are another text. On a forum, they are the text."""
    if not draft.headline or draft.thread > 0.5:
        return
    if not (draft.scan.titles.is_article or _article_around(draft, draft.headline[0])):
        return
    boxes = [
        box
        for box in draft.scan.roles.boxes(Role.COMMENTS)
        if draft.starts[box] > draft.headline[0]
    ]
    if boxes:
        is_comment = draft.covered(boxes)
        above = (draft.sizes * draft.kept)[: is_comment.argmax()]
        if above[above > LINE_CHARS].sum() > _MIN_COMMENTED_CHARS:
            draft.kept[is_comment] = False


def drop_further_stories(draft: Draft) -> None:
    """Endless scrolling appends whole other articles, each under a headline of its own."""
    if draft.is_manual or not draft.headline:
        return
    top, kept_sizes = draft.headline[0], draft.sizes * draft.kept
    # Where the headline is a link like the others, the page is a list of whole posts.
    if draft.linked[top] and not draft.scan.titles.is_article:
        return

    def is_story(span: slice) -> bool:
        sizes = kept_sizes[span]
        return bool(sizes[sizes > LINE_CHARS].sum() > max(_STORY_CHARS, 0.6 * sizes.sum()))

    later = [at for at in draft.headings if at > draft.headline[-1] and is_h1(draft.runs[at])]
    own_article = _article_around(draft, top)
    for index in later[:_MAX_STORIES]:
        other = draft.widest_box(index, top + 1, len(draft.runs))
        leads_away = draft.runs[index].target.partition("#")[0] != ""
        other_article = _article_around(draft, index)
        is_apart = own_article and other_article and top not in draft.layout.span(other_article)
        if (
            (leads_away or is_apart)
            and kept_sizes[other.start : index].sum() < LINE_CHARS
            and is_story(other)
            and is_story(draft.widest_box(top, 0, index))
        ):
            draft.kept[other] = False


def _article_around(draft: Draft, run: int) -> int:
    """The box, or else 0."""
    return next(
        (
            b
            for b in draft.layout.boxes_around(draft.runs[run])
            if draft.layout.box_tags[b] == "article"
        ),
        0,
    )


def keep_lead_caption(draft: Draft) -> None:
    """The picture between the headline and the first paragraph keeps its caption."""
    paragraphs = indices(draft.kept & (draft.sizes > PARAGRAPH_CHARS))
    if not draft.headline or not len(paragraphs):
        return
    layout = draft.layout
    for index in range(draft.headline[-1] + 2, paragraphs[min(1, len(paragraphs) - 1)]):
        run = draft.runs[index]
        boxes = (run.box, layout.box_parents[run.box])
        if run.text and any(
            "caption" in f"{layout.box_tags[box]} {layout.box_hints[box]}".lower() for box in boxes
        ):
            follows_image = layout.styles[draft.runs[index - 1].start][0] & tree.IMAGE
            if follows_image and len(run.text) > max(2 * run.linked, _MIN_CAPTION_CHARS):
                draft.kept[index - 1 : index + 1] = True
            return
