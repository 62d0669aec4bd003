"""What the network sees of a page. Training and serving both come through here.

Training standardises each feature, so none needs a scale of its own.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plainpage.formats.html.choose import arrays
from plainpage.formats.html.choose.arrays import Columns, Floats, Groups, Integers, indices
from plainpage.formats.html.declared import types_of
from plainpage.formats.html.scan import Scan
from plainpage.model.words import UNSPACED

CLASSES = 16
(
    LOWER, UPPER, IDEOGRAPH, DIGIT, SPACE, STOP, COMMA, COLON,
    QUESTION, QUOTE, BRACKET, CURRENCY, DIVIDER, ONWARD, COPYRIGHT, OTHER,
) = range(CLASSES)  # fmt: skip
HASH_BITS = 20
WORD_LETTERS = 8
"""A word is known by this many letters, which fit into one integer."""
_MEMBERS = {
    STOP: ".!。！।۔։።",
    COMMA: ",;，、；،؛",
    COLON: ":：",
    QUESTION: "?？؟",
    QUOTE: "\"'“”„‘’«「」『』",
    BRACKET: "()[]{}（）【】",
    DIVIDER: "|/·•-–—｜",
    ONWARD: "…»›→>",
    COPYRIGHT: "©@",
}
_CATEGORIES = {"Lu": UPPER, "Nd": DIGIT, "Zs": SPACE, "Sc": CURRENCY}
# Above the alphabets, only punctuation and symbols differ from their block's default.
_LOOKED_UP = (range(0x600), range(0x1E00, 0x2100), range(0xFF00, 0xFF66))
_MASKS = np.array([256**size - 1 for size in range(WORD_LETTERS + 1)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A text's words are counted in one byte.
_TEXT_SAMPLE = 100
_NAME_SAMPLE, _SUMMARY_SAMPLE, _DECLARED_SAMPLE = 70, 300, 8000
_LEADING_WORDS, _STEM, _SLOT_BITS = 6, 5, 16
_IDEOGRAPH_WIDTH, _NEIGHBOURHOOD = 2.5, 6
# Training cuts longer pages down, so larger figures would mean nothing to the network.
_PAGE_LIMITS = (1, 40_000, 400)
# A link leads to this page, within the site, or to a whole address. A manual's are mostly relative.
_LINK_OPENINGS = {"": 0, "#": 1, "/": 2, "h": 4}
_RELATIVE, _TO_FILE = 8, 16
_LINK_FLAGS = 1 << np.arange(5)[:, None]
_FRAME_NUMBERS = np.arange(1, len(arrays.FRAME_TAGS) + 1)[:, None]
_LAST_CLASSES = np.array([[DIGIT], *([kind] for kind in range(STOP, CLASSES))])


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """For each code point up to U+FFFF: its class, and a byte that ignores case."""
    classes = np.full(0x10000, LOWER, np.uint8)
    folded = np.arange(0x10000)
    classes[0x2100:0x3040] = classes[0xD800:0xF900] = classes[0xFE00:0xFE70] = OTHER
    for first, last in re.findall("(.)-(.)", UNSPACED):
        classes[max(ord(first), 0x3040) : ord(last) + 1] = IDEOGRAPH
    for point in (point for block in _LOOKED_UP for point in block):
        category = unicodedata.category(chr(point))
        classes[point] = _CATEGORIES.get(category, LOWER if category[0] in "LM" else OTHER)
        if category == "Lu":
            folded[point] = ord(chr(point).lower()[0])
    for kind, members in _MEMBERS.items():
        classes[[ord(member) for member in members]] = kind
    classes[0xFFFF] = OTHER
    folded[classes == DIGIT] = ord("0")
    return classes, folded.astype(np.uint8)


class _Texts:
    """A list of texts as arrays. Each ideograph is a word; so is each hump of a camelCase name."""

    def __init__(self, texts: list[str]) -> None:
        self.lengths = arrays.integers(map(len, texts))
        self.offsets = np.ones(len(texts) + 1, np.intp)
        """Where each text begins, and where one more would."""
        self.offsets[1:] += (self.lengths + 1).cumsum()
        joined = " ".join(["", *texts, " " * WORD_LETTERS]).encode("utf-32-le", "surrogatepass")
        self._points = np.frombuffer(joined, np.uint32).astype(np.intp)
        # Past the tables stand emoji, mostly. They all share the last entry.
        classes, letters = (table.take(self._points, mode="clip") for table in _tables())
        self.classes: NDArray[np.uint8] = classes
        self._windows = np.ndarray(len(letters) - WORD_LETTERS, "<u8", letters.data, strides=1)

        in_word, is_ideograph = classes <= DIGIT, classes == IDEOGRAPH
        splits = (classes[1:] == UPPER) & (classes[:-1] == LOWER)
        carries_on = in_word[1:] & in_word[:-1] & ~(splits | is_ideograph[1:] | is_ideograph[:-1])
        self.starts = indices(in_word[1:] > carries_on) + 1
        self.sizes = indices(in_word[:-1] > carries_on) + 1 - self.starts
        self.first_words: Integers = self.starts.searchsorted(self.offsets)
        self.word_counts: Integers = self.first_words[1:] - self.first_words[:-1]
        self.words = self.hashes(self.starts, self.sizes)

    def hashes(self, starts: Integers, sizes: Integers | int) -> Integers:
        """Of the letters at these places. A letter is one byte, so the first one's script is added."""
        letters = self._windows[starts] & _MASKS.take(sizes, mode="clip")
        letters += (self._points.take(starts) & ~0xFF).astype(np.uint64)
        letters *= _MIXER
        hashes: Integers = (letters >> np.uint64(64 - HASH_BITS)).view(np.int64)
        return hashes

    def class_counts(self, count: int) -> Integers:
        """A row for each class, and a column for each of the first `count` texts."""
        owners = np.arange(0, count * CLASSES, CLASSES).repeat(self.lengths[:count] + 1)
        owners += self.classes[1 : self.offsets[count]]
        return np.bincount(owners, minlength=count * CLASSES).reshape(count, CLASSES).T


