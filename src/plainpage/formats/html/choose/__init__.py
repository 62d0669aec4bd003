"""Which runs are the main content: a network scores them, and structure has the last word."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import articles, cut, plain, repeats, structures, threads
from plainpage.formats.html.choose.arrays import Flags, Floats
from plainpage.formats.html.choose.draft import Draft
from plainpage.formats.html.choose.features import describe
from plainpage.formats.html.choose.network import Beliefs, Network, shipped
from plainpage.formats.html.source import Source

# A longer page is scored on a sample: both its ends, and evenly in between.
_MAX_SCORED_RUNS = 12_000

RULES: tuple[Callable[[Draft], None], ...] = (
    cut.doubt_dialogs,
    cut.keep_likely,
    articles.keep_paragraphs,
    articles.trim_edges,
    articles.drop_comments,
    articles.drop_further_stories,
    repeats.drop_copies,
    threads.keep_every_post,
    structures.keep_whole,
    structures.keep_large_tables,
    repeats.drop_echoes,
    articles.drop_teasers,
    articles.keep_lead_caption,
    articles.keep_recipe_facts,
    plain.keep_contents,
    structures.keep_headings_with_sections,
    threads.keep_signed_posts,
    plain.keep_page_without_chrome,
    structures.keep_images_and_rules,
    structures.keep_cited_notes,
    cut.keep_something,
)


class Choice(NamedTuple):
    """One entry for each of the layout's runs."""

    scores: Floats
    kept: Flags


def choose(source: Source, network: Network | None = None) -> Choice:
    count = len(source.layout.runs)
    if not count:
        return Choice(np.zeros(0, np.float32), np.zeros(0, np.bool_))
    everything = sample = np.arange(count)
    if count > _MAX_SCORED_RUNS:
        third = _MAX_SCORED_RUNS // 3
        middle = np.linspace(third, count - third - 1, third).astype(np.intp)
        sample = np.concatenate([everything[:third], middle, everything[-third:]])
    features = describe(source, sample)
    nearest = sample.searchsorted(everything)
    beliefs = Beliefs(*(row[nearest] for row in (network or shipped()).beliefs(features)))
    if source.embedded_from is not None:
        return Choice(beliefs.content, everything >= source.embedded_from)
    draft = Draft(source, beliefs, features.run_paths[nearest])
    for rule in RULES:
        rule(draft)
    return Choice(draft.scores, draft.kept)
