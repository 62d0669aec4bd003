"""How well each passage answers a question.

Passages are scored with BM25, which counts the words of their labels and neighbours too, and terms
that stand close together count for more. A passage that defines a name in the question gets a bonus.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

from plainpage.model.words import UNSPACED
from plainpage.reading.terms import Hits, Question, words_of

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
_ROW_WEIGHT = 0.8  # a row or an item defines less surely than a term or a heading
_DEFINITION_HALF_CHARS = 4000
# How sure a definition is, if it is not of exactly the name that was asked for.
_NO_OWNER = 0.8
_OTHER_CASE = 0.7
_OTHER_OWNER = 0.2
_AMONG_WORDS = 0.3

_PART = f"[^\\W{UNSPACED}]+"
_NAME = re.compile(rf"-{{0,2}}{_PART}(?:(?:[.#-]|::){_PART})*(?:\(\))?")
_LIKE_CODE = re.compile(r"^-+[a-zA-Z]|_|[a-z][A-Z]|[a-zA-Z]\w(?:[.#]|::)[a-zA-Z]|\(\)")
_SEPARATOR = re.compile(r"::|#|\.")
_GENERICS = re.compile(r"(?<=\w)<[^()]*>")
_OPTIONAL_PREFIX = re.compile(r"--\[([\w-]+)\]([\w-]+)")
_EXPLANATION = re.compile(r" [-–—|] |: |\t")
_MAX_HEAD_CHARS = 200
_MAX_NAME_WORDS = 3
_MAX_SIGNATURE_WORDS = 6
# Where every line introduces the next, a passage's context would be the whole page.
_MAX_CONTEXT = 100


@dataclass(slots=True, eq=False)
class Passage:
    start: int
    end: int
    text: str
    above: tuple["Passage", ...] = ()
    """The labels that it stands under, outermost first, after its page marker."""
    is_label: bool = False
    """A heading, a defined term, a table's header, or the first line of a long item."""
    heads: Sequence[str] = ()
    """The lines that may name what it defines."""
    about: "Passage | None" = None
    """The prose that it cannot be understood without."""
    sequel: Sequence["Passage"] = ()
    """The start of the block that it introduces, as with a colon."""
    sequel_end: int = 0
    """Where that block ends."""

    def with_context(self) -> list["Passage"]:
        """Itself, and all that must go with it."""
        parts = [self]
        for part in parts:
            # One item of a long list needs the list's introduction, but not its first items.
            is_within = part.end <= self.start < part.sequel_end
            for other in (part.about, *(() if is_within else part.sequel)):
                if other and len(parts) < _MAX_CONTEXT and other not in parts:
                    parts.append(other)
        return parts


Scores = dict[Passage, float]


def rarity_of(having: int, among: int) -> float:
    return float(math.log(1 + (among - having + 0.5) / (having + 0.5)) ** _RARITY_POWER)


def ranked(
    passages: list[Passage], question: Question, min_share: float, rarity: Hits | None = None
) -> tuple[Scores, list[str]]:
    """Those with at least `min_share` of the best score, best first, and the absent identifiers.

    If the passages were picked from a larger collection, that gives each term's `rarity`.
    """
    if question.terms:
        scores = list(_word_scores(passages, question, rarity))
    else:  # an operator, such as @>
        signs = set(question.query.split())
        scores = [len(signs.intersection(passage.text.split())) for passage in passages]
    unit = max(scores, default=0) or 1
    defining, absent = _definitions(passages, question.query)
    scores = [n / unit + _bonus(p, defining) for p, n in zip(passages, scores, strict=True)]
    best = max(scores, default=0) or 1
    good = [(p, n / best) for p, n in zip(passages, scores, strict=True) if n >= min_share * best]
    return dict(sorted(good, key=lambda pair: -pair[1])), absent


def _word_scores(
    passages: list[Passage], question: Question, rarity: Hits | None
) -> Iterator[float]:
    lengths, places = {}, {}
    for passage in passages:
        matches = list(map(question.match, words_of(passage.text)))
        lengths[passage] = len(matches)
        if any(matches):
            places[passage] = list(compress(enumerate(matches), matches))
    average = sum(lengths.values()) / max(1, sum(not passage.is_label for passage in passages))
    hits: dict[Passage, Hits] = {}
    for passage, own in places.items():
        # A hit counts for less in a long passage, and only once in a label.
        damping = 1 + _LENGTH_WEIGHT * (lengths[passage] / average - 1)
        total = _sum((terms, 1) for _, terms in own)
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


