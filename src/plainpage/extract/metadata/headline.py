"""The heading that shows the page's title."""

import re

from plainpage.extract.layout import Frame, Layout, Run, text_of
from plainpage.extract.metadata.title import Titles
from plainpage.extract.tree import HEADINGS

_MAX_CHARS = 300
_MAX_CANDIDATES = 40
_HOME = re.compile(r"(?:https?://[^/]+)?/?")


def find_headline(layout: Layout, titles: Titles) -> list[Run]:
    """The runs of the heading that agrees best with the stated titles, if any will do."""
    best: list[Run] = []
    best_score = 0.0
    for frame, runs in _headings(layout).items():
        if frame.tag != "h1" and best_score >= 1:
            continue
        text = text_of(runs)
        agreement = titles.agreement(text)
        score = 0.6 + agreement if frame.tag == "h1" else agreement * (agreement > 0.75)
        if score > best_score and (titles.names_site(text) or _links_home(layout, runs[0])):
            # A logo is the headline only of the page that is named after it.
            score = agreement / 2 * (agreement > 0.9)
        if score > best_score:
            best, best_score = runs, score
    return best


def _headings(layout: Layout) -> dict[Frame, list[Run]]:
    found: dict[Frame, list[Run]] = {}
    for run in layout.runs:
        frame = run.frame
        if frame is None or frame.tag not in HEADINGS or not 0 < len(run.text) <= _MAX_CHARS:
            continue
        if frame in found:
            if len(text_of(found[frame])) + len(run.text) < _MAX_CHARS:
                found[frame].append(run)
        elif len(found) < _MAX_CANDIDATES * (3 if frame.tag == "h1" else 1):
            found[frame] = [run]
    return found


def _links_home(layout: Layout, run: Run) -> bool:
    link = layout.styles[run.start][1]
    return link is not None and bool(_HOME.fullmatch(link.attr("href") or "#"))
