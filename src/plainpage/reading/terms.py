"""The terms of a question, and the words that match them: by a stem, a start or a part."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from random import Random

from Stemmer import Stemmer, algorithms

from plainpage.model.words import UNSPACED

Hits = dict[str, float]
"""How often, or how well, something has each of a question's terms."""

# Also Thai, Lao, Burmese and Khmer, and Korean, whose endings no stemmer takes off.
_PAIRED = f"{UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7af"
# Accents and vowel signs, which \w does not match.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_WORD = re.compile(f"(?:[^\\W_{_PAIRED}]++|[{_MARKS}])++")
_ONLY_WORDS = bytes([code if chr(code).isalnum() else ord(" ") for code in range(256)])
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
    "|much|many|kind|just|still|must|there|some|instead|give|put|lets?|says?|called"
)
# Articles, pronouns and question words. They tell a page's language, and say nothing in a query.
_FUNCTION_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "en": "a an the of to in on at for by with from into and or as if that this these there it its "
        "is are was be been has have do does did can could should would will i me my we you your "
        "how what which why when where who s t",
        "ca": "el la els les de del un una i que és amb per als com què quan quin quina",
        "cs": "a se na je v že z o pro k jsou nebo jako jak co kdy kde proč který",
        "da": "og at det en den til er som på af med ikke et hvordan hvad hvor hvorfor hvornår jeg",
        "de": "der die das den dem des ein eine einen und oder ist sind zu von mit für auf im ich "
        "man kann wird wie was wann wo warum welche welcher",
        "es": "el la los las de del un una y que en es se por para con cómo qué cuál cuándo dónde",
        "fi": "ja on ei se että oli ovat tai kun myös joka kuin miten mikä mitä miksi missä milloin",
        "fr": "le la les l de des du d un une et ou est en que qu dans pour sur je il elle ce "
        "comment quel quelle quand où pourquoi",
        "hu": "a az és hogy nem egy is vagy meg van ha hogyan mi mit miért hol mikor",
        "id": "yang dan di untuk dengan dari ini itu ke pada adalah apa bagaimana mengapa kapan",
        "it": "il lo la le gli di del della un una e che è per con si come cosa quale quando perché",
        "nl": "de het een van en is dat op te voor met zijn ik hoe wat waar waarom wanneer welke",
        "no": "og å det en den til er som på av med ikke et hvordan hva hvor hvorfor når jeg",
        "pl": "i w z na się nie do że jest to o jak co czy gdzie kiedy dlaczego",
        "pt": "o a os as de do da um uma e que em no na é para com não como qual quando onde",
        "ro": "și de în la cu un o pe este care pentru din să cum ce când unde",
        "ru": "и в на с по для не что это из к у я ли как где когда почему какой",
        "sv": "och att det en den till är som på av med för inte ett hur vad var varför när jag",
        "tr": "ve bir bu için ile de da olarak gibi mi ne nasıl neden nerede hangi",
    }.items()
}
# The stemmer also knows a language by its name, which is that of its script for Greek or Tamil.
_SYNONYMS = {"nb": "no", "nn": "no", "cyrillic": "ru", "devanagari": "hi"}
_MIN_LANGUAGE_SHARE = 0.02
_SAMPLE_TEXTS = 100


def words_of(text: str) -> list[str]:
    """In scripts without spaces, the characters and their pairs."""
    if text.isascii():
        return text.encode().translate(_ONLY_WORDS).decode().split()
    text = _PAUSE.sub(" ", unicodedata.normalize("NFKC", text))
    words = _WORD.findall(text)
    for run in _PAIRED_RUN.findall(text):
        words += [*run, *map(str.__add__, run, run[1:])]
    return words


def usual_words(texts: Sequence[str]) -> Counter[str]:
    """Those of a sample that tells the language. An even one could meet nothing but headings."""
    sample = Random(0).sample(texts, min(len(texts), _SAMPLE_TEXTS))
    return Counter(words_of(" ".join(sample)))


