"""The rules that overrule the network's scores, in the order in which they apply."""

from collections import defaultdict

import numpy as np

from plainpage.formats.html.choose.arrays import FRAME_TAGS, Flags, indices, range_sums, ranks
from plainpage.formats.html.choose.draft import LINE_CHARS, PARAGRAPH_CHARS, Draft
from plainpage.formats.html.layout import Kind, Run
from plainpage.formats.html.roles import CHROME, EXTRAS, Role, says
from plainpage.formats.html.tree import EMBED, HEADINGS, NOTE
from plainpage.model import tree
from plainpage.model.lazy import pattern

# The network's scores, from low to high.
_HOPELESS, _UNLIKELY, _DOUBTED, _LIKELY, _VERY_LIKELY, _SURE = 0.05, 0.1, 0.25, 0.7, 0.85, 0.9
_LIKELY_THREAD = 0.5
_MIN_TEXT_CHARS, _LABEL_CHARS, _MAX_LEAD_IN = 40, 25, 30
_STORY_CHARS, _INTRODUCTION_CHARS, _COMMENTED_CHARS = 400, 600, 1000
_MIN_COPY_CHARS, _MIN_DISTANT_COPY_CHARS = 80, 500
_MAX_DECLARED_CHARS, _MAX_STORIES, _MAX_TEASER_SHARE = 20_000, 40, 0.15
_MIN_LONG_TABLE, _MIN_CONTENTS_LINKS, _NEAR = 40, 2, 5
_BELOW_HEADLINE, _MIN_WARNING_CHARS = 3, 20
_LISTS, _CELLS = ("ul", "ol", "dl"), ("td", "th", "table")
_WHOLES = frozenset((*_LISTS, "table", "figure", "blockquote", "pre"))
_ENTRIES = frozenset(("li", "dt", "dd", *HEADINGS))
_PLAIN_BOXES = frozenset(("li", "p", "pre", "dt", "dd"))
_VERBATIM = frozenset(("td", "th", "blockquote"))
_NOT_OWN = (*CHROME, Role.RELATED, Role.ADVERT, Role.SHARING, Role.AUTHOR, Role.MEDIA)
_SENTENCE_ENDS = (".", "!", "。", "！")
_FIELD = ":is(select, textarea, input:not([type=radio], [type=checkbox], [type=hidden]))"
_FIELD_LABELS = f"label:has(> {_FIELD}, + {_FIELD}, + div > {_FIELD})"
_SHOP_LABEL = pattern(
    r"(?i:qty|quantity|menge|anzahl|quantit[éà]|cantidad|quantidade|aantal|antal|ilość|количество"
    r"|数量|수량|sort(?: by)?|sortier\w*(?: nach)?|trier par|ordenar por|ordina per)\W*"
)
_STORY_ADDRESS = pattern(r"(?:[^-/]+-){4}|\d{6}")
_OUT_OF_DATE = pattern(
    r"\A(?!.*(?:browser|javascript))"
    r".*(?:versi[oó]|versão|wersj|верси|版本|バージョン|버전|deprecat|no longer|out.?dated|obsolet|archiv)"
)


def keep_like_text(draft: Draft) -> None:
    """Where most text of one markup is kept, the rest needs little score, as a last paragraph has."""
    kinds, sizes = ranks(draft.markups), draft.sizes
    is_wanted = np.bincount(kinds, sizes * draft.kept) > 0.6 * np.bincount(kinds, sizes)
    is_text = (sizes > _MIN_TEXT_CHARS) & ~draft.is_link
    draft.kept |= is_wanted[kinds] & is_text & (draft.scores > _HOPELESS)


def keep_own_text(draft: Draft) -> None:
    """On a small page, the text below the headline in its `main` or `article` needs little score."""
    if draft.is_small and draft.headline:
        box = draft.box_around(draft.headline[0], "main", "article")
        is_own = draft.covered([box]) & (draft.sizes > 0) & (box > 0)
        is_own &= ~(draft.within(*_NOT_OWN) | draft.is_link)
        is_own[: draft.headline[0]] = False
        is_sentence = np.array([run.text.endswith(_SENTENCE_ENDS) for run in draft.runs])
        draft.kept |= is_own & (is_sentence | (draft.scores > _UNLIKELY))


