"""What the network sees of a page. Training and serving both come through here."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import Floats, Integers, integers, range_sums, ranks
from plainpage.formats.html.choose.characters import Texts
from plainpage.formats.html.choose.groups import Bag, Groups
from plainpage.formats.html.choose.measures import Measures, link_targets
from plainpage.formats.html.layout import Run
from plainpage.formats.html.metadata.jsonld import types_of
from plainpage.formats.html.source import Source

_TEXT_SAMPLE = 200
_SUMMARY_SAMPLE = 1500
_BODY_SAMPLE = 20_000
_QUOTE = 24
_LEADING_WORDS = 16
_PAGE_TYPES = ("article", "blogposting", "forum", "question", "product", "collection", "itemlist")


class Features(NamedTuple):
    runs: Floats
    groups: Floats
    words: Bag
    targets: Bag
    """The words of the address that a run links to."""
    inline_names: Bag
    box_names: Bag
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
    runs = all_runs = source.layout.runs
    if len(chosen) < len(all_runs):
        runs = [all_runs[index] for index in chosen.tolist()]
    titles = " ".join([*source.titles.stated[:2], source.title or ""])
    descriptions = (
        source.head.first("description", "og:description"),
        source.graph.first("description"),
    )
    summaries = [(text or "")[:_SUMMARY_SAMPLE] for text in descriptions]
    texts = Texts([run.text[:_TEXT_SAMPLE] for run in runs] + [titles, *summaries])
    targets = Texts(link_targets(source.layout, runs))
    headline = -1
    if source.headline:
        headline = min(int(chosen.searchsorted(all_runs.index(source.headline[0]))), len(runs) - 1)

    measures = Measures(source.layout, runs, texts, targets)
    groups = Groups(source.layout, chosen, runs)
    rank = np.arange(len(texts.words)) - texts.first_words[texts.owners]
    leading = (rank < _LEADING_WORDS) & (texts.owners < len(runs))
    columns = [
        *measures.columns,
        *_vocabulary_columns(texts, len(runs)),
        *_place_columns(measures, groups, headline),
        _in_stated_body(source, runs),
    ]
    page_values = np.array([_page_values(source, measures, headline)], np.float32)
    tables = [np.array(columns, np.float32).T, page_values.repeat(len(runs), 0), *measures.tables]
    return Features(
        runs=np.concatenate(tables, axis=1),
        groups=np.array(_group_columns(measures, groups, headline), np.float32).T,
        words=Bag(texts.words[leading], texts.owners[leading]),
        targets=Bag(targets.words, targets.owners),
        inline_names=groups.inline_names,
        box_names=groups.box_names,
        group_names=groups.names,
        sizes=measures.sizes,
        run_groups=groups.run_groups,
        run_headings=np.maximum.accumulate(np.arange(len(runs)) * measures.is_heading),
        run_paths=groups.run_paths,
        group_parents=groups.parents,
        group_starts=groups.starts,
        group_ends=groups.ends,
    )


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


def _in_stated_body(source: Source, runs: list[Run]) -> np.ndarray:
    """1 for a run that opens with words of the JSON-LD's article, -1 for one that does not."""
    body = (source.graph.first("articleBody") or "")[:_BODY_SAMPLE]
    if not body:
        return np.zeros(len(runs))
    return integers(
        [0 if len(run.text) < _QUOTE else 1 if run.text[:_QUOTE] in body else -1 for run in runs]
    )


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))  # type: ignore[no-any-return]


def _place_columns(measures: Measures, groups: Groups, headline: int) -> list[np.ndarray]:
    count = len(measures.sizes)
    index = np.arange(count)
    prose_before = measures.prose.cumsum() - measures.prose
    total = measures.prose.sum() + 1
    anchor = max(headline, 0)
    shared_depth = groups.down((groups.starts <= anchor) & (anchor < groups.ends))
    path_prose = np.bincount(groups.run_paths, measures.prose)
    h1s = measures.is_h1.cumsum()
    return [
        index / count,
        prose_before / total,
        index == headline,
        index > headline,
        h1s > h1s[anchor],
        _signed_log(index - anchor) / 3,
        _signed_log((prose_before - prose_before[anchor]) / 100) / 3,
        np.log1p(groups.depths[anchor] - shared_depth),
        np.log1p(groups.depths - shared_depth),
        np.log(np.bincount(groups.run_paths))[groups.run_paths] / 2,
        (path_prose / total)[groups.run_paths] * 2,
        (path_prose / (path_prose.max() + 1))[groups.run_paths],
        index == groups.starts[groups.run_groups],
        index == groups.ends[groups.run_groups] - 1,
        measures.sizes / total,
    ]


def _page_values(source: Source, measures: Measures, headline: int) -> list[float]:
    stated = " ".join([*map(types_of, source.graph.things), source.head.first("og:type") or ""])
    return [
        headline >= 0,
        np.log1p(measures.prose.sum()) / 5,
        np.log1p(len(measures.sizes)) / 3,
        *[name in stated for name in _PAGE_TYPES],
    ]


def _group_columns(measures: Measures, groups: Groups, headline: int) -> list[np.ndarray]:
    sizes, starts, ends = measures.sizes, groups.starts, groups.ends
    per_run = [
        sizes,
        measures.prose,
        sizes * measures.link_share,
        measures.is_heading,
        measures.is_empty,
        measures.ends_sentence,
        measures.is_code,
    ]
    size, prose, linked, headings, images, sentences, code = range_sums(
        np.array(per_run).T, starts, ends
    ).T
    parents, runs = groups.parents, ends - starts
    kin = ranks(groups.kinds * len(parents) + parents)
    children = np.bincount(parents[1:], minlength=len(parents))
    own_runs = np.bincount(groups.run_groups, minlength=len(parents))
    own_prose = np.bincount(groups.run_groups, measures.prose, len(parents))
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
        np.log1p(size / runs) / 3,
        headings / runs,
        images / runs,
        sentences / runs,
        code > 0,
        np.log1p(children) / 2,
        np.log1p(own_runs) / 2,
        np.log(np.bincount(kin))[kin] / 2,
        starts == starts[parents],
        ends == ends[parents],
        measures.is_heading[starts],
        measures.is_empty[starts],
        (starts <= headline) & (headline < ends),
        ends <= headline,
    ]
