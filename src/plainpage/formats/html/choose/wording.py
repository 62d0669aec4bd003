"""A page's words as hashes: of its runs, its class names, and what it declares."""

from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import Columns, Integers
from plainpage.formats.html.choose.characters import Texts
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.scan import Scan

# A text's words are counted in one byte.
_TEXT_SAMPLE = 100
_NAME_SAMPLE = 70
_SUMMARY_SAMPLE, _DECLARED_SAMPLE = 300, 8000
_LEADING_WORDS = 6
_STEM = 5
_SLOT_BITS = 16


class Bag(NamedTuple):
    """Rows of a table, and the ascending index of the thing that each belongs to."""

    rows: Integers
    owners: Integers
    size: int
    """How many such things there are."""


class Wording:
    """All texts are hashed in one pass. Most names recur, and are hashed once."""

    def __init__(self, scan: Scan, page: Columns) -> None:
        # The page is named by its declared types and by the first folder of its declared address.
        folder = "".join((scan.head.canonical or "").split("/")[3:-1][:1])
        types = [scan.head.first("og:type") or "", folder, *map(types_of, scan.graph.works[:3])]
        names = [name[:_NAME_SAMPLE] for name in (*page.names, " ".join(types))]
        self.box_names = np.array([page.box_tags, page.box_hints]).T
        self.box_names[0, 1] = len(page.names)
        # A body's classes name all that its template has.
        if scan.layout.box_tags[1:2] == ["body"]:
            self.box_names[1, 1] = page.box_hints[0]
        summary = (scan.head.first("description", "og:description") or "")[:_SUMMARY_SAMPLE]
        title = " ".join([*scan.titles.stated[:2], scan.title or ""])
        # Of a long run, the last character is kept too.
        samples = [t if len(t) <= _TEXT_SAMPLE else t[:_TEXT_SAMPLE] + t[-1] for t in page.texts]
        self.texts = Texts(
            [*samples, *names, title, summary, scan.graph.prose()[0][:_DECLARED_SAMPLE]]
        )
        self._count, self._names = len(samples), slice(len(samples), len(samples) + len(names))

    def words(self) -> Bag:
        """The first words of each run."""
        texts, count = self.texts, self._count
        owners, places = (texts.word_counts[:count, None] > np.arange(_LEADING_WORDS)).nonzero()
        return Bag(texts.words[texts.first_words[owners] + places], owners, count)

    def names(self) -> tuple[Bag, Integers]:
        """The words of each name, and each box's kind: its tag, and how its first name begins.

        A long word also gives its beginning and its end, as "relat" and "posts" in "relatedposts".
        """
        texts, names = self.texts, self._names
        words = slice(texts.first_words[names.start], texts.first_words[names.stop])
        starts, sizes, counts = texts.starts[words], texts.sizes[words], texts.word_counts[names]
        stems = np.minimum(sizes, _STEM)
        opening, ending = texts.hashes(np.array([starts, starts + sizes - stems]), stems)
        hashes = np.array([texts.words[words], opening, ending]).T
        is_wanted = sizes[:, None] > (0, _STEM, _STEM + 2)
        owners = np.arange(len(counts)).repeat(3 * counts)[is_wanted.ravel()]
        firsts = opening.take(texts.first_words[names] - words.start, mode="clip")
        kinds = (firsts * (counts > 0))[self.box_names] @ (1, 7)
        return Bag(hashes[is_wanted], owners, len(counts)), kinds

    def overlaps(self) -> np.ndarray:
        """For each run, the share of its words that are in the title, declared, common or unique."""
        texts, count = self.texts, self._count
        slots = texts.words >> (chars.HASH_BITS - _SLOT_BITS)
        pairs = (slots[:-1] * 31 + slots[1:]) & (2**_SLOT_BITS - 1)
        end, title, declared = texts.first_words[[count, -4, -3]].tolist()
        in_title, is_declared = np.zeros((2, 2**_SLOT_BITS), np.bool_)
        in_title[slots[title:declared]] = is_declared[pairs[declared:]] = True
        # The page's commonest words are its language's function words, whatever the language.
        frequency = np.bincount(slots[:end] >> 3)[slots[:end] >> 3]
        found = np.zeros((end + 1, 4), np.bool_)
        found[1:, 0], found[1:, 1] = in_title[slots[:end]], is_declared[pairs[:end]]
        found[1:, 2], found[1:, 3] = frequency > max(3, end / 150), frequency == 1
        # Each flag is a byte of one integer, so that one running sum counts all four.
        sums = found.view(np.uint32).cumsum(dtype=np.uint32)[texts.first_words[: count + 1]]
        counts = (sums[1:] - sums[:-1]).view(np.uint8).reshape(count, 4).T
        shares: np.ndarray = counts / np.maximum(texts.word_counts[:count], 1)
        return shares