class Bag(NamedTuple):
    """Rows of a table, and the ascending index of the thing that each belongs to."""

    rows: Integers
    owners: Integers
    size: int
    """How many such things there are."""


class _Wording:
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
        declared = scan.graph.prose[:_DECLARED_SAMPLE]
        self.texts = _Texts([*samples, *names, title, summary, declared])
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
        slots = texts.words >> (HASH_BITS - _SLOT_BITS)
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


class Features(NamedTuple):
    """Numbers, words, and the routes along which the network passes its messages."""

    runs: Floats
    groups: Floats
    weights: Floats
    """How much each run counts in a mean."""
    words: Bag
    names: Bag
    chains: Bag
    """Its rows are the owners of `names`."""
    run_names: Integers
    run_chains: Integers
    group_chains: Integers
    run_senders: Integers
    """Its own group, the one around that, its record, and the page."""
    run_neighbours: Integers
    """The run before, the run after, and the nearest heading above."""
    group_openers: Integers
    """A group's first words often say what it is: "Related products"."""
    order: Integers
    """The runs in page order, and again by their paths. A range is a stretch of this."""
    run_starts: Integers
    run_ends: Integers
    """The ranges before a run, after it, and of its path."""
    group_starts: Integers
    group_ends: Integers
    """The ranges of a group, and of its series."""
    tour: Integers
    """Each group, once where it opens and once where it closes."""
    tour_signs: Floats
    run_stops: Integers
    """How much of the tour precedes each run."""


class _Measures:
    """What each run is like in itself: its length, letters and links."""

    def __init__(self, page: Columns, wording: _Wording) -> None:
        count, texts = len(page.texts), wording.texts
        self.classes = texts.class_counts(count)
        self.shares = self.classes[UPPER:SPACE] / (texts.lengths[:count] + 1)
        """Of capitals, ideographs and digits."""
        self.sizes = page.lengths * (1 + (_IDEOGRAPH_WIDTH - 1) * self.shares[1])
        self.link_share = page.linked / np.maximum(page.lengths, 1)
        self.unlinked = self.sizes * (1 - self.link_share)
        self.prose = self.unlinked * np.interp(self.sizes, (30, 100), (0, 1))
        self.last = texts.classes[texts.offsets[1 : count + 1] - 2]
        self.is_empty = page.lengths == 0
        self.is_repeat = (page.firsts < np.arange(count)) > self.is_empty
        self.overlaps = wording.overlaps()


def describe(scan: Scan, page: Columns) -> tuple[Features, Groups]:
    wording = _Wording(scan, page)
    names, box_kinds = wording.names()
    groups, measures = Groups(page, box_kinds), _Measures(page, wording)
    count, size = len(page.texts), len(groups.starts)
    index = np.arange(count)
    headline = scan.headline_indices[0] if scan.headline else -1
    path_sizes = np.bincount(groups.run_paths)
    path_ends = (path_sizes.cumsum() + count)[groups.run_paths]
    path_starts = path_ends - path_sizes[groups.run_paths]
    worded = np.concatenate([indices(page.lengths), [count]])
    borders = np.concatenate([groups.starts, groups.ends])
    tour = borders.argsort(kind="stable")
    previous, following = np.maximum(index - 1, 0), np.minimum(index + 1, count - 1)
    heading_above = np.maximum.accumulate(index * page.is_heading)
    near_starts = np.maximum(index - _NEIGHBOURHOOD, 0)
    near_ends = np.minimum(index + _NEIGHBOURHOOD + 1, count)
    senders = [groups.run_groups, groups.parents[groups.run_groups], groups.run_records, index * 0]
    chains = groups.box_chains
    return Features(
        runs=_run_table(scan, page, measures, groups, headline),
        groups=_group_table(page, measures, groups, headline),
        weights=np.sqrt(measures.sizes + 1, dtype=np.float32)[:, None] / 8,
        words=wording.words(),
        names=names,
        chains=Bag(wording.box_names.ravel(), chains.repeat(2), int(chains[-1]) + 1),
        run_names=page.run_hints,
        run_chains=groups.run_chains,
        group_chains=chains[groups.boxes],
        run_senders=np.array(senders).T,
        run_neighbours=np.array([previous, following, heading_above]).T,
        group_openers=np.minimum(worded[worded.searchsorted(groups.starts)], groups.ends - 1),
        order=np.concatenate([index, groups.run_paths.argsort(kind="stable")]),
        run_starts=np.array([near_starts, index, path_starts]).T,
        run_ends=np.array([index + 1, near_ends, path_ends]).T,
        group_starts=np.array([groups.starts, groups.series_starts]).T,
        group_ends=np.array([groups.ends, groups.series_ends]).T,
        tour=tour % size,
        tour_signs=np.where(tour < size, np.float32(1), np.float32(-1))[:, None],
        run_stops=borders[tour].searchsorted(index, "right"),
    ), groups