def drop_named_chrome(draft: Draft) -> None:
    """What is named as a menu, footer or dialog goes if it is doubted: on a small page, at all.

    A box's names can mislead, as "with-sidebar" does, so on others the rest must score much better.
    """
    is_small, roles = draft.is_small and not draft.is_manual, draft.scan.roles
    sizes = draft.body_sizes * draft.kept
    per_run = np.array([sizes, sizes * draft.scores, draft.sizes * draft.scores])
    kept, kept_score, score = draft.sums(per_run)
    rest = (kept_score[0] - kept_score) / (kept[0] - kept + 1)
    limits = _SURE if is_small else np.minimum(_DOUBTED, rest / 2)
    is_doubted = score < limits * draft.box_sizes
    if draft.is_manual:
        # Each level of a table of contents has its name, but only the whole is judged.
        is_doubted &= ~np.isin(draft.page.parents, draft.tagged({"li"}))
    for box in indices((kept > 0) & (is_doubted | is_small)).tolist():
        is_dialog = 2 * kept[box] < kept[0] and roles.has(box, Role.DIALOG, Role.CONSENT)
        if is_dialog or (is_doubted[box] and roles.has(box, *CHROME, Role.RELATED)):
            draft.kept[draft.span(box)] = False


def drop_field_labels(draft: Draft) -> None:
    """A form's fields are not shown, and "Quantity" or "Sort by" says nothing without its own.

    Any other label may be content: a quiz's question, a thing to order, or a manual's example.
    """
    if draft.is_manual:
        return
    is_label = np.array([name.startswith("label") for name in draft.page.names])
    runs, labels = draft.runs, indices(draft.kept & is_label[draft.page.run_hints]).tolist()
    labels = [at for at in labels if runs[at].tag not in _CELLS]
    if labels := [at for at in labels if _SHOP_LABEL.fullmatch(runs[at].text)]:
        texts = {next(iter(e.stripped_strings), "") for e in draft.scan.root.select(_FIELD_LABELS)}
        draft.kept[[at for at in labels if runs[at].text in texts]] = False


def drop_comments(draft: Draft) -> None:
    """Below a long text, readers' comments are another text. In a thread, they are the text."""
    scan = draft.scan
    is_thread = draft.thread > _LIKELY_THREAD or scan.graph.has_type("forum", "qapage", "question")
    if is_thread or not draft.headline:
        return
    top = draft.headline[0]
    is_article = scan.titles.is_article or draft.box_around(top, "article")
    boxes = scan.roles.boxes(Role.COMMENTS) if is_article else []
    if boxes := [b for b in boxes if draft.starts[b] > top and draft.box_sizes[b] > LINE_CHARS]:
        above = (draft.sizes * draft.kept)[: draft.starts[boxes[0]]]
        comments = indices(draft.covered(boxes) & draft.kept).tolist()
        if comments and above[above > LINE_CHARS].sum() > _COMMENTED_CHARS:
            # A recipe's steps may stand in a box that is named for the comments on them.
            declared = scan.graph.prose[:_MAX_DECLARED_CHARS]
            texts = [draft.runs[at].text for at in comments if draft.sizes[at] >= _MIN_TEXT_CHARS]
            draft.kept[comments] = any(text[:_MIN_TEXT_CHARS] in declared for text in texts)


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

    h1s = indices(draft.page.frames == len(FRAME_TAGS))
    for index in h1s[h1s > draft.headline[-1]][:_MAX_STORIES].tolist():
        own, other = draft.widest_box(top, 0, index), draft.widest_box(index, top + 1)
        leads_away = draft.runs[index].target.partition("#")[0] != ""
        articles = [draft.box_around(at, "article") for at in (top, index)]
        is_apart = all(articles) and top not in draft.layout.span(articles[1])
        opens_box = kept_sizes[other.start : index].sum() < LINE_CHARS
        if (leads_away or is_apart) and opens_box and is_story(other) and is_story(own):
            draft.kept[other] = False


