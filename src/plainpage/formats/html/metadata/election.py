"""Which of a page's titles is the title. Each may be a slogan, a logo or bait, so they vote.

`training/titles.py` fits the weight of each feature, and writes `title_weights.json`.
"""

import json
from functools import cache
from pathlib import Path

from plainpage.formats.html.layout import Layout, Run, is_h1, text_of
from plainpage.formats.html.metadata.title import Titles, Words, likeness, split, tokens

Features = dict[str, float]
WEIGHTS = Path(__file__).with_name("title_weights.json")
_LONG = 12


@cache
def shipped_weights() -> Features:
    weights: Features = json.loads(WEIGHTS.read_bytes())
    return weights


def elect_title(titles: Titles, headline: list[Run], layout: Layout) -> str | None:
    return winner(ballot(titles, headline, layout), shipped_weights())


def winner(candidates: dict[str, Features], weights: Features) -> str | None:
    def votes(text: str) -> float:
        return sum(
            [weights.get(name, 0) * value for name, value in candidates[text].items() if value]
        )

    return max(candidates, key=votes, default=None)


def ballot(titles: Titles, headline: list[Run], layout: Layout) -> dict[str, Features]:
    """The candidates, each with its features. One that stands unopposed needs none."""
    heading = titles.without_brand(text_of(headline))
    # A home page is about its site, whose name may therefore stay.
    texts = [heading, *titles.forms, titles.whole if titles.is_home else ""]
    if heading and titles.whole.startswith(heading):
        # The page says it twice, so "json — Encoder" may lose its end but not its start.
        texts = [text for text in texts if text not in heading or heading.startswith(text)]
    candidates: dict[Words, str] = {}
    for text in filter(None, dict.fromkeys(texts)):
        candidates.setdefault(tokens(text), text)
    if len(candidates) < 2:
        return {text: {} for text in candidates.values()}
    lengths = set(map(len, candidates.values()))
    lines = [run for run in layout.runs if len(run.text) in lengths]
    shown = [run.text.lower() for run in lines]
    # An h1 that was passed over for the headline names the site.
    if heading and not is_h1(headline[0]):
        for words in {tokens(run.text) for run in lines if is_h1(run)} - {tokens(heading)}:
            candidates.pop(words, None)
    on_page, document, social, structured = map(
        tokens, (heading, titles.document, titles.social, titles.structured)
    )
    features = {}
    for words, text in candidates.items():
        features[text] = {
            "like the headline": likeness(words, on_page),
            "like the document's title": likeness(words, document),
            "like the social title": likeness(words, social),
            "like the address": likeness(words, titles.slug),
            "is the document's title": words == document,
            "is the social title": words == social,
            "is an article's structured title": words == structured and titles.is_article,
            "is a home page's whole title": titles.is_home and text == titles.whole,
            "opens the document's title": titles.document.startswith(text),
            "is part of the headline": words < on_page,
            "is a line of the page": text.lower() in shown,
            "is several lines of the page": shown.count(text.lower()) > 1,
            "length": min(len(words), _LONG) / _LONG,
            "is one word": len(words) == 1,
            "ends as a sentence": text.endswith((".", "!", "?")),
            "has a separator": len(split(text)) > 1,
            "has a pipe": "|" in text,
        }
    if heading:
        run, support = headline[0], titles.agreement(on_page)
        features[heading] |= {
            "headline: is an h1": is_h1(run),
            "headline: is classed as a title": "title" in layout.box_hints[run.box].lower(),
            "headline: is like a stated title": support,
            "headline: is a stated title": support == 1,
            "headline: is in pieces": headline[-1].end - run.start > 1,
        }
    return features
