"""What the network sees of a page. Training and serving both come through here.

The page is a tree of groups over a sequence of runs. A group is a box, or a chain of boxes that
hold the same runs, so that the number of wrappers makes no difference.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plainpage.document import model
from plainpage.extract.choose import characters as chars
from plainpage.extract.choose.arrays import Floats, Integers, indices, integers, range_sums, ranks
from plainpage.extract.choose.characters import Texts
from plainpage.extract.layout import Kind, Run
from plainpage.extract.metadata.jsonld import types_of
from plainpage.extract.source import Source

_TEXT_SAMPLE = 200
_HINT_SAMPLE = 100
_SUMMARY_SAMPLE = 1500
_LEADING_WORDS = 12
_IDEOGRAPH_WIDTH = 2.5
_FRAMES = {
    tag: index
    for index, tags in enumerate(
        ("h1", "h2", "h3", "h4 h5 h6", "li", "td th table", "blockquote", "figure", "dt dd"), 1
    )
    for tag in tags.split()
}
_FRAME_COUNT = 10
_ONE_HOT = np.eye(chars.CLASSES, dtype=np.float32)
_PAGE_TYPES = ("article", "blogposting", "forum", "question", "product", "collection", "itemlist")


class Bag(NamedTuple):
    """Hashed words, and the index of the run or group that each belongs to, ascending."""

    hashes: Integers
    owners: Integers


class Features(NamedTuple):
    runs: Floats
    groups: Floats
    words: Bag
    inline_names: Bag
    group_names: Bag
    sizes: Floats
    """Each run's length, in Latin letters' worth."""
    run_groups: Integers
    """Each run's innermost group."""
    run_headings: Integers
    """The nearest heading at or before each run, else the first run."""
    run_paths: Integers
    """Equal for runs that sit under the same tags and classes: the posts of a thread."""
    group_parents: Integers
    group_starts: Integers
    group_ends: Integers


def describe(source: Source, chosen: Integers) -> Features:
    """The features of the page as if it had only the runs at the `chosen` indices."""
    all_runs = source.layout.runs
    runs = [all_runs[index] for index in chosen.tolist()]
    titles = " ".join([*source.titles.stated[:2], source.title or ""])
    descriptions = (
        source.head.first("description", "og:description"),
        source.graph.first("description"),
    )
    summaries = [(text or "")[:_SUMMARY_SAMPLE] for text in descriptions]
    texts = Texts([run.text[:_TEXT_SAMPLE] for run in runs] + [titles, *summaries])
    headline = -1
    if source.headline:
        headline = min(int(chosen.searchsorted(all_runs.index(source.headline[0]))), len(runs) - 1)

    measures = _Measures(source, runs, texts)
    tree = _Tree(source, chosen, runs)
    rank = np.arange(len(texts.words)) - texts.first_words[texts.owners]
    leading = (rank < _LEADING_WORDS) & (texts.owners < len(runs))
    columns = [
        *measures.columns,
        *_vocabulary_columns(texts, len(runs)),
        *_place_columns(measures, tree, headline),
    ]
    page_values = np.array([_page_values(source, measures, headline)], np.float32)
    tables = [np.array(columns, np.float32).T, page_values.repeat(len(runs), 0), *measures.tables]
    return Features(
        runs=np.concatenate(tables, axis=1),
        groups=np.array(_group_columns(measures, tree, headline), np.float32).T,
        words=Bag(texts.words[leading], texts.owners[leading]),
        inline_names=tree.inline_names,
        group_names=tree.names,
        sizes=measures.sizes,
        run_groups=tree.run_groups,
        run_headings=np.maximum.accumulate(np.arange(len(runs)) * measures.is_heading),
        run_paths=tree.run_paths,
        group_parents=tree.parents,
        group_starts=tree.starts,
        group_ends=tree.ends,
    )


class _Names:
    """The words of tags and classes. Most names recur, so each is hashed once."""

    def __init__(self, names: list[str]) -> None:
        places: dict[str, int] = {}
        self._which = integers([places.setdefault(name, len(places)) for name in names])
        self._texts = Texts(list(places))
        self._hashes, sources = self._texts.with_stems()
        self._bounds = sources.searchsorted(np.arange(len(places) + 1))

    def bag(self, names: slice, owners: Integers) -> Bag:
        firsts, which = self._bounds[:-1], self._which[names]
        counts = (self._bounds[1:] - firsts)[which]
        ends = counts.cumsum()
        positions = np.arange(ends[-1]) + (firsts[which] - ends + counts).repeat(counts)
        return Bag(self._hashes[positions], owners.repeat(counts))

    def first_two_words(self, names: Integers) -> Integers:
        texts, which = self._texts, self._which[names]
        first = texts.first_words[which]
        return texts.words[first] * 31 + texts.words[first + (texts.word_counts[which] > 1)]


