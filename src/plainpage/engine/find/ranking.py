"""Rank the paragraphs of many pages' chunks: as `focus` does, and by what tells pages apart."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from plainpage.engine.find.answer import Passage
from plainpage.model.urls import without_anchor
from plainpage.model.warnings import Notice
from plainpage.reading.chunks import PASSAGE_CHARS
from plainpage.reading.focus import context
from plainpage.reading.focus.names import definitions, is_absent, names_in
from plainpage.reading.focus.ranking import ranked
from plainpage.reading.focus.terms import Hits, Question, words_of

# What each adds to the score of `focus`. They were fitted to benchmarks.find's development set.
_TERMS, _HEADINGS, _WORDING, _PAGE, _LENGTH = 1.0, 0.6, 0.7, 0.45, -0.0008
_CODE, _CONTENTS = -0.6, -0.45
_BEST_CHARS = 150
"""A longer paragraph takes the room of another, and a shorter one seldom says enough."""
_LEADERS = 3
_MIN_COVER = 0.33
_MIN_PARAGRAPH_CHARS = 80
_BREAK = re.compile(r"(?<=\n\n)(?=\S)|(?<=\n)(?=[-+] |\d+\. )")
_FENCE = re.compile(r"^(?:```|~~~)", re.M)
_SENTENCE = re.compile(r"[^\W\d][\w)`*\"”]*[.:!?](?:\s|$)|[。：]|^\|")
_MARKUP = re.compile(r"[\\`*]|^[-|#> ]+", re.M)
_ABSENT = "The pages that were searched do not mention {}. Any passages here are only the nearest."


class Ranking(NamedTuple):
    paragraphs: list[tuple[range, Passage]]
    """The best first, each with its place. One begins where the one before it on its page ends."""
    cover: float
    """The largest share of the question that one of the best has. Rare words count for more."""
    warnings: list[Notice]


def rank(chunks: dict[int, Passage], query: str, question: Question, rarity: Hits) -> Ranking:
    labels: dict[tuple[str, ...], context.Passage] = {}
    sources: dict[context.Passage, tuple[range, Passage]] = {}
    for place, part in _paragraphs(chunks):
        at, above = place.start, tuple[context.Passage, ...]()
        path = (without_anchor(part.url), *dict.fromkeys([part.title, *part.headings]))
        for depth, name in enumerate(path[1:], 2):
            label = context.Passage(at, at, name, above, is_label=True, heads=[name])
            above = (*above, labels.setdefault(path[:depth], label))
        text = _MARKUP.sub("", part.text)
        heads = text.split("\n") if _SENTENCE.search(part.text) else ()  # contents define nothing
        sources[context.Passage(at, at, text, above, heads=heads)] = place, part
    passages = [*labels.values(), *sources]
    names = definitions(passages, names_in(query))
    scores = ranked(passages, query, None, names, (question, rarity))
    scores = {passage: score for passage, score in scores.items() if passage in sources}

    by_page: defaultdict[context.Passage, list[float]] = defaultdict(list)
    for passage, score in scores.items():
        by_page[passage.above[0]].append(score / (len(by_page[passage.above[0]]) + 1))
    wording, covers = set(words_of(query.casefold())), {}

    def share(hits: Hits) -> float:
        return sum(rarity[term] * hit for term, hit in hits.items()) / (sum(rarity.values()) or 1)

    for passage in scores:
        text, headings = sources[passage][1].text, " ".join(label.text for label in passage.above)
        covers[passage] = share(hits := question.hits(f"{headings} {passage.text}"))
        scores[passage] += (
            _TERMS * sum(hits.values()) / (len(rarity) or 1)
            + _HEADINGS * share(question.hits(headings))
            + _WORDING * len(wording.intersection(words_of(text.casefold()))) / (len(wording) or 1)
            + _PAGE * sum(by_page[passage.above[0]][:_LEADERS])
            + _LENGTH * abs(len(text) - _BEST_CHARS)
            + (_CODE if text.startswith("```") else 0 if _SENTENCE.search(text) else _CONTENTS)
        )
    best = sorted(scores, key=scores.__getitem__, reverse=True)
    cover = max((covers[passage] for passage in best[:_LEADERS]), default=0)
    absent = [name for name, defined in names.items() if is_absent(name, defined)]
    warnings = [Notice("IDENTIFIER_ABSENT", _ABSENT.format(", ".join(absent)))] if absent else []
    if cover < _MIN_COVER or len(absent) == len(query.split()):
        return Ranking([], 0, warnings)
    return Ranking([sources[passage] for passage in best], 0 if absent else cover, warnings)


def _paragraphs(chunks: dict[int, Passage]) -> Iterator[tuple[range, Passage]]:
    """Code and what a colon announces stay with the paragraph before."""
    for number, chunk in chunks.items():
        parts = [""]
        for block in _BREAK.split(chunk.text):
            last = parts[-1].rstrip()
            is_code = len(_FENCE.findall(last)) % 2 or _FENCE.match(block) or "````" in last
            is_open = is_code or last.endswith((":", "："))
            if is_open or len(last) < _MIN_PARAGRAPH_CHARS:
                parts[-1] += block
            else:
                parts.append(block)
        starts = [number * PASSAGE_CHARS + at for at in range(len(parts))]
        ends = [*starts[1:], (number + 1) * PASSAGE_CHARS]
        for part, start, end in zip(parts, starts, ends, strict=True):
            yield range(start, end), replace(chunk, text=part.rstrip())
