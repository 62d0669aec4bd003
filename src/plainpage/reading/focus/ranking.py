"""Score passages with BM25, counting the words of their labels and neighbours too.

Words of the query that stand close together count for more.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from plainpage.reading.focus.context import Passage
from plainpage.reading.focus.names import Defined, is_identifier
from plainpage.reading.focus.terms import Hits, Question, languages_of, words_of

Places = list[tuple[int, dict[str, float]]]
"""A passage's words that match: the position of each, and its terms with their weights."""

# The share of the best score that a passage needs. A higher bar loses answers.
_MIN_SHARE, _MIN_SHARE_OF_MANY = 0.3, 0.1
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.4
# Below 1, so that one rare word does not outweigh the rest of a question.
_RARITY_POWER = 0.7
_CLOSE_WORDS = 15
_CLOSENESS_WEIGHT = 0.3
_LABEL_WEIGHT = 1.5
_OUTER_LABEL_WEIGHT = 0.5
_NEIGHBOUR_WEIGHT = 0.3
# What a definition adds, as a share of the best score for words: if the query is only its name,
# if the name is an identifier among other words, and if it is an ordinary word among them.
_LONE_NAME = 5.0
_IDENTIFIER = 0.4
_PLAIN_NAME = 0.2
_MENTION = 0.7
_ROW_WEIGHT = 0.8
_DEFINITION_HALF_CHARS = 4000


def rarity_of(having: int, among: int) -> float:
    return float(math.log(1 + (among - having + 0.5) / (having + 0.5)) ** _RARITY_POWER)


def ranked(
    passages: list[Passage],
    query: str,
    lang: str | None,
    names: dict[str, Defined],
    collection: tuple[Question, Hits] | None = None,
) -> dict[Passage, float]:
    """Those that match well enough, best first, with their scores.

    If the passages were picked from a larger `collection`, that gives each term's rarity.
    """
    if words_of(query):
        # The words are split twice, because keeping them all takes many times the page's size.
        counts = Counter(chain.from_iterable(words_of(passage.text) for passage in passages))
        question, rarity = collection or (Question(query, languages_of(lang, counts, query)), {})
        scores = list(_word_scores(passages, question, counts, rarity))
    else:  # an operator, such as @>
        signs = set(query.split())
        scores = [len(signs.intersection(passage.text.split())) for passage in passages]
    unit = max(scores, default=0) or 1
    bonuses = _definition_scores(passages, query, names)
    scores = [score / unit + bonus for score, bonus in zip(scores, bonuses, strict=True)]
    best = max(scores, default=0) or 1
    least = best * (_MIN_SHARE_OF_MANY if collection else _MIN_SHARE)
    good = [(p, score / best) for p, score in zip(passages, scores, strict=True) if score >= least]
    return dict(sorted(good, key=lambda pair: -pair[1]))


def _word_scores(
    passages: list[Passage], question: Question, counts: Counter[str], rarity: Hits
) -> Iterator[float]:
    matches = {word: terms for word in counts if (terms := question.match(word))}
    average = counts.total() / max(1, sum(not passage.is_label for passage in passages))
    hits: dict[Passage, Hits] = {}
    places: dict[Passage, Places] = {}
    for passage in passages:
        if not matches.keys().isdisjoint(own := words_of(passage.text)):
            places[passage] = [
                (at, matches[word]) for at, word in enumerate(own) if word in matches
            ]
            total = _sum((terms, 1) for _, terms in places[passage])
            # A hit counts for less in a long passage, and only once in a label.
            damping = 1 + _LENGTH_WEIGHT * (len(own) / average - 1) if average else 1
            hits[passage] = {
                t: min(n, 1) if passage.is_label else n / damping for t, n in total.items()
            }
    spread = Counter(chain.from_iterable(hits.values()))
    rarity = rarity or {term: rarity_of(n, len(passages)) for term, n in spread.items()}
    for index, passage in enumerate(passages):
        total = _sum((hits[p], weight) for p, weight in _sources(passages, index) if p in hits)
        score = sum([rarity[term] * n / (n + _SATURATION) for term, n in total.items()])
        yield score + _CLOSENESS_WEIGHT * _closeness(places.get(passage, []), rarity)


def _sum(weighted: Iterable[tuple[Hits, float]]) -> Hits:
    total: Hits = {}
    for hits, weight in weighted:
        for term, n in hits.items():
            total[term] = total.get(term, 0) + weight * n
    return total


def _closeness(places: Places, rarity: dict[str, float]) -> float:
    """The most of the query that stands within a few words, as it does in an answer."""
    best = 0.0
    recent: dict[str, tuple[int, float]] = {}
    for at, terms in places:
        for term, weight in terms.items():
            recent[term] = at, weight * rarity[term]
        best = max(best, sum(worth for seen, worth in recent.values() if at - seen < _CLOSE_WORDS))
    return best


def _sources(passages: list[Passage], index: int) -> Iterator[tuple[Passage, float]]:
    """Whose words count for a passage, and for how much."""
    passage = passages[index]
    labels = (*passage.above, passage) if passage.is_label else passage.above
    for label in labels:
        # Several terms may share one definition, and then all are nearest.
        is_nearest = label.above == labels[-1].above
        yield label, _LABEL_WEIGHT if is_nearest else _OUTER_LABEL_WEIGHT
    if not passage.is_label:
        for other in passages[max(index - 1, 0) : index + 2]:
            if other.above == passage.above and not other.is_label:
                yield other, 1 if other is passage else _NEIGHBOUR_WEIGHT


def _definition_scores(
    passages: list[Passage], query: str, names: dict[str, Defined]
) -> Iterator[float]:
    """A definition counts for most at its start, and a row for less than a term or heading."""
    is_lone = len(query.split()) == len(names) == 1
    defining: dict[Passage, float] = defaultdict(float)
    for name, (sureness, definers, mentions) in names.items():
        if is_lone and mentions:
            sureness, definers = _MENTION, list(mentions)
        weight = _LONE_NAME if is_lone else _IDENTIFIER if is_identifier(name) else _PLAIN_NAME
        for passage in definers:
            score = weight * sureness * (1 if passage.is_label else _ROW_WEIGHT)
            defining[passage] = max(defining[passage], score)
    for passage in passages:
        score = defining.get(passage, 0)
        for label in filter(defining.__contains__, passage.above):
            distance = max(passage.start - label.end, 0)
            score = max(score, defining[label] / (1 + distance / _DEFINITION_HALF_CHARS))
        yield score
