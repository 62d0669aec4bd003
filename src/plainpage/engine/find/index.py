"""The chunks of many pages in SQLite, and the paragraphs among them that best answer a question.

FTS5 picks candidates. Their paragraphs are ranked as for `focus`, and by what tells pages apart.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import apsw

from plainpage.engine.conversion import page_of
from plainpage.engine.find.answer import Answer, Ask, Passage
from plainpage.formats.file import File
from plainpage.model import media
from plainpage.model.errors import Notice
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.urls import without_anchor
from plainpage.reading import ranking
from plainpage.reading.chunks import PASSAGE_CHARS
from plainpage.reading.terms import Hits, Question, Stems, languages_of, words_of

_SCHEMA = """
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;
CREATE TABLE IF NOT EXISTS pages (
    name BLOB PRIMARY KEY, stamp, languages, problem, first, size
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS problems ON pages (problem) WHERE problem IS NOT NULL;
CREATE INDEX IF NOT EXISTS sizes ON pages (languages, size);
CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, text, title, headings, url);
CREATE VIRTUAL TABLE IF NOT EXISTS stems USING fts5(
    head, body, content='', contentless_delete=1, tokenize=ascii
);
CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, value);
CREATE TRIGGER IF NOT EXISTS page_removed AFTER DELETE ON pages
    BEGIN DELETE FROM chunks WHERE number >= old.first AND number < old.first + old.size; END;
CREATE TRIGGER IF NOT EXISTS chunk_removed AFTER DELETE ON chunks
    BEGIN DELETE FROM stems WHERE rowid = old.number; END;
