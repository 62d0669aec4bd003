"""The heading that shows the page's title, and at which its content starts."""

from plainpage.formats.html.layout import Frame, Kind, Layout, Run, text_of
from plainpage.formats.html.metadata.title import Titles, Words, likeness, tokens
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.roles import Role, says
from plainpage.formats.html.tree import HEADINGS

_HEADINGS = frozenset(HEADINGS)
_MAX_CHARS = 300
_MAX_CANDIDATES = 40
# Words in common, by Dice's coefficient, from which two texts count as one title.
_SAME = 0.75
# An h1 that shares no word with the titles still counts this much.
_H1_CREDIT = 0.6
# Enough to decide between equals, as between a sticky bar's h1 and the article's.
_CHROME_DOUBT = 0.1
# This many characters outside links are more than a tagline or a menu's labels.
_PROSE = 200
_HOME = pattern(r"(?:https?://[^/]+)?/?|(?:[./]*|https?://[^/]+/)index\.html?")
_NUMBERING = pattern(r"(?:[A-Z]|\d+)(?:\.\d+)+\.? |\d+\. ")
_CHROME_TAGS = frozenset(("nav", "aside", "footer", "dialog"))


def find_headline(layout: Layout, titles: Titles) -> list[Run]:
    """The runs of the heading that agrees best with the stated titles, if any will do."""
    firsts, lesser = _headings(layout)
    best: list[Run] = []
    best_score = 0.0
    numbered = [runs for runs in firsts if _NUMBERING.match(text_of(runs))]
    for runs in firsts:
        score = _H1_CREDIT + titles.agreement(tokens(text_of(runs)))
        # Moved to the top, a later one of a numbered series would join two sections.
        if score <= best_score or runs in numbered[1:]:
            continue
        if below := _heading_below_site_name(layout, titles, runs, [*firsts, *lesser]):
            runs, score = below, 1 + _H1_CREDIT
        elif _is_logo(layout, titles, runs):
            score = _logo_score(titles, runs)
        elif score < 1 and _follows_the_text(layout, runs[0]):
            continue
        elif len(firsts) > 1 and _is_in_menu(layout, runs[0], score >= _H1_CREDIT + _SAME):
            score = _H1_CREDIT - _CHROME_DOUBT
        elif len(firsts) > 1 and _is_in_chrome(layout, runs[0]):
            score -= _CHROME_DOUBT
        if score > best_score:
            best, best_score = runs, score
    for runs in lesser:
        if best_score >= 1:
            break
        score = max(map(titles.agreement, _readings(layout, runs)))
        if score > max(best_score, _SAME):
            if titles.names_site(text_of(runs)) or _links_home(layout, runs[0]):
                score = _logo_score(titles, runs)
            elif _is_in_chrome(layout, runs[0]):
                score -= _CHROME_DOUBT
            if score > best_score:
                best, best_score = runs, score
    if best_score <= _H1_CREDIT:
        return (
            _styled_title(layout, titles) or _lone_heading(layout, titles, firsts, lesser) or best
        )
    if len(firsts) > 1 and best_score <= _H1_CREDIT + _SAME:
        # Where the sections have h1s, one of them may share some words with the title.
        above = [run for run in _title_lines(layout, titles) if run.start < firsts[0][0].start]
        return [run for run in above if not run.linked][-1:] or best
    return best


def _headings(layout: Layout) -> tuple[list[list[Run]], list[list[Run]]]:
    """The runs of each h1, and of the first lesser headings."""
    found: dict[Frame, list[Run]] = {}
    firsts: list[list[Run]] = []
    lesser: list[list[Run]] = []
    for run in [run for run in layout.runs if run.tag in _HEADINGS]:
        frame = run.frame
        if frame is None or not 0 < len(run.text) <= _MAX_CHARS:
            continue
        group = firsts if frame.tag == "h1" else lesser
        if frame in found:
            if len(text_of(found[frame])) + len(run.text) < _MAX_CHARS:
                found[frame].append(run)
        elif len(group) < _MAX_CANDIDATES:
            found[frame] = [run]
            group.append(found[frame])
    return firsts, lesser


def _readings(layout: Layout, runs: list[Run]) -> set[Words]:
    """A heading's words, also without its section number and a closing link such as "[edit]"."""
    text, last = text_of(runs), runs[-1]
    texts = {text}
    if last.linked and layout.styles[last.start][1] is None:
        pieces = zip(
            layout.texts[last.start : last.end], layout.styles[last.start : last.end], strict=True
        )
        texts.add("".join([piece for piece, style in pieces if style[1] is None]))
    if number := _NUMBERING.match(text):
        texts.add(text[number.end() :])
    return set(map(tokens, texts))