def keep_whole(draft: Draft) -> None:
    """A table, figure, quotation, plain list or code block is kept or dropped as one."""
    if not len(boxes := draft.tagged({"table"} if draft.is_manual else _WHOLES)):
        return
    kept, sizes, starts, ends = draft.kept, draft.sizes, draft.starts[boxes], draft.ends[boxes]
    per_run = np.array([sizes, sizes * kept, sizes * draft.scores, draft.linked])
    size, kept_size, score, linked = range_sums(per_run, starts, ends)
    is_surrounded = kept[draft.previous[starts]] & kept[draft.following[ends - 1]]
    is_wanted = (2 * linked < size) | (score > _DOUBTED * size)
    keep = (kept_size >= 0.4 * size) | (is_surrounded & is_wanted)
    is_long = (ends - starts >= _MIN_LONG_TABLE) & (score > _HOPELESS * size)
    # A manual's stretch of text is only mended, where a table has lost a cell for being a link.
    is_due = kept_size >= 0.4 * size if draft.is_manual else keep | is_long | (kept_size > 0)
    settled = 0
    for at in indices((kept_size < size) & is_due).tolist():
        span = draft.span(boxes[at])
        if span.start >= settled and _is_one_thing(draft, boxes[at]):
            kept[span] = keep[at] or (is_long[at] and _is_headed_table(draft, span))
            settled = span.stop


def _is_one_thing(draft: Draft, box: int) -> bool:
    """A table that only lays a page out is not, nor is a list of cards or posts."""
    tags, runs = draft.layout.box_tags, draft.runs[draft.span(box)]
    if tags[box] in _LISTS:
        return all(tags[run.box] in _PLAIN_BOXES or not run.text for run in runs)
    return tags[box] != "table" or (runs[0].tag in _CELLS and runs[-1].tag in _CELLS)


def _is_headed_table(draft: Draft, span: slice) -> bool:
    """In or right after the content, that is data, even if each of its cells is a link."""
    has_header = sum(run.tag == "th" for run in draft.runs[span][:_NEAR]) > 1
    kept = indices(draft.kept)
    return has_header and len(kept) > 0 and bool(kept[0] < span.start <= kept[-1] + _NEAR)


def drop_teasers(draft: Draft) -> None:
    """Between a news story's paragraphs, a line that is all another story's linked headline."""
    if not draft.scan.graph.has_type("newsarticle"):
        return
    sizes, linked = draft.body_sizes, draft.linked
    is_link = (linked > _LABEL_CHARS) & (sizes - linked < _MAX_LEAD_IN) & draft.is_link
    teasers = [
        index
        for index in indices(is_link & draft.kept).tolist()
        if (run := draft.runs[index]).links <= 1 and run.tag not in _VERBATIM
        if _STORY_ADDRESS.search(run.target[:300]) and not run.text.endswith(".")
        # A link to another site is a source, which a reader may need.
        if draft.scan.head.is_own_site(run.target)
    ]
    # Where they are much of the text, they are what the page is for.
    if sizes[teasers].sum() < _MAX_TEASER_SHARE * draft.sizes[draft.kept].sum():
        draft.kept[teasers] = False


def keep_contents(draft: Draft) -> None:
    """A list of links right below a headline or a short introduction is what the page is for."""
    sizes, kept, linked = draft.sizes, draft.kept, draft.linked
    if not draft.headline or (not draft.is_manual and sizes[kept].sum() > _INTRODUCTION_CHARS):
        return
    top = draft.headline[-1]
    if not len(dropped := top + indices((~kept & (sizes > 0))[top:])):
        return
    first = int(dropped[0])
    # The list may have a label of its own: "In this chapter".
    first_link = first if linked[first] else int(draft.following[first])
    if not linked[first_link]:
        return
    # The smallest box that holds the introduction, and is more than the headline's own.
    ends = (draft.ends[box] for box in draft.layout.boxes_around(draft.runs[top]))
    limit = next((end for end in ends if end > max(draft.previous[first], top + 1)), len(sizes))
    span, paths = draft.widest_box(first_link, top + 1), draft.groups.run_paths
    if span.stop - span.start == 1:
        span = slice(first_link, indices(paths == paths[first_link])[-1] + 1)
    is_list = 2 * linked[span].sum() > sizes[span].sum()
    is_long = (linked[span] > 0).sum() >= _MIN_CONTENTS_LINKS
    # Parts of an index may be kept already, so only the text below the list speaks against it.
    is_last = (sizes * kept)[span.stop :].sum() <= _INTRODUCTION_CHARS
    # A manual's chapter may list its other pages above a longer introduction.
    is_onward = draft.is_manual and "#" not in draft.runs[first_link].target
    is_wanted = is_last or (is_onward and draft.scores[span].mean() > _SURE)
    if not (is_list and is_long and is_wanted and span.stop <= limit):
        return
    is_chrome = draft.within(Role.FOOTER, Role.SIDEBAR, *EXTRAS, tag="nav")
    is_chrome |= draft.within(Role.MENU) & ~draft.within(Role.CONTENTS) & (draft.scores < _HOPELESS)
    if not is_chrome[span].any():
        kept[first : span.stop] |= sizes[first : span.stop] > 0