class _Measures:
    """What each run is like in itself."""

    def __init__(self, source: Source, runs: list[Run], texts: Texts) -> None:
        count, styles = len(runs), source.layout.styles
        whole = [run.text for run in runs]
        lengths = integers(map(len, whole))
        linked = integers([run.linked for run in runs])
        links = integers([run.links for run in runs])
        pieces = integers([run.end - run.start for run in runs])
        marks = integers([styles[run.start][0] for run in runs])
        frames = integers([_FRAMES.get(run.frame.tag, 0) if run.frame else 0 for run in runs])
        is_code = integers([run.kind for run in runs]) != Kind.TEXT
        first_seen: dict[str, int] = {}
        firsts = integers(map(first_seen.setdefault, whole, range(count)))
        repeated, is_later = np.bincount(firsts)[firsts], firsts < np.arange(count)
        counts = texts.class_counts()[:count]
        shares = counts / (texts.lengths[:count, None] + 1)
        last = chars.classes_of("".join([text[-1:] or " " for text in whole]))
        self.sizes = (lengths * (1 + (_IDEOGRAPH_WIDTH - 1) * shares[:, chars.IDEOGRAPH])).astype(
            np.float32
        )
        self.link_share = np.minimum(linked / np.maximum(lengths, 1), 1)
        self.prose = self.sizes * (1 - self.link_share) * ((self.sizes - 30) / 70).clip(0, 1)
        self.is_heading = (frames >= 1) & (frames <= 4)
        self.is_empty = lengths == 0
        self.ends_sentence = last == chars.STOP
        # Capitals and spaces would teach the network English; letters are letters.
        letters = shares[:, : chars.DIGIT].sum(axis=1)
        self.columns = [
            np.log1p(self.sizes) / 3,
            np.minimum(self.sizes, 400) / 200,
            np.minimum(self.sizes, 40) / 40,
            self.link_share,
            self.link_share > 0.9,
            np.log1p(links),
            np.log1p(pieces) / 2,
            marks & model.BOLD > 0,
            marks & model.ITALIC > 0,
            marks & model.IMAGE > 0,
            is_code,
            self.is_empty,
            np.log(repeated) * ~self.is_empty,
            is_later & ~self.is_empty,
            letters,
            shares[:, chars.UPPER] > 0.5,
            shares[:, chars.UPPER] * 2,
            shares[:, chars.DIGIT] * 3,
            texts.first_classes()[:count] == chars.DIGIT,
            texts.first_classes()[:count] > chars.SPACE,
        ]
        self.tables = [
            np.log1p(counts[:, chars.STOP :], dtype=np.float32),
            _ONE_HOT[last, chars.DIGIT :],
            _ONE_HOT[frames, 1:_FRAME_COUNT],
        ]


def _vocabulary_columns(texts: Texts, count: int) -> list[np.ndarray]:
    """How a run's words relate to the title's, the description's and the page's own."""
    slots = texts.words >> (chars.HASH_BITS - 14)
    bounds = [0, *texts.first_words[count:].tolist(), len(slots)]
    own, *stated = [slots[start:end] for start, end in pairwise(bounds)]
    owners = texts.owners[: len(own)]
    words = np.maximum(texts.word_counts[:count], 1)
    frequency = np.bincount(own, minlength=1 << 14)[own]
    columns = []
    for part in stated:
        present = np.zeros(1 << 14, np.bool_)
        present[part] = True
        found = present[own]
        shared = np.bincount(owners, found, count)
        in_a_row = np.bincount(owners[2:], found[2:] & found[1:-1] & found[:-2], count)
        columns += [shared / words, np.minimum(shared / (len(part) + 1), 1), in_a_row / words]
    # The page's commonest words are its language's function words, whatever the language.
    for flags in (frequency > max(3, len(own) / 150), frequency == 1):
        columns.append(np.bincount(owners, flags, count) / words)
    return columns