def _heading_below_site_name(
    layout: Layout, titles: Titles, h1: list[Run], headings: list[list[Run]]
) -> list[Run]:
    """If the h1 is one end of the `<title>`, a heading that opens the text and is the other."""
    if not titles.parts:
        return []
    first, last, words = titles.parts[0], titles.parts[-1], tokens(text_of(h1))
    if likeness(words, last) > _SAME:
        other = first
    elif (likeness(words, first) > _SAME or words < first) and _is_banner(layout, h1[0]):
        other = last
    else:
        return []
    for runs in headings:
        is_other = runs[0].start > h1[0].start and other in _readings(layout, runs)
        if is_other and not titles.is_brand(text_of(runs)) and not _is_banner(layout, runs[0]):
            return runs if _prose_between(layout, h1[-1], runs[0]) < _PROSE else []
    return []


def _prose_between(layout: Layout, first: Run, last: Run) -> int:
    between = layout.runs[layout.index(first) + 1 : layout.index(last)]
    return sum(len(run.text) for run in between if not run.links)


def _follows_the_text(layout: Layout, heading: Run) -> bool:
    """Whether paragraphs stand above it, and more of them than below, as over a closing appeal."""
    above = below = 0
    for run in [run for run in layout.runs if len(run.text) - run.linked > _PROSE / 2]:
        if run.start < heading.start:
            above += len(run.text)
        else:
            below += len(run.text)
    return above > max(below, 5 * _PROSE)


def _is_logo(layout: Layout, titles: Titles, runs: list[Run]) -> bool:
    text = text_of(runs)
    if titles.is_brand(text) or _links_home(layout, runs[0]):
        return True
    # Some sites put their name first and the page's last.
    return titles.names_site(text) and _is_banner(layout, runs[0])


def _logo_score(titles: Titles, runs: list[Run]) -> float:
    """A logo is the headline only of the page that is named after it."""
    return _H1_CREDIT / 2 if titles.agreement(tokens(text_of(runs))) > 0.9 else 0


def _is_banner(layout: Layout, run: Run) -> bool:
    return says(layout.box_hints[run.box], Role.LOGO) or _is_in_chrome(layout, run)


def _is_in_chrome(layout: Layout, run: Run) -> bool:
    in_header = False
    for box in layout.boxes_around(run):
        tag = layout.box_tags[box]
        if tag in _CHROME_TAGS or tag in ("main", "article", "section"):
            return tag in _CHROME_TAGS
        in_header = in_header or tag == "header" or "header" in layout.box_hints[box].split()
    return in_header


def _is_in_menu(layout: Layout, run: Run, is_title: bool) -> bool:
    """The content's own box may be named for its sidebar, so a title needs the tag to say it."""
    tag, hints = (
        names[layout.box_parents[run.box]] for names in (layout.box_tags, layout.box_hints)
    )
    return tag in ("nav", "aside") or (not is_title and says(hints, Role.MENU, Role.SIDEBAR))


def _title_lines(layout: Layout, titles: Titles) -> list[Run]:
    """Plain lines that repeat the title."""
    wanted = {form.lower() for form in titles.forms + titles.inner_forms}
    lengths = set(map(len, wanted))
    return [
        run
        for run in layout.runs
        if len(run.text) in lengths
        and run.text.lower() in wanted
        and run.kind == Kind.TEXT
        and run.frame is None
        and not (titles.names_site(run.text) or _links_home(layout, run))
    ]


def _styled_title(layout: Layout, titles: Titles) -> list[Run]:
    """A line that repeats the title, and that only its class makes a heading."""
    lines = _title_lines(layout, titles)
    return [r for r in lines if says(f"{layout.box_hints[r.box]} {r.hints}", Role.TITLE)][:1]


def _lone_heading(
    layout: Layout, titles: Titles, firsts: list[list[Run]], lesser: list[list[Run]]
) -> list[Run]:
    """Where the h1 and the title both name only the site, the single h2 that opens the text."""
    if len(firsts) != 1 or titles.parts:
        return []
    h1 = firsts[0]
    seconds = [runs for runs in lesser if runs[0].tag == "h2"]
    seconds = [runs for runs in seconds if not _is_in_chrome(layout, runs[0])]
    if len(seconds) != 1 or seconds[0][0].start < h1[0].start:
        return []
    is_logo = _links_home(layout, h1[0]) and titles.agreement(tokens(text_of(h1))) == 1
    return seconds[0] if is_logo and _prose_between(layout, h1[-1], seconds[0][0]) < _PROSE else []


def _links_home(layout: Layout, run: Run) -> bool:
    return layout.styles[run.start][1] is not None and bool(_HOME.fullmatch(run.target or "#"))
