"""The chunks of many pages in SQLite. FTS5 picks candidates, and they are ranked as for `focus`."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import apsw

from plainpage.engine.find.answer import Passage
from plainpage.engine.find.ranking import Ranking, rank
from plainpage.reading.focus.ranking import rarity_of
from plainpage.reading.focus.terms import Question, Stems, languages_of, words_of

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pages (
    name BLOB PRIMARY KEY, stamp, languages, problem, first, last
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS problems ON pages (problem) WHERE problem IS NOT NULL;
CREATE TABLE IF NOT EXISTS languages (languages PRIMARY KEY, chunks);
CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, text, title, headings, url);
CREATE VIRTUAL TABLE IF NOT EXISTS stems USING fts5(
    head, body, content='', contentless_delete=1, tokenize=ascii
);
CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, value);
"""
_CANDIDATES = 60
# Scoring takes time for each chunk that matches, so common words only help to order the others.
_MAX_MATCHES = 4000
_MAX_TERMS = 32
_WITH_NEIGHBOURS = 8


class Index:
    def __init__(self, path: str = ":memory:") -> None:
        self.database = database = apsw.Connection(path)
        database.set_busy_timeout(30_000)
        database.execute(
            f"PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; {_SCHEMA}"
        ).fetchall()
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

        with self.database as database:
            self.remove(name)
            # A number is left out between pages, so that no two pages have neighbours.
            first = database.execute("SELECT coalesce(max(number), 0) + 2 FROM chunks").get
            for number, (text, headings, url) in enumerate(chunks, first):
                row = number, text, title, json.dumps(headings), url
                database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", row)
                head = stems(" ".join(dict.fromkeys([title, *headings])))
                adding = "INSERT INTO stems (rowid, head, body) VALUES (?, ?, ?)"
                database.execute(adding, (number, head, stems(text)))
            spoken = " ".join(sorted(languages))
            page = name, stamp, spoken, problem, first, first + len(chunks) - 1
            database.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", page)
            self._count(spoken, len(chunks))

    def remove(self, name: bytes) -> None:
        removing = "DELETE FROM pages WHERE name = ? RETURNING languages, first, last"
        with self.database as database:
            for languages, first, last in self.rows(removing, name):
                database.execute("DELETE FROM chunks WHERE number BETWEEN ? AND ?", (first, last))
                numbers = [(number,) for number in range(first, last + 1)]
                database.executemany("DELETE FROM stems WHERE rowid = ?", numbers)
                self._count(languages, -len(numbers))

    def _count(self, languages: str, chunks: int) -> None:
        counting = (
            "INSERT INTO languages VALUES (?1, ?2) ON CONFLICT DO UPDATE SET chunks = chunks + ?2"
        )
        self.database.execute(counting, (languages, chunks))

    def rank(self, query: str, chars: int = 0) -> Ranking:
        """Among enough candidates for an answer of so many characters."""
        sizes = self.rows("SELECT * FROM languages ORDER BY chunks DESC")
        # Every word has its English stem too, so a page in a rarer language is still found.
        usual = sizes[0][0].split() if sizes else ()
        question = Question(query, languages_of(None, Counter(words_of(query)), query).union(usual))
        total, spread = sum(chunks for _, chunks in sizes), self._spread(question)
        rarity = {term: rarity_of(having, total) for term, having in spread.items()}
        numbers = self._candidates(question, spread, max(chars // 100, _CANDIDATES))
        numbers += [n + side for n in numbers[:_WITH_NEIGHBOURS] for side in (-1, 1)]
        loading = "SELECT * FROM chunks WHERE number IN (SELECT value FROM json_each(?))"
        chunks = {
            number: Passage(text, title, json.loads(headings), url)
            for number, text, title, headings, url in self.rows(loading, json.dumps(numbers))
        }
        return rank(chunks, query, question, rarity)

    def _spread(self, question: Question) -> dict[str, int]:
        """How many chunks have each term."""
        counting = "SELECT count(*) FROM stems(?)"
        return {
            term: self.database.execute(counting, (_any_of(question, [term]),)).get
            for term in question.terms
        }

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