"""
_CANDIDATES = 60
# Scoring takes time for each chunk that matches, so common words only help to order the others.
_MAX_MATCHES = 4000
_MAX_TERMS = 32
_WITH_NEIGHBOURS = 8
_MIN_SHARE = 0.1
_MAX_MISFITS = 5
_GAP = "[…]\n\n"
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
# "See str.strip() for a way to ..." opens like a signature, and goes on as a sentence.
_MENTION = re.compile(r"\w+ [^(]*\(\)(?: [a-z]+){4}")
_MARKUP = re.compile(r"[\\`*]|^[-|#> ]+", re.M)
_ABSENT = "The pages that were searched do not mention {}. Any passages here are only the nearest."


@dataclass(slots=True, eq=False, kw_only=True)
class _Paragraph(ranking.Passage):
    """It starts where the one before it on its page ends."""

    shown: Passage
    cover: float = 0
    """The share of the question that it has. Rare words count for more."""


class Index:
    def __init__(self, path: str = ":memory:") -> None:
        self.database = apsw.Connection(path)
        self.database.set_busy_timeout(30_000)
        self.rows(_SCHEMA)
        self._stems_of = lru_cache(50_000)(self._stem)
        self._stemmers = lru_cache(Stems)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        return self.database.execute(sql, values).fetchall()

    def _stem(self, word: str, languages: frozenset[str]) -> str:
        stems = self._stemmers(languages)
        return " ".join(stems.of(word) | stems.of_parts(word))

    def add(
        self,
        name: bytes,
        title: str,
        lang: str | None,
        chunks: Sequence[tuple[str, list[str], str]],
        stamp: int = 0,
        problem: str | None = None,
    ) -> None:
        """In place of any page of that name."""
        counts = Counter(words_of(" ".join(text for text, _, _ in chunks[:20])))
        languages = frozenset(languages_of(lang, counts, title) - {""})

        def stems(text: str) -> str:
            return " ".join([self._stems_of(word, languages) for word in words_of(text)])

        with self.database:
            self.rows("DELETE FROM pages WHERE name = ?", name)
            # A number is left out between pages, so that no two pages have neighbours.
            [(first,)] = self.rows("SELECT coalesce(max(number), 0) + 2 FROM chunks")
            for number, (text, headings, url) in enumerate(chunks, first):
                row = number, text, title, json.dumps(headings), url
                self.rows("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", *row)
                words = stems(" ".join(dict.fromkeys([title, *headings]))), stems(text)
                self.rows("INSERT INTO stems (rowid, head, body) VALUES (?, ?, ?)", number, *words)
            page = name, stamp, " ".join(sorted(languages)), problem, first, len(chunks)
            self.rows("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", *page)

    def cover(self, query: str) -> float:
        """The largest share of the question that one of the best paragraphs has."""
        best, absent = self._ranked(query, _CANDIDATES)
        return 0 if absent else _cover_of(best)

    def filled(self, answer: Answer, ask: Ask) -> Answer:
        """With the best paragraphs that fit, if any is relevant."""
        best, absent = self._ranked(ask.question, max(ask.max // 100, _CANDIDATES))
        if absent:
            warning = Notice("IDENTIFIER_ABSENT", _ABSENT.format(", ".join(absent)))
            answer = replace(answer, warnings=[*answer.warnings, warning])
        if _cover_of(best) < _MIN_COVER or len(absent) == len(ask.question.split()):
            return answer
        room = ask.max - len(answer.markdown)  # without passages, its last line is at its longest
        return replace(answer, passages=_fitting(best, room, ask.question))

    def _ranked(self, query: str, count: int) -> tuple[list[_Paragraph], list[str]]:
        """Those of so many candidates, best first, and the identifiers that none has."""
        sizes = self.rows("SELECT languages, sum(size) FROM pages GROUP BY 1 ORDER BY 2 DESC")
        # Every word has its English stem too, so a page in a rarer language is still found.
        usual = sizes[0][0].split() if sizes else ()
        question = Question(query, languages_of(None, Counter(words_of(query)), query).union(usual))
        counting = "SELECT count(*) FROM stems(?)"
        spread = {t: self.rows(counting, _any_of(question, [t]))[0][0] for t in question.terms}
        total = sum(size for _, size in sizes)
        rarity = {term: ranking.rarity_of(having, total) for term, having in spread.items()}
        numbers = self._candidates(question, spread, count)
        numbers += [n + side for n in numbers[:_WITH_NEIGHBOURS] for side in (-1, 1)]
        loading = "SELECT * FROM chunks WHERE number IN (SELECT value FROM json_each(?))"
        passages = _passages(self.rows(loading, json.dumps(numbers)))
        scores, absent = ranking.ranked(passages, question, _MIN_SHARE, rarity)
        return _reranked(scores, question, rarity), absent

    def _candidates(self, question: Question, spread: dict[str, int], count: int) -> list[int]:
        terms = sorted(filter(spread.get, spread), key=spread.__getitem__)[:_MAX_TERMS]
        if not terms:
            return []
        rare = sum(total <= _MAX_MATCHES for total in accumulate(map(spread.__getitem__, terms)))
        common = " AND ".join(_any_of(question, [term]) for term in terms[rare:])
        needed = [_any_of(question, terms[:rare])] if rare else []
        needed += [f"({common})"] if len(terms) - rare > 1 or not rare else []
        picking = "SELECT rowid FROM stems(?) ORDER BY bm25(stems, 2, 1) LIMIT ?"
        for required in (" OR ".join(needed), _any_of(question, terms[:1])):
            query = f"({required}) AND {_any_of(question, terms)}"
            if found := self.rows(picking, query, count):
                return [number for (number,) in found]
        return []


def _any_of(question: Question, terms: Iterable[str]) -> str:
    """As FTS5 asks for it. A stem has only letters and digits, so it needs no escape."""
    stems = [stem for stem, stands_for in question.by_stem.items() if stands_for.keys() & terms]
    return "(" + " OR ".join(f'"{stem}"' for stem in stems) + ")"


def _passages(chunks: list[Any]) -> list[ranking.Passage]:
    """The labels of their titles and headings, and then their paragraphs."""
    labels: dict[tuple[str, ...], ranking.Passage] = {}
    paragraphs = []
    for number, text, title, headings, url in chunks:
        chunk, at = Passage(text, title, json.loads(headings), url), number * PASSAGE_CHARS
        above: tuple[ranking.Passage, ...] = ()
        path = (without_anchor(url), *dict.fromkeys([title, *chunk.headings]))
        for depth, name in enumerate(path[1:], 2):
            label = ranking.Passage(at, at, name, above, is_label=True, heads=[name])
            above = (*above, labels.setdefault(path[:depth], label))
        parts = _split(text)
        bounds = pairwise([*range(at, at + len(parts)), at + PASSAGE_CHARS])
        for part, (start, end) in zip(parts, bounds, strict=True):
            words = _MARKUP.sub("", part)
            lines = words.split("\n") if _SENTENCE.search(part) else ()  # contents define nothing
            heads = [line for line in lines if not _MENTION.match(line)]
            shown = replace(chunk, text=part)
            paragraphs.append(_Paragraph(start, end, words, above, heads=heads, shown=shown))
    return [*labels.values(), *paragraphs]


def _split(markdown: str) -> list[str]:
    """Code and what a colon announces stay with the paragraph before."""
    parts = [""]
    for block in _BREAK.split(markdown):
        last = parts[-1].rstrip()
        is_code = len(_FENCE.findall(last)) % 2 or _FENCE.match(block) or "````" in last
        if is_code or last.endswith((":", "：")) or len(last) < _MIN_PARAGRAPH_CHARS:
            parts[-1] += block
        else:
            parts.append(block)
    return [part.rstrip() for part in parts]


def _reranked(first: ranking.Scores, question: Question, rarity: Hits) -> list[_Paragraph]:
    scores = {p: score for p, score in first.items() if isinstance(p, _Paragraph)}
    by_page: defaultdict[ranking.Passage, list[float]] = defaultdict(list)
    for paragraph, score in scores.items():
        by_page[paragraph.above[0]].append(score / (len(by_page[paragraph.above[0]]) + 1))
    wording = set(words_of(question.query.casefold()))

    def share(hits: Hits) -> float:
        return sum(rarity[term] * hit for term, hit in hits.items()) / (sum(rarity.values()) or 1)

    for paragraph in scores:
        text, headings = paragraph.shown.text, " ".join(label.text for label in paragraph.above)
        paragraph.cover = share(hits := question.hits(f"{headings} {paragraph.text}"))
        scores[paragraph] += (
            _TERMS * sum(hits.values()) / (len(rarity) or 1)
            + _HEADINGS * share(question.hits(headings))
            + _WORDING * len(wording.intersection(words_of(text.casefold()))) / (len(wording) or 1)
            + _PAGE * sum(by_page[paragraph.above[0]][:_LEADERS])
            + _LENGTH * abs(len(text) - _BEST_CHARS)
        )
        if text.startswith("```"):
            scores[paragraph] += _CODE
        elif not _SENTENCE.search(text):
            scores[paragraph] += _CONTENTS
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _cover_of(best: list[_Paragraph]) -> float:
    return max((paragraph.cover for paragraph in best[:_LEADERS]), default=0)


def _fitting(best: list[_Paragraph], room: int, query: str) -> list[Passage]:
    sections: dict[tuple[str, ...], list[_Paragraph]] = {}
    texts, misfits = set[str](), 0
    for paragraph in best:
        part = paragraph.shown
        section = (part.url, *part.headings)
        size = len(_GAP + part.text if section in sections else part.markdown) + 2
        if size > room and not texts:
            options = Options(focus=query, max=max(len(part.text) + room - size, 100))
            shorter = page_of(File(part.text, media.MARKDOWN), Request(options=options))
            return [replace(part, text=shorter.markdown)]
        if size <= room and part.text not in texts:
            sections.setdefault(section, []).append(paragraph)
            texts.add(part.text)
            room -= size
        elif size > room and (misfits := misfits + 1) > _MAX_MISFITS:
            break
    return [*map(_joined, sections.values())]


def _joined(paragraphs: list[_Paragraph]) -> Passage:
    """Those under one anchor and heading become one passage, which is ranked as its best."""
    in_order = sorted(paragraphs, key=lambda paragraph: paragraph.start)
    later = [_GAP * (last.end < p.start) + p.shown.text for last, p in pairwise(in_order)]
    return replace(paragraphs[0].shown, text="\n\n".join([in_order[0].shown.text, *later]))
