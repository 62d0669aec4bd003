"""The words that `exclude` removed. Embedded data repeats them where no selector can reach."""

import re

from turbohtml import Element, Text

from plainpage.formats.html.layout import lay_out
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.tree import text_nodes
from plainpage.model.words import UNSPACED

# In scripts without spaces, each character stands for a word.
WORD = pattern(rf"(?=\w)[{UNSPACED}]|[^\W{UNSPACED}]+")
_PASSAGE_WORDS = 8


def remove_excluded(content: Element, removed: list[Element]) -> None:
    """Take out each passage that was excluded, and each shorter line that stands alone."""
    if not removed:
        return
    holder = Element("div", None, [Element("div", None, [part]) for part in removed])
    runs = lay_out(holder.remove("script, style")).runs
    lines = {tuple(WORD.findall(run.text)) for run in runs} - {()}
    passages = {
        line[at : at + _PASSAGE_WORDS]
        for line in lines
        for at in range(len(line) - _PASSAGE_WORDS + 1)
    }
    nodes = list(text_nodes(content))
    found = [list(WORD.finditer(node.data)) for node in nodes]
    words = tuple(word[0] for in_node in found for word in in_node)
    is_excluded = [False] * len(words)
    for at in range(len(words)):
        if words[at : at + _PASSAGE_WORDS] in passages:
            is_excluded[at : at + _PASSAGE_WORDS] = [True] * _PASSAGE_WORDS
    end = 0
    for node, in_node in zip(nodes, found, strict=True):
        start, end = end, end + len(in_node)
        if words[start:end] in lines and _stands_alone(node):
            node.extract()
        elif any(is_excluded[start:end]):
            node.data = _without(node.data, in_node, is_excluded[start:end])


def _stands_alone(node: Text) -> bool:
    """Whether it is all of its paragraph, as a name in bold is and a word in bold is not."""
    parent = node.parent
    if isinstance(parent, Element) and parent.tag in ("b", "strong", "em", "i", "a", "span"):
        return len(parent) == 1 and parent.parent is not None and len(parent.parent) == 1
    return parent is not None and len(parent) == 1


def _without(text: str, words: list[re.Match[str]], is_excluded: list[bool]) -> str:
    """A word takes the signs that follow it along."""
    edges = [0, *(word.start() for word in words[1:]), len(text)]
    return "".join([text[edges[n] : edges[n + 1]] for n, out in enumerate(is_excluded) if not out])
