"""Rules about what gathers in and around an article."""

from plainpage.formats.html.choose.arrays import FRAME_TAGS, indices
from plainpage.formats.html.choose.draft import LIKELY_THREAD, LINE_CHARS, PARAGRAPH_CHARS, Draft
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role

_MAX_TEASER_SHARE = 0.15
_MIN_TEASER_CHARS = 25
_MAX_LEAD_IN = 30
_STORY = pattern(r"(?:[^-/]+-){4}|\d{6}")
_HOST = pattern(r"(?:https?:)?//(?:www\.)?([^/]*)")
_ARTICLE = ("article",)
_THREAD = pattern("forum|qapage|question")
_MIN_COMMENTED_CHARS = 5 * PARAGRAPH_CHARS
_QUOTE_CHARS, _MAX_DECLARED_CHARS = 40, 20_000
_MAX_STORIES = 40
_STORY_CHARS = 2 * PARAGRAPH_CHARS


def drop_teasers(draft: Draft) -> None:
    """Between a news story's paragraphs, a line that is all another story's linked headline."""
    if not any("newsarticle" in types_of(work) for work in draft.scan.graph.works):
        return
    sizes, linked = draft.sizes, draft.linked
    is_link = (linked > _MIN_TEASER_CHARS) & (sizes - linked < _MAX_LEAD_IN) & draft.is_link
    is_link[draft.headline] = False
    teasers = [
        index
        for index in indices(is_link & draft.kept).tolist()
        if (run := draft.runs[index]).links <= 1
        and not run.text.endswith(".")
        and run.tag not in ("td", "th", "blockquote")
        and _is_own_story(draft, run.target)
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
    """Below a long text, readers' comments are another text. In a thread, they are the text."""
    scan = draft.scan
    if not draft.headline or any(_THREAD.search(types_of(work)) for work in scan.graph.works):
        return
    is_article = scan.titles.is_article or draft.box_around(draft.headline[0], _ARTICLE)
    if not is_article or draft.thread > LIKELY_THREAD:
        return
    boxes = [b for b in scan.roles.boxes(Role.COMMENTS) if draft.starts[b] > draft.headline[0]]
    if boxes := [box for box in boxes if draft.box_sizes[box] > LINE_CHARS]:
        above = (draft.sizes * draft.kept)[: draft.starts[boxes[0]]]
        if above[above > LINE_CHARS].sum() > _MIN_COMMENTED_CHARS:
            # A recipe's steps may stand in a box that is named for the comments on them.
            comments = indices(draft.covered(boxes) & draft.kept).tolist()
            declared = scan.graph.prose()[0][:_MAX_DECLARED_CHARS] if comments else ""
            texts = [draft.runs[at].text[:_QUOTE_CHARS] for at in comments]
            if not any(len(text) == _QUOTE_CHARS and text in declared for text in texts):
                draft.kept[comments] = False


def drop_further_stories(draft: Draft) -> None:
    """Endless scrolling appends whole other articles, each under a headline of its own."""
    if draft.is_manual or not draft.headline:
        return
    h1s = indices(draft.page.frames == len(FRAME_TAGS))
    later = h1s[h1s > draft.headline[-1]].tolist()
    top, kept_sizes = draft.headline[0], draft.sizes * draft.kept
    # Where the headline is a link like the others, the page is a list of whole posts.
    if not later or (draft.linked[top] and not draft.scan.titles.is_article):
        return

    def is_story(span: slice) -> bool:
        sizes = kept_sizes[span]
        return bool(sizes[sizes > LINE_CHARS].sum() > max(_STORY_CHARS, 0.6 * sizes.sum()))

    own_article = draft.box_around(top, _ARTICLE)
    for index in later[:_MAX_STORIES]:
        other = draft.widest_box(index, top + 1, len(draft.runs))
        leads_away = draft.runs[index].target.partition("#")[0] != ""
        other_article = draft.box_around(index, _ARTICLE)
        is_apart = own_article and other_article and top not in draft.layout.span(other_article)
        if (
            (leads_away or is_apart)
            and kept_sizes[other.start : index].sum() < LINE_CHARS
            and is_story(other)
            and is_story(draft.widest_box(top, 0, index))
        ):
            draft.kept[other] = False