class _Tree:
    """The groups, in page order. Group 0 is the page."""

    def __init__(self, source: Source, chosen: Integers, runs: list[Run]) -> None:
        layout = source.layout
        starts = chosen.searchsorted(integers(layout.box_starts))
        ends = chosen.searchsorted(integers(layout.box_ends))
        parents = integers(layout.box_parents)
        boxes = indices(starts < ends)
        opens = (starts < ends) & ((starts != starts[parents]) | (ends != ends[parents]))
        opens[0] = True
        group_of = opens.cumsum() - 1
        self.starts, self.ends, self.parents = starts[opens], ends[opens], group_of[parents[opens]]
        self.run_groups = group_of[integers([run.box for run in runs])]

        tags, hints = layout.box_tags, layout.box_hints
        # A body's classes describe the template, and name every feature that it has.
        names = [
            "body" if tags[box] == "body" else f"{tags[box]} {hints[box][:_HINT_SAMPLE]}"
            for box in boxes.tolist()
        ]
        named = _Names(names + [run.hints[:_HINT_SAMPLE] for run in runs])
        self.names = named.bag(slice(len(names)), group_of[boxes])
        self.inline_names = named.bag(slice(len(names), None), np.arange(len(runs)))
        # A group's kind is its outer box's tag and first name.
        self.kinds = named.first_two_words(indices(opens[boxes]))
        self.depths = self.down(np.ones(len(self.kinds)))
        paths = self.down((self.kinds * 2654435761 >> 8) % 1000003)
        self.run_paths = ranks(paths)

    def down(self, values: np.ndarray) -> np.ndarray:
        """For each run, the sum of `values` over the groups around it."""
        size = self.ends[0] + 1
        steps = np.bincount(self.starts, values, size) - np.bincount(self.ends, values, size)
        return steps[:-1].cumsum()


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))  # type: ignore[no-any-return]


def _place_columns(measures: _Measures, tree: _Tree, headline: int) -> list[np.ndarray]:
    count = len(measures.sizes)
    index = np.arange(count)
    prose_before = measures.prose.cumsum() - measures.prose
    total = measures.prose.sum() + 1
    anchor = max(headline, 0)
    shared_depth = tree.down((tree.starts <= anchor) & (anchor < tree.ends))
    path_prose = np.bincount(tree.run_paths, measures.prose)
    return [
        index / count,
        prose_before / total,
        index == headline,
        index > headline,
        _signed_log(index - anchor) / 3,
        _signed_log((prose_before - prose_before[anchor]) / 100) / 3,
        np.log1p(tree.depths[anchor] - shared_depth),
        np.log1p(tree.depths - shared_depth),
        np.log(np.bincount(tree.run_paths))[tree.run_paths] / 2,
        (path_prose / total)[tree.run_paths] * 2,
        (path_prose / (path_prose.max() + 1))[tree.run_paths],
    ]


def _page_values(source: Source, measures: _Measures, headline: int) -> list[float]:
    stated = " ".join([*map(types_of, source.graph.things), source.head.first("og:type") or ""])
    return [
        headline >= 0,
        np.log1p(measures.prose.sum()) / 5,
        np.log1p(len(measures.sizes)) / 3,
        *[name in stated for name in _PAGE_TYPES],
    ]


def _group_columns(measures: _Measures, tree: _Tree, headline: int) -> list[np.ndarray]:
    sizes = measures.sizes
    per_run = [
        sizes,
        measures.prose,
        sizes * measures.link_share,
        measures.is_heading,
        measures.is_empty,
        measures.ends_sentence,
    ]
    size, prose, linked, headings, images, sentences = range_sums(
        np.array(per_run).T, tree.starts, tree.ends
    ).T
    parents, runs = tree.parents, tree.ends - tree.starts
    kin = ranks(tree.kinds * len(parents) + parents)
    children = np.bincount(parents[1:], minlength=len(parents))
    own_prose = np.bincount(parents[1:], (prose * (runs == 1))[1:], len(parents))
    return [
        np.log1p(size) / 4,
        size / (size[0] + 1),
        prose / (prose[0] + 1),
        prose / (size + 1),
        linked / (size + 1),
        size / (size[parents] + 1),
        prose / (prose[parents] + 1),
        own_prose / (own_prose.max() + 1),
        own_prose / (size + 1),
        np.log(runs) / 2,
        runs == 1,
        np.log1p(size / runs) / 3,
        headings / runs,
        images / runs,
        sentences / runs,
        np.log1p(children) / 2,
        np.log(np.bincount(kin))[kin] / 2,
        tree.starts == tree.starts[parents],
        tree.ends == tree.ends[parents],
        measures.is_heading[tree.starts],
        measures.is_empty[tree.starts],
        (tree.starts <= headline) & (headline < tree.ends),
        tree.ends <= headline,
    ]
