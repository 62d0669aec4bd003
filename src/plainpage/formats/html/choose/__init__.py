"""Which runs are the main content: a network scores them, and a few rules have the last word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plainpage.formats.html.choose import rules
from plainpage.formats.html.choose.arrays import Flags, Floats, reduced
from plainpage.formats.html.choose.draft import Draft, Post, keep_likely
from plainpage.formats.html.choose.network import Network, shipped
from plainpage.formats.html.choose.threads import keep_posts
from plainpage.formats.html.offer import Offer, find_offer
from plainpage.formats.html.scan import Scan
from plainpage.model.options import Options

# A longer page is judged by a sample: both its ends, and evenly in between.
_MAX_SCORED_RUNS = 12_000

RULES = (
    keep_likely,
    rules.keep_like_text,
    rules.keep_own_text,
    rules.drop_named_chrome,
    rules.drop_field_labels,
    rules.drop_comments,
    rules.drop_further_stories,
    rules.keep_whole,
    rules.drop_teasers,
    rules.keep_contents,
    rules.keep_headings_with_sections,
    rules.drop_repeats,
    keep_posts,
    rules.keep_page_without_chrome,
    rules.keep_version_warning,
    rules.keep_images_and_rules,
    rules.keep_cited_notes,
    rules.keep_something,
)


class Choice(NamedTuple):
    scores: Floats
    """For each of the layout's runs, the network's belief that it is content."""
    kept: Flags
    offer: Offer = Offer()
    steps: Sequence[tuple[str, Flags]] = ()
    """Each rule's name, and what was kept after it."""
    posts: Sequence[Post] = ()
    manual: float = 0
    """How likely it is that the page is a manual's."""


def choose(scan: Scan, options: Options, network: Network | None = None) -> Choice:
    count = len(scan.layout.runs)
    if not count:
        return Choice(np.zeros(0, np.float32), np.zeros(0, np.bool_))
    choice = (_judge if count <= _MAX_SCORED_RUNS else _judge_by_sample)(scan, network or shipped())
    kept, steps = choice.kept, [*choice.steps]
    if scan.embedded_from is not None:
        kept[:] = np.arange(count) >= scan.embedded_from
        steps.append(("keep_recovered", kept.copy()))
    offer = find_offer(scan, options)
    kept[offer.runs] = True
    return choice._replace(offer=offer, steps=[*steps, ("keep_offer", kept)])


def _judge(scan: Scan, network: Network) -> Choice:
    draft, steps = Draft(scan, network), []
    for rule in RULES:
        rule(draft)
        draft.kept[draft.headline] = True
        steps.append((rule.__name__, draft.kept.copy()))
    return Choice(draft.scores, draft.kept, Offer(), steps, draft.posts, draft.manual)


def _judge_by_sample(scan: Scan, network: Network) -> Choice:
    """A run that is not in the sample is kept if either of its neighbours there is."""
    everything, third = np.arange(len(scan.layout.runs)), _MAX_SCORED_RUNS // 3
    middle = np.linspace(third, len(everything) - third - 1, third).astype(np.intp)
    sample = np.concatenate([everything[:third], middle, everything[-third:]])
    choice = _judge(reduced(scan, sample), network)
    before, after = sample.searchsorted(everything, "right") - 1, sample.searchsorted(everything)
    steps = [(name, kept[before] | kept[after]) for name, kept in choice.steps]
    return Choice(choice.scores[after], steps[-1][1].copy(), Offer(), steps, (), choice.manual)
