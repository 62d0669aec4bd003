"""Which words of a page stand for which words of a query."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import pairwise

from plainpage.model.words import UNSPACED
from plainpage.reading.focus.languages import function_words, languages_of, stemmers

# Also Thai, Lao, Burmese and Khmer, and Korean, whose endings no stemmer takes off.
_PAIRED = f"{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7af"
# Accents and vowel signs, which \w does not match.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(f"(?:[^\\W_{_PAIRED}]++|[{_MARKS}])++")
_PAIRED_RUN = re.compile(f"[{_PAIRED}]+")
_PAUSE = re.compile("[\u3000-\u3004\u3008-\u3020\u30fb]")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f]")
_MAX_WORD_CHARS = 60
_MIN_PREFIX_CHARS = 4
_PART_WEIGHT = 0.7
_PREFIX_WEIGHT = 0.6
# A question's own words are rare in a manual, and would count for much.
_ASKING = re.compile(
    "about|between|differences?|get|happens?|make|means?|need|possible|several|use|using|want|way|works?"
)


def words_of(text: str) -> list[str]:
    """In scripts without spaces, the characters and their pairs."""
    if text.isascii():
        return _WORD.findall(text)
    text = _PAUSE.sub(" ", unicodedata.normalize("NFKC", text))
    words = _WORD.findall(text)
    for run in _PAIRED_RUN.findall(text):
        words += [*run, *map(str.__add__, run, run[1:])]
    return words


def matches_of(query: str, lang: str | None, counts: Counter[str]) -> dict[str, dict[str, float]]:
    """For those of the page's words that match: the query's terms, each with how well it does."""
    asked = words_of(query)
    languages = languages_of(lang, counts, asked)
    idle = function_words(languages)
    # In capitals, WHERE is a keyword.
    kept = [w for w in asked if w.casefold() not in idle or (w.isupper() and len(w) > 1)] or asked
    matcher = _Matcher([word for word in kept if not _ASKING.fullmatch(word)] or kept, languages)
    return {word: terms for word in counts if (terms := matcher.terms(word))}


class _Matcher:
    def __init__(self, asked: list[str], languages: set[str]) -> None:
        self._stemmers = stemmers(languages)
        self._by_stem: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._by_prefix: defaultdict[str, set[str]] = defaultdict(set)
        for word in asked:
            for part in dict.fromkeys([word, *_HUMP.split(word)]):
                stems = self._stems(part)
                term = min(stems)
                for stem in stems:
                    self._by_stem[stem][term] = 1
                    for prefix in _prefixes(stem):
                        self._by_prefix[prefix].add(term)
        # "remove prefix" also asks for removeprefix.
        for pair in pairwise(asked):
            for stem in self._stems("".join(pair)):
                self._by_stem[stem] |= {min(self._stems(word)): 1 for word in pair}

    def terms(self, word: str) -> dict[str, float]:
        """By a shared start (config, configure), by a part (readFile, read), or by its stem."""
        if _PAIRED_RUN.match(word):
            return self._by_stem.get(word, {})
        stems = self._stems(word)
        found: dict[str, float] = {}
        for stem in stems:
            longer = self._by_prefix.get(stem, ())
            shorter = [term for start in _prefixes(stem) for term in self._by_stem.get(start, ())]
            found |= dict.fromkeys([*longer, *shorter], _PREFIX_WEIGHT)
        if not word.islower() and len(parts := _HUMP.split(word[:_MAX_WORD_CHARS])) > 1:
            for stem in set().union(*map(self._stems, parts)):
                found |= dict.fromkeys(self._by_stem.get(stem, ()), _PART_WEIGHT)
        for stem in stems:
            found |= self._by_stem.get(stem, {})
        return found

    def _stems(self, word: str) -> set[str]:
        if _PAIRED_RUN.match(word):
            return {word}
        folded = word[:_MAX_WORD_CHARS].casefold()
        return {_unaccented(stem(folded)) or folded for stem in self._stemmers}


def _prefixes(stem: str) -> list[str]:
    """Of words only: 1024 is not like 10240."""
    return [stem[:end] for end in range(_MIN_PREFIX_CHARS, len(stem))] if stem.isalpha() else []


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))
