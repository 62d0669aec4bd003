"""The passages that best match some words (BM25), in page order, under their headings."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from plainpage.document import Writer, model
from plainpage.document.model import Block
from plainpage.document.words import UNSPACED
from plainpage.reading.ruler import Ruler
from plainpage.reading.sections import heading_of

Stretch = tuple[int, int]

_PASSAGE_CHARS = 600
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75
_CONTEXT_WEIGHT = 0.6
_NEIGHBOUR_WEIGHT = 0.3
_MAX_TRIES = 400
_TERM = re.compile(f"([{UNSPACED}\u0e00-\u0e7f\uac00-\ud7af]+)|[^\\W_{UNSPACED}]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ing|ies|ied|ed|es|ly|(?<!s)s|e|y)$")
_STEM_CHARS = 7
_SENTENCE_END = re.compile(r"[.!?][\"”’)]? (?![a-z])|[。！？\n]")
# A question's own words are rare in prose, and would count for much.
_ASKING = re.compile(
    r"\b(?:how|what|which|why|when|where|who|do|does|did|can|should|i|my|we|you"
    r"|is|are|an?|the|of|to|in|it|its|that)\b",
    re.I,
)


class _Passage(NamedTuple):
    stretch: Stretch
    text: str
    above: tuple[tuple[Stretch, str], ...]
    """The page marker, headings and defined terms that it stands under."""


def terms(text: str) -> list[str]:
    """Stems of words; in scripts without spaces, characters and their pairs."""
    found: list[str] = []
    for match in _TERM.finditer(text.casefold()):
        if run := match[1]:
            found += [*run, *map(str.__add__, run, run[1:])]
        else:
            found.append(_ENDING.sub("", match[0])[:_STEM_CHARS])
    return found


def focus(ruler: Ruler, query: str, write: Writer, most: int) -> list[Block]:
    """Empty if nothing matches."""
    passages = list(_passages(ruler, 0, (), min(_PASSAGE_CHARS, most // 3)))
    scores = _scores(passages, set(terms(_ASKING.sub(" ", query)) or terms(query)))
    ranked = sorted(filter(scores.__getitem__, range(len(scores))), key=lambda i: -scores[i])
    chosen: set[Stretch] = set()
    order: list[set[Stretch]] = []
    used = 0
    for index in ranked[:_MAX_TRIES]:
        passage = passages[index]
        # Under a tight limit, the passage matters more than the headings far above it.
        for above in (passage.above, passage.above[-1:]):
            added = {passage.stretch, *(stretch for stretch, _ in above)} - chosen
            cost = sum(len(write(ruler.blocks(*stretch))) + 2 for stretch in added)
            if used + cost <= most:
                chosen, used = chosen | added, used + cost
                order.append(added)
                break
    while len(write(blocks := _blocks(ruler, chosen))) > most:
        chosen -= order.pop()
    return blocks


def _blocks(ruler: Ruler, stretches: set[Stretch]) -> list[Block]:
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        if joined and joined[-1][1] >= start:
            start = joined.pop()[0]
        joined.append((start, end))
    return [block for stretch in joined for block in ruler.blocks(*stretch)]


def _passages(
    parent: Ruler, offset: int, above: tuple[tuple[Stretch, str], ...], size: int
) -> Iterator[_Passage]:
    headings: list[tuple[int, tuple[Stretch, str]]] = []
    defined: list[tuple[Stretch, str]] = []
    page: list[tuple[Stretch, str]] = []
    was_term = False
    for child, start in zip(parent.children, parent.starts, strict=False):
        stretch = offset + start, offset + start + child.length
        is_term = isinstance(child.value, model.Entry) and child.value.is_term
        if isinstance(child.value, model.PageMarker):
            page = [(stretch, "")]
        elif heading := heading_of(child.value):
            headings = [held for held in headings if held[0] < heading[0]]
            headings.append((heading[0], (stretch, heading[1])))
        elif is_term:
            defined = [*(defined[-2:] if was_term else ()), (stretch, child.text)]
        else:
            context = (*above, *page, *(held for _, held in headings), *defined)
            is_leaf = not child.children or isinstance(child.value, model.Paragraph)
            if isinstance(child.value, model.Rule):
                continue
            if child.length <= size and not isinstance(child.value, model.DefinitionList):
                yield _Passage(stretch, child.text, context)
            elif is_leaf:
                yield from _pieces(child, stretch[0], context, size)
            else:
                yield from _passages(child, stretch[0], context, size)
        was_term = is_term


def _pieces(
    leaf: Ruler, offset: int, above: tuple[tuple[Stretch, str], ...], size: int
) -> Iterator[_Passage]:
    text, start = leaf.text, 0
    while start < leaf.length:
        end, reach = leaf.length, start + size * 3 // 2
        if end > reach:
            ends = [found.end() for found in _SENTENCE_END.finditer(text, start, reach)]
            goal = min(ends, key=lambda at: abs(start + size - at), default=start + size)
            end = leaf.pause_before(start, goal)
        yield _Passage((offset + start, offset + end), text[start:end], above)
        start = end


def _scores(passages: list[_Passage], wanted: set[str]) -> list[float]:
    counts = [Counter(terms(passage.text)) for passage in passages]
    labels = {text: wanted.intersection(terms(text)) for p in passages for _, text in p.above[-2:]}
    contexts = [Counter(t for _, text in p.above[-2:] for t in labels[text]) for p in passages]
    holders = Counter(
        term for own, context in zip(counts, contexts, strict=True)
        for term in wanted if term in own or term in context
    )  # fmt: skip
    rarity = {t: math.log(1 + (len(counts) - n + 0.5) / (n + 0.5)) for t, n in holders.items()}
    average = sum(own.total() for own in counts) / max(len(counts), 1) or 1
    scores = []
    for own, context in zip(counts, contexts, strict=True):
        damping = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * own.total() / average
        hits = {term: own[term] / damping + _CONTEXT_WEIGHT * context[term] for term in rarity}
        scores.append(sum(rarity[term] * n / (n + _SATURATION) for term, n in hits.items()))
    # An answer often sits beside the words that ask for it: the example after its sentence.
    padded = [0.0, *scores, 0.0]
    return [
        score + _NEIGHBOUR_WEIGHT * max(before, after)
        for before, score, after in zip(padded, scores, padded[2:], strict=False)
    ]