def keep_headings_with_sections(draft: Draft) -> None:
    kept, sizes, scores, after = draft.kept, draft.sizes, draft.scores, draft.following
    headings = indices(draft.page.is_heading & ~(kept & (kept[after] | (scores > _LIKELY))))
    # In a listing, headings with no text below them are the content.
    in_paragraphs = sizes @ (kept & (sizes > PARAGRAPH_CHARS))
    is_article = not draft.is_manual and 2 * in_paragraphs > sizes @ kept
    for index in headings[::-1].tolist():
        if after[index] > index and kept[after[index]]:
            # A heading that is all a link to elsewhere is a teaser as often as not.
            is_link = is_article and draft.linked[index] and draft.runs[index].target[:1] != "#"
            kept[index] |= scores[index] > (_DOUBTED if is_link else _HOPELESS)
        elif is_article and sizes[index] < PARAGRAPH_CHARS:
            kept[index] &= kept[index + 1 :][:_NEAR].any()
        elif draft.thread > _LIKELY_THREAD and not draft.linked[index]:
            kept[index] &= kept[index + 1 :].any()


def drop_repeats(draft: Draft) -> None:
    """A copy for another screen or a carousel goes, and so does each card's button.

    A manual repeats itself on purpose, and so do a table, a quotation, and a fact or a figure.
    """
    if draft.is_manual:
        return
    runs, records = draft.runs, draft.groups.run_records
    latest: dict[str, int] = {}
    originals: dict[int, int] = {}
    for index in indices(draft.kept & (draft.sizes > 0)).tolist():
        run = runs[index]
        if run.text in latest and run.kind == Kind.TEXT and index not in draft.headline:
            originals[index] = latest[run.text]
        latest[run.text] = index
    if originals:
        draft.kept &= ~_copied_groups(draft, originals)
    for index, before in originals.items():
        if (run := runs[index]).tag in _VERBATIM:
            continue
        if records[index] == records[before] > 0 and _is_said_twice(draft, runs[before], run):
            is_only_heading = run.tag in HEADINGS and runs[before].tag not in HEADINGS
            draft.kept[before if is_only_heading else index] = False
        elif not _is_fact(run):
            is_paragraph = len(run.text) > PARAGRAPH_CHARS and draft.thread < _LIKELY_THREAD
            draft.kept[index] &= not is_paragraph and draft.scores[index] >= _VERY_LIKELY


def _copied_groups(draft: Draft, originals: dict[int, int]) -> Flags:
    """The runs of the groups that say nothing new: beside their twins, large, or linked items."""
    groups, sizes = draft.groups, draft.sizes * draft.kept
    per_run = np.array([sizes, sizes, draft.linked * draft.kept])
    per_run[1, [*originals]] = 0
    size, new, linked = range_sums(per_run, groups.starts, groups.ends)
    copies = []
    for group in indices((size > 0) & (new == 0)).tolist():
        start, end = int(groups.starts[group]), int(groups.ends[group])
        first = start + int(indices(sizes[start:end])[0])
        is_beside = first - originals[first] == end - start and size[group] > _MIN_COPY_CHARS
        is_large = size[group] > max(_MIN_DISTANT_COPY_CHARS, 0.1 * size[0])
        is_item = groups.is_record[group] and linked[group] > 0
        if (is_beside or is_large or is_item) and draft.runs[first].tag not in _VERBATIM:
            copies.append(groups.boxes[group])
    return draft.covered(copies)