def languages_of(lang: str | None, counts: Counter[str], query: str) -> set[str]:
    """English, the declared language, the one that the words suggest, and those of the query's scripts.

    Many pages declare none, keep their template's, or are only half translated.
    """
    declared = re.split("[^a-z]", (lang or "").strip().lower())[0]
    scripts = {unicodedata.name(word[0], "").partition(" ")[0].lower() for word in words_of(query)}
    named = {"en", declared, *scripts.intersection([*algorithms(), *_SYNONYMS])}
    found = {_SYNONYMS.get(name, name) for name in named}

    def evidence(language: str) -> int:
        # One word alone proves nothing: "os" is also a module.
        own = _FUNCTION_WORDS[language] - _FUNCTION_WORDS["en"]
        return sum(sorted(counts[word] for word in own)[:-1])

    likeliest = max(_FUNCTION_WORDS, key=evidence)
    is_likely = evidence(likeliest) > _MIN_LANGUAGE_SHARE * counts.total()
    return found | {likeliest} if is_likely else found


class Stems:
    """What a word is known by, in some languages. Threads cannot share one."""

    def __init__(self, languages: Iterable[str]) -> None:
        self._stemmers = []
        for language in sorted(languages):
            with suppress(KeyError):
                self._stemmers.append(Stemmer(language, 0).stemWord)

    def of(self, word: str) -> set[str]:
        if word.isdecimal() or _PAIRED_RUN.match(word):
            return {word}
        folded = word[:_MAX_WORD_CHARS].casefold()
        return {_unaccented(stem(folded)) or folded for stem in self._stemmers}

    def of_parts(self, word: str) -> set[str]:
        """Those of "read" and "file", for readFile."""
        if word.islower() or word.isdecimal() or not _HUMP.search(word, 1, _MAX_WORD_CHARS):
            return set()
        return set().union(*map(self.of, _HUMP.split(word[:_MAX_WORD_CHARS])))


class Question:
    def __init__(self, query: str, languages: set[str]) -> None:
        self.query, self.match = query, cache(self._match)
        self._stems = stems = Stems(languages)
        self._by_prefix: defaultdict[str, set[str]] = defaultdict(set)
        self.by_stem: defaultdict[str, Hits] = defaultdict(dict)
        self.terms: dict[str, set[str]] = {}
        """The words that say something, each by one of its stems and with all of them."""
        idle = {word for language in languages for word in _FUNCTION_WORDS.get(language, ())}
        asked = words_of(query)
        # In capitals, WHERE is a keyword.
        kept = [w for w in asked if w.casefold() not in idle or (w.isupper() and len(w) > 1)]
        asked = [word for word in kept if not _ASKING.fullmatch(word)] or kept or asked
        for word in asked:
            for own in map(stems.of, dict.fromkeys([word, *_HUMP.split(word)])):
                self.terms[term := min(own)] = own
                for stem in own:
                    self.by_stem[stem][term] = 1
                    for prefix in _prefixes(stem):
                        self._by_prefix[prefix].add(term)
        # "remove prefix" also asks for removeprefix.
        for pair in pairwise(asked):
            for stem in stems.of("".join(pair)):
                self.by_stem[stem] |= {min(stems.of(word)): 1 for word in pair}
        self._starts = {stem[:_MIN_PREFIX_CHARS] for stem in self.by_stem}

    def hits(self, text: str) -> Hits:
        """The terms that a text has, each with its best match."""
        return dict(sorted(hit for word in words_of(text) for hit in self.match(word).items()))

    def _match(self, word: str) -> Hits:
        """By a shared start (config, configure), by a part (readFile, read), or by its stem."""
        stems, found = self._stems.of(word), Hits()
        for stem in stems:
            if stem[:_MIN_PREFIX_CHARS] in self._starts:  # only to save time
                longer = self._by_prefix.get(stem, ())
                shorter = [t for prefix in _prefixes(stem) for t in self.by_stem.get(prefix, ())]
                found |= dict.fromkeys([*longer, *shorter], _PREFIX_WEIGHT)
        for stem in self._stems.of_parts(word):
            found |= dict.fromkeys(self.by_stem.get(stem, ()), _PART_WEIGHT)
        for stem in stems:
            found |= self.by_stem.get(stem, {})
        return found


def _prefixes(stem: str) -> list[str]:
    """Of words only: 1024 is not like 10240."""
    return [stem[:end] for end in range(_MIN_PREFIX_CHARS, len(stem))] if stem.isalpha() else []


def _unaccented(word: str) -> str:
    return word if word.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", word))
