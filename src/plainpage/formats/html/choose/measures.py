"""What each run is like in itself: its length, letters, links and frame."""

import numpy as np

from plainpage.formats.html.choose import characters as chars
from plainpage.formats.html.choose.arrays import integers
from plainpage.formats.html.choose.characters import Texts
from plainpage.formats.html.layout import Kind, Layout, Run
from plainpage.model import tree

_IDEOGRAPH_WIDTH = 2.5
_TARGET_SAMPLE = 100
_FRAMES = {
    tag: index
    for index, tags in enumerate(
        ("h1", "h2", "h3", "h4 h5 h6", "li", "td th table", "blockquote", "figure", "dt dd"), 1
    )
    for tag in tags.split()
}
_FRAME_COUNT = 10
_ONE_HOT = np.eye(chars.CLASSES, dtype=np.float32)


def link_targets(layout: Layout, runs: list[Run]) -> list[str]:
    """Where each run leads, if it opens or closes with a link."""
    styles, targets = layout.styles, [""] * len(runs)
    for index, run in enumerate(runs):
        if run.linked:
            link = styles[run.start][1]
            if link is None:
                link = styles[run.end - 1 - layout.texts[run.end - 1].isspace()][1]
            if link is not None:
                targets[index] = (link.attr("href") or "#")[:_TARGET_SAMPLE]
    return targets


class Measures:
    """`texts` opens with a sample of each run's text, and `targets` with where each leads."""

    def __init__(self, layout: Layout, runs: list[Run], texts: Texts, targets: Texts) -> None:
        count, styles = len(runs), layout.styles
        whole = [run.text for run in runs]
        lengths = integers(map(len, whole))
        linked = integers([run.linked for run in runs])
        links = integers([run.links for run in runs])
        pieces = integers([run.end - run.start for run in runs])
        marks = integers([styles[run.start][0] for run in runs])
        opens_linked = integers([styles[run.start][1] is not None for run in runs])
        frames = integers([_FRAMES.get(run.frame.tag, 0) if run.frame else 0 for run in runs])
        first_seen: dict[str, int] = {}
        firsts = integers(map(first_seen.setdefault, whole, range(count)))
        repeated, is_later = np.bincount(firsts)[firsts], firsts < np.arange(count)
        counts = texts.class_counts()[:count]
        shares = counts / (texts.lengths[:count, None] + 1)
        last = chars.classes_of("".join([text[-1:] or " " for text in whole]))
        first = texts.first_classes()[:count]
        widths = 1 + (_IDEOGRAPH_WIDTH - 1) * shares[:, chars.IDEOGRAPH]
        self.sizes = (lengths * widths).astype(np.float32)
        self.link_share = np.minimum(linked / np.maximum(lengths, 1), 1)
        self.prose = self.sizes * (1 - self.link_share) * ((self.sizes - 30) / 70).clip(0, 1)
        self.is_heading = (frames >= 1) & (frames <= 4)
        self.is_h1 = frames == 1
        self.is_code = integers([run.kind for run in runs]) == Kind.CODE
        self.is_empty = lengths == 0
        self.ends_sentence = last == chars.STOP
        self.columns = [
            np.log1p(self.sizes) / 3,
            np.minimum(self.sizes, 400) / 200,
            np.minimum(self.sizes, 40) / 40,
            self.link_share,
            self.link_share > 0.9,
            np.log1p(links),
            np.log1p(linked * widths / np.maximum(links, 1)) / 2,
            opens_linked,
            np.log1p(targets.word_counts[:count]),
            # A place on this page: "#" is of no other class.
            (targets.first_classes()[:count] == chars.OTHER),
            np.log1p(pieces) / 2,
            marks & tree.BOLD > 0,
            marks & tree.ITALIC > 0,
            marks & tree.IMAGE > 0,
            self.is_code,
            self.is_empty,
            np.log(repeated) * ~self.is_empty,
            is_later & ~self.is_empty,
            # Capitals and spaces would teach the network English; letters are letters.
            shares[:, : chars.DIGIT].sum(axis=1),
            shares[:, chars.UPPER] > 0.5,
            shares[:, chars.UPPER] * 2,
            shares[:, chars.DIGIT] * 3,
            first == chars.DIGIT,
            first > chars.SPACE,
        ]
        self.tables = [
            np.log1p(counts[:, chars.STOP :], dtype=np.float32),
            _ONE_HOT[last, chars.DIGIT :],
            _ONE_HOT[frames, 1:_FRAME_COUNT],
        ]
