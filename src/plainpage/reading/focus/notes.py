"""The footnotes and link definitions that passages cite."""

from itertools import pairwise

from plainpage.model import tree
from plainpage.model.writers import Writer
from plainpage.model.writers.markdown import write_markdown
from plainpage.reading.gaps import Stretch, with_gaps
from plainpage.reading.labels import DEFINITION, cited_in, label_key
from plainpage.reading.ruler import Ruler


class Notes:
    def __init__(self, ruler: Ruler, write: Writer) -> None:
        self._ruler = ruler
        self._by_label: dict[str, Stretch] = {}
        for child, at in zip(ruler.children, ruler.starts, strict=False):
            match block := child.value:
                case tree.Footnote(label=label):
                    self._by_label.setdefault(label_key(f"^{label}"), (at, at + child.length))
                # Only Markdown shows link definitions. One block may hold hundreds of them.
                case tree.Authored(text, opening="") if DEFINITION.match(text) and write([block]):
                    found = list(DEFINITION.finditer(text))
                    bounds = [*(at + one.start() for one in found), at + child.length]
                    for one, stretch in zip(found, pairwise(bounds), strict=True):
                        self._by_label.setdefault(label_key(one[1]), stretch)

    def cited_by(self, stretches: set[Stretch]) -> list[Stretch]:
        if not self._by_label:
            return []
        labels = cited_in(write_markdown(with_gaps(self._ruler, stretches)))
        return [self._by_label[label] for label in labels if label in self._by_label]