def _table(amounts: list[np.ndarray], plain: list[np.ndarray], *blocks: np.ndarray) -> Floats:
    """A column for each amount's logarithm, each plain value, and each row of the blocks."""
    logarithms = np.log1p(np.maximum(np.array(amounts, np.float32), 0))
    return np.concatenate([logarithms, np.array(plain, np.float32), *blocks], dtype=np.float32).T


def _run_table(scan: Scan, page: Columns, own: _Measures, groups: Groups, headline: int) -> Floats:
    count, paths = len(page.texts), groups.run_paths
    index, anchor = np.arange(count), max(headline, 0)
    prose_before = own.prose.cumsum() - own.prose
    prose_since = (prose_before - prose_before[anchor]) / 100
    total, path_prose = own.prose.sum() + 1, np.bincount(paths, own.prose)[paths]
    holds_headline = (groups.starts <= anchor) & (anchor < groups.ends)
    shared_depth = groups.down(holds_headline)
    menus = arrays.integers(scan.layout.menus.values()).searchsorted(index, "right")
    targets = [run.target for run in scan.layout.runs]
    links = [_LINK_OPENINGS.get(t[:1], _RELATIVE) + _TO_FILE * (".htm" in t) for t in targets]
    page_sizes = np.minimum([headline >= 0, total, count], _PAGE_LIMITS)
    of_page = np.log1p(page_sizes)[:, None].repeat(count, 1)
    amounts = [
        own.sizes,
        np.bincount(page.firsts)[page.firsts] * ~own.is_empty,
        np.bincount(paths)[paths],
        shared_depth[anchor] - shared_depth,
        groups.down(~holds_headline),
        index - anchor,
        anchor - index,
        prose_since,
        -prose_since,
    ]
    plain = [
        np.minimum(own.sizes, 400) / 100,
        own.sizes / total,
        own.link_share,
        own.is_empty,
        own.is_repeat,
        own.shares[0],
        own.shares[2],
        index / count,
        prose_before / total,
        index == headline,
        np.sign(menus - menus[anchor]),
        path_prose / total,
        path_prose / (path_prose.max() + 1),
        index == groups.starts[groups.run_groups],
        index == groups.ends[groups.run_groups] - 1,
    ]
    punctuation = np.log1p(own.classes[STOP:], dtype=np.float32)
    endings, frames = own.last == _LAST_CLASSES, page.frames == _FRAME_NUMBERS
    link_kinds = arrays.integers(links) & _LINK_FLAGS > 0
    return _table(amounts, plain, punctuation, own.overlaps, endings, frames, link_kinds, of_page)


def _group_table(page: Columns, own: _Measures, groups: Groups, headline: int) -> Floats:
    starts, ends, parents = groups.starts, groups.ends, groups.parents
    per_run = [own.sizes, own.prose, own.unlinked, own.sizes * own.overlaps[1]]
    sums = arrays.range_sums(np.array([*per_run, own.sizes * own.is_repeat]), starts, ends)
    sizes, runs = sums[:2] + 1, ends - starts
    size, own_prose = sizes[0], np.bincount(groups.run_groups, own.prose, len(parents))
    series_ratio = np.bincount(groups.series, size)[groups.series] / size
    plain = [
        own_prose / (own_prose.max() + 1),
        own_prose / size,
        starts == starts[parents],
        ends == ends[parents],
        page.is_heading[starts],
        own.is_empty[starts],
        (starts <= headline) & (headline < ends),
        ends <= headline,
    ]
    shares = sizes / sizes[:, :1], sizes / sizes.take(parents, axis=1), sums[1:] / size
    return _table([size, runs, groups.series_sizes, series_ratio], plain, *shares)
