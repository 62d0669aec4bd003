"""The text directive with which a browser finds a passage: `text=[prefix-,]start[,end][,-suffix]`.

A browser takes the first place that fits. Each term has to be whole words within one block, spelt
as in the page's own text. So terms are short, and avoid whatever we write in our own way.
"""

import math
import re
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple
from urllib.parse import quote

from plainpage.reading.quotes.tokens import (
    EXTRA,
    FORMULA,
    LIST_NUMBER,
    NOTE,
    SEAM,
    STRUCK,
    Alphabet,
    Tokens,
)

_OURS = "".join([EXTRA, NOTE, LIST_NUMBER, FORMULA])
_STOPS = "，。、；：！？"
# Quotation marks may come from a style sheet, and are then not in the page's text.
# Without spaces, only punctuation shows where a browser's dictionary will end a word.
_WORD = re.compile(
    rf"([{_OURS}]).*?\1|~~{SEAM}|{SEAM}~~"
    rf"|(?P<word>[^\s^“”{_OURS}{SEAM}{STRUCK}{_STOPS}]++[{_STOPS}]*+|[{_STOPS}]++)",
    re.S,
)
# To a browser, a word and the raised mark that touches it are one word.
_TOUCHING = re.compile(rf"(?<=\w)[{NOTE}^]|(?<=[{NOTE}^])\w")
_REACH = 600
_MAX_TERM_CHARS = 300
_WHOLE_WORDS = 8
_TERM_WORDS = (4, 8, 16)
_CONTEXT_WORDS = (3, 10)

Word = tuple[int, int]


class Directive(NamedTuple):
    prefix: str
    start: str
    end: str = ""
    suffix: str = ""

    def __str__(self) -> str:
        prefix, start, end, suffix = (quote(term, safe="").replace("-", "%2D") for term in self)
        terms = [prefix and f"{prefix}-", start, end, suffix and f"-{suffix}"]
        return f"text={','.join(filter(None, terms))}"


def directive_for(page: Tokens, start: int, end: int, everything: Tokens) -> tuple[str, bool]:
    """For `page.source[start:end]`, and whether it is sure to lead to that very place.

    `everything` is all the text that a browser would search.
    """
    # These words decide where the browser's match begins.
    openings = {
        str(terms): Tokens(f"{terms.prefix} {terms.start} {terms.suffix}").words
        for terms in _candidates(page.source, start, end)
    }
    alphabet = Alphabet(word for words in openings.values() for word in words)
    letters = alphabet.spell(compress(everything.words, everything.is_outside(EXTRA, LIST_NUMBER)))
    places = {
        text: letters.count(alphabet.spell(words)) if words else 0
        for text, words in openings.items()
    }
    best = min(places, key=lambda text: places[text] or math.inf, default="")
    return best, places.get(best) == 1


def _candidates(text: str, start: int, end: int) -> Iterator[Directive]:
    """The shortest first."""
    least = max(0, start - _REACH)
    for mark in _OURS:  # the search must not start inside such a stretch
        if text.count(mark, 0, least) % 2:
            least = text.rfind(mark, 0, least)
    words = [found.span() for found in _WORD.finditer(text, least, end + _REACH) if found["word"]]
    words = [word for word in words if word[1] - word[0] <= _MAX_TERM_CHARS]
    words = [w for w in words if not any(_TOUCHING.match(text, at) for at in w)] or words
    before = [word for word in words if word[1] <= start][::-1]
    inside = [word for word in words if word[1] > start and word[0] < end]
    after = [word for word in words if word[0] >= end]
    if not inside:
        return

    def term(run: list[Word]) -> str:
        return text[min(run)[0] : max(run)[1]] if run else ""

    def run_of(nearest: list[Word], most: int) -> list[Word]:
        """As many as follow one another with no more than a space between."""
        run = nearest[:1]
        for word in nearest[1:most]:
            left, right = sorted([run[-1], word])
            if (
                text[left[1] : right[0]] not in ("", " ")
                or len(term([*run, word])) > _MAX_TERM_CHARS
            ):
                break
            run.append(word)
        return run

    def context(edge: Word, nearest: list[Word], size: int) -> str:
        """It may lie in the next block, but nothing else may come between."""
        left, right = sorted([edge, nearest[0] if nearest else edge])
        return "" if text[left[1] : right[0]].strip() else term(run_of(nearest, size))

    def terms(size: int) -> Directive:
        if len(run_of(inside, max(size, _WHOLE_WORDS))) == len(inside):
            return Directive("", term(inside))
        first = run_of(inside, size)
        rest = inside[len(first) :]
        # The browser ends at the first place that has the last words.
        for most in _TERM_WORDS:
            last = run_of(rest[::-1], most)
            if text.find(term(last), rest[0][0]) == min(last)[0]:
                break
        return Directive("", term(first), term(last))

    yield from map(terms, _TERM_WORDS)
    # Context from the same block is safest: the page may have something between two blocks.
    contexts = []
    for size in _CONTEXT_WORDS:
        first = run_of(inside, _TERM_WORDS[-1])
        prefix = context(first[0], before, size)
        suffix = context(first[-1], inside[len(first) :] + after, size)
        contexts += [
            terms(_TERM_WORDS[0])._replace(prefix=prefix),
            Directive("", term(first), "", suffix),
            Directive(prefix, term(first), "", suffix),
        ]
    opens_block = len(run_of([inside[0], *before], 2)) == 1
    yield from sorted(contexts, key=lambda directive: opens_block and bool(directive.prefix))
