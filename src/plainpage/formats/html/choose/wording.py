"""A page's words as hashes: of its runs, its links, its class names, and what it declares."""

from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import Columns, Integers, integers
from plainpage.formats.html.choose.characters import Texts
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.scan import Scan

# A text's words are counted in one byte.
_TEXT_SAMPLE = 160
_TARGET_SAMPLE = _NAME_SAMPLE = 70
_SUMMARY_SAMPLE, _DECLARED_SAMPLE, _BESIDE_SAMPLE = 500, 12_000, 2000
_LEADING_WORDS = 12
_STEM = 5
_SLOT_BITS = 16
_TARGET_SALT = 0x5A5A5


class Bag(NamedTuple):
    """Rows of a table, and the ascending index of the thing that each belongs to."""

    rows: Integers
    owners: Integers
    size: int
    """How many such things there are."""


def _distinct(texts: list[str]) -> tuple[list[str], Integers]:
    """Each text once, and for each of `texts` its place among those."""
    firsts: dict[str, int] = {}
    first_of = integers(map(firsts.setdefault, texts, range(len(texts))))
    return list(firsts), (first_of == np.arange(len(texts))).cumsum()[first_of] - 1


class Wording:
    """All texts are hashed in one pass. Most names and many links recur, and are hashed once."""

    def __init__(self, scan: Scan, page: Columns) -> None:
        layout, count, boxes = scan.layout, len(page.texts), len(page.starts)
        targets, self.run_targets = _distinct([run.target for run in layout.runs])
        hints = layout.box_hints + [run.hints for run in layout.runs]
        # The page is named by its declared types. A body's classes name all that its template has.
        if layout.box_tags[1:2] == ["body"]:
            hints[1] = ""
        types = [scan.head.first("og:type") or "", *map(types_of, scan.graph.works[:3])]
        hints[0] = " ".join(types)
        names, places = _distinct(layout.box_tags + hints)
        self.box_names, self.run_names = places[: 2 * boxes].reshape(2, -1).T, places[2 * boxes :]
        declared, beside = scan.graph.prose()
        stated = [
            " ".join([*scan.titles.stated[:2], scan.title or ""]),
            (scan.head.first("description", "og:description") or "")[:_SUMMARY_SAMPLE],
            declared[:_DECLARED_SAMPLE],
            beside[:_BESIDE_SAMPLE],
        ]
        # Of a long run, the last character is kept too.
        samples = [t if len(t) <= _TEXT_SAMPLE else t[:_TEXT_SAMPLE] + t[-1] for t in page.texts]
        samples += [target[:_TARGET_SAMPLE] for target in targets]
        self.texts = Texts(samples + [name[:_NAME_SAMPLE] for name in names] + stated)
        self._count, self._names = count, slice(len(samples), len(samples) + len(names))

    def words(self) -> Bag:
        """The first words of each run, and then of each link's address."""
        texts, size = self.texts, self._names.start
        end = texts.first_words[size]
        hashes, owners = texts.words[:end].copy(), texts.owners[:end]
        hashes[texts.first_words[self._count] :] ^= _TARGET_SALT
        is_leading = np.arange(end) - texts.first_words[owners] < _LEADING_WORDS
        return Bag(hashes[is_leading], owners[is_leading], size)

    def names(self) -> tuple[Bag, Integers]:
        """The words of each name, and each box's kind: its tag, and how its first name begins.

        A long word also gives its beginning and its end, as "relat" and "posts" in "relatedposts".
        """
        texts, names = self.texts, self._names
        words = slice(texts.first_words[names.start], texts.first_words[names.stop])
        starts, sizes = texts.starts[words], texts.sizes[words]
        stems = np.minimum(sizes, _STEM)
        opening, ending = texts.hashes(np.array([starts, starts + sizes - stems]), stems)
        hashes = np.array([texts.words[words], opening, ending]).T
        is_wanted = sizes[:, None] > (0, _STEM, _STEM + 2)
        owners = (texts.owners[words] - names.start).repeat(3)[is_wanted.ravel()]
        firsts = opening.take(texts.first_words[names] - words.start, mode="clip")
        kinds = (firsts * (texts.word_counts[names] > 0))[self.box_names] @ (1, 7)
        return Bag(hashes[is_wanted], owners, names.stop - names.start), kinds

    def overlaps(self) -> Integers:
        """Eight rows, that count the words of each run which the page also says elsewhere."""
        texts, count = self.texts, self._count
        slots = texts.words >> (chars.HASH_BITS - _SLOT_BITS)
        pairs = (slots * 31 + np.concatenate([slots[1:], [0]])) & (2**_SLOT_BITS - 1)
        ends = texts.first_words[self._names.stop :].tolist()
        title, summary, declared, beside = map(slice, ends, ends[1:])
        own = slice(texts.first_words[count])
        flags, pair_flags = np.zeros((2, 2**_SLOT_BITS), np.uint8)
        flags[slots[title]] = 128
        flags[slots[summary]] |= 64
        flags[slots[declared]] |= 32
        pair_flags[pairs[summary]] = 16
        pair_flags[pairs[declared]] |= 8
        pair_flags[pairs[beside]] |= 4
        found = flags[slots[own]] | pair_flags[pairs[own]]
        # The page's commonest words are its language's function words, whatever the language.
        frequency = np.bincount(slots[own] >> 3)[slots[own] >> 3]
        found |= (frequency > max(3, own.stop / 150)) * np.uint8(2) | (frequency == 1)
        # Each flag gets a byte of one integer, so that one running sum counts all eight.
        sums = np.zeros(own.stop + 1, np.uint64)
        np.unpackbits(found).view(np.uint64).cumsum(out=sums[1:])
        bounds = sums[texts.first_words[: count + 1]]
        return (bounds[1:] - bounds[:-1]).view(np.uint8).reshape(count, 8).T.astype(np.intp)