def _closeness(places: list[tuple[int, Hits]], rarity: Hits) -> float:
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


def _bonus(passage: Passage, defining: Scores) -> float:
    """A definition counts for most at its start."""
    score = defining.get(passage, 0)
    for label in filter(defining.__contains__, passage.above):
        distance = max(passage.start - label.end, 0)
        score = max(score, defining[label] / (1 + distance / _DEFINITION_HALF_CHARS))
    return score


def _definitions(passages: list[Passage], query: str) -> tuple[Scores, list[str]]:
    """The surest definitions of the query's names, and the identifiers that no passage mentions."""
    names = {name: _parts(name) for name in _NAME.findall(query)}
    is_lone = len(query.split()) == len(names) == 1
    # Nearly every head fails this quick test. A bracket may be that of --[no-]color.
    last_parts = [parts[-1].casefold() for parts in names.values()]
    may_define = re.compile("|".join(map(re.escape, ["[", *last_parts]))).search
    heads = ((p, head) for p in passages for head in p.heads if may_define(head.casefold()))
    by_last_part = defaultdict(list)
    for passage, head in heads:
        for name, weight in _defined_by(head[:_MAX_HEAD_CHARS]).items():
            by_last_part[_parts(name)[-1].casefold()].append((passage, _parts(name), weight))

    defining: Scores = {}
    absent = []
    for name, parts in names.items():
        rivals = by_last_part[parts[-1].casefold()]
        rated = [(p, weight * _likeness(parts, defined)) for p, defined, weight in rivals]
        sureness = max((rating for _, rating in rated), default=0)
        definers = [passage for passage, rating in rated if rating == sureness]
        if (is_identifier := _LIKE_CODE.search(name)) and sureness <= _OTHER_OWNER:
            spelling = name.removesuffix("()").casefold()
            if not (mentions := [p for p in passages if spelling in _spelt_out(p.text).casefold()]):
                absent.append(name)
            elif is_lone:
                sureness, definers = _MENTION, mentions
        weight = _IDENTIFIER if is_identifier else _PLAIN_NAME
        score = sureness * (_LONE_NAME if is_lone else weight)
        for passage in definers:
            own = score if passage.is_label else score * _ROW_WEIGHT
            defining[passage] = max(defining.get(passage, 0), own)
    return defining, absent


def _parts(name: str) -> list[str]:
    return _SEPARATOR.split(name.removesuffix("()"))


def _spelt_out(text: str) -> str:
    """Manuals write --color and --no-color as --[no-]color."""
    return _OPTIONAL_PREFIX.sub(r"--\2 --\1\2", text)


def _defined_by(head: str) -> dict[str, float]:
    """A line's options, the name before a signature's bracket, or the words that open the line."""
    before, bracket, _ = _GENERICS.sub("", _spelt_out(head)).partition("(")
    lead, *explanation = _EXPLANATION.split(before, maxsplit=1)
    names = _NAME.findall(lead)
    if names and names[0].startswith("-"):
        return {name: 1 for name in names if name.startswith("-")}
    is_call = bracket and not explanation and len(names) <= _MAX_SIGNATURE_WORDS
    if names and is_call and (_LIKE_CODE.search(names[-1]) or not before.endswith(" ")):
        return {names[-1]: 1}
    every = _NAME.findall(before)
    opening = every if len(every) <= _MAX_NAME_WORDS else every[:1]
    return {n: 1 if _LIKE_CODE.search(n) or names == [n] else _AMONG_WORDS for n in opening}


def _likeness(asked: list[str], defined: list[str]) -> float:
    """Either may leave out the owner: `glob` and `pathlib.Path.glob` are both `Path.glob`."""
    pairs = list(zip(reversed(asked), reversed(defined), strict=False))
    if any(ours.casefold() != theirs.casefold() for ours, theirs in pairs):
        return _OTHER_OWNER
    likeness = 1 if all(ours == theirs for ours, theirs in pairs) else _OTHER_CASE
    return likeness if len(asked) <= len(defined) else likeness * _NO_OWNER