def _is_said_twice(draft: Draft, first: Run, second: Run) -> bool:
    """An item's name or price in two boxes. Equal values side by side may be a row of a table."""
    tags, hints = draft.layout.box_tags, draft.layout.box_hints
    is_alike = (tags[first.box], hints[first.box]) == (tags[second.box], hints[second.box])
    is_name = any(run.linked or run.tag in HEADINGS for run in (first, second))
    is_price = all("price" in hints[run.box].lower() for run in (first, second))
    return not is_alike and (is_name or is_price)


def _is_fact(run: Run) -> bool:
    is_entry = not run.linked and (run.tag in _ENTRIES or ": " in run.text)
    return len(run.text) <= LINE_CHARS and (is_entry or any(map(str.isdigit, run.text)))


def keep_page_without_chrome(draft: Draft) -> None:
    """With no menu above the content, and nothing named as chrome, there is nothing to remove."""
    first = draft.headline[0] if draft.headline else int(draft.kept.argmax())
    dropped = indices(~draft.kept & (draft.sizes > 0))
    if len(dropped) and not (draft.layout.menus or draft.linked[:first].any()):
        has_chrome = draft.within(*CHROME, *EXTRAS, tag="form")[dropped].any()
        draft.kept |= not (has_chrome or any("©" in draft.runs[at].text for at in dropped))


def keep_version_warning(draft: Draft) -> None:
    """A notice that the page is out of date changes what all the rest of it means."""
    top = draft.headline[0] + _BELOW_HEADLINE if draft.headline else 0
    for index in indices((draft.sizes - draft.linked)[:top] > _MIN_WARNING_CHARS).tolist():
        run = draft.runs[index]
        if not draft.kept[index] and _OUT_OF_DATE.search(run.text[:PARAGRAPH_CHARS].lower()):
            for box in draft.layout.boxes_around(run):
                is_short = draft.box_sizes[box] < _INTRODUCTION_CHARS
                draft.kept[draft.span(box)] |= is_short and draft.scan.roles.has(box, Role.WARNING)


def keep_images_and_rules(draft: Draft) -> None:
    """These, and embeds, have no words to score, so they go with the text around them."""
    kept, layout, box_sizes = draft.kept, draft.layout, draft.box_sizes
    before, after = kept[draft.previous], kept[draft.following]
    near = indices((draft.sizes == 0) & (before | after | (box_sizes[0] == 0)) & ~kept).tolist()
    kept_sizes = draft.sums(draft.sizes * kept) if near else box_sizes
    for index in near:
        box, hints = draft.runs[index].box, draft.runs[index].hints
        while box and not box_sizes[box]:
            hints, box = f"{hints} {layout.box_hints[box]}", layout.box_parents[box]
        # A manual's page may end with a figure, right above its links to other pages.
        is_figure = draft.is_manual and "img" in hints and draft.scores[index] > _SURE
        is_between = before[index] and (after[index] or is_figure)
        # A frame that stands loose in the page's body is a widget more often than not.
        is_loose = EMBED in hints and layout.box_tags[box] == "body" and not before[index]
        is_inside = is_between or (kept_sizes[box] >= 0.7 * box_sizes[box] and not is_loose)
        kept[index] = is_inside and not says(hints, Role.DECORATION, Role.REVIEWS, Role.SHARING)


def keep_cited_notes(draft: Draft) -> None:
    if NOTE not in draft.page.names:
        return
    notes: dict[str | None, list[int]] = defaultdict(list)
    for index, run in enumerate(draft.runs):
        frame = run.frame
        while frame is not None and frame.tag != NOTE:
            frame = frame.parent
        if frame is not None:
            notes[frame.element.attr("data-label")].append(index)
    for index in indices(draft.kept).tolist():
        for piece in range(draft.runs[index].start, draft.runs[index].end):
            if draft.layout.styles[piece][0] & tree.NOTE:
                draft.kept[notes.pop(draft.layout.texts[piece], [])] = True


def keep_something(draft: Draft) -> None:
    """A page that has text never comes back as a headline alone."""
    sizes = draft.body_sizes
    if sizes.any() and not sizes[draft.kept].any():
        draft.kept[np.argmax((draft.scores + 1) * (sizes > 0))] = True
