"""Words as spans, and lines of code as text."""

import re
from collections.abc import Container, Iterable

from plainpage.document import model
from plainpage.document.model import Span, merge
from plainpage.document.words import UNSPACED
from plainpage.formats.pdf.sheets import Line, Word

_BOTH_UNSPACED = re.compile(f"[{UNSPACED}]{{2}}")
_MAX_SPACES = 200


def spans_of(words: Iterable[Word], known: Container[str] = ()) -> list[Span]:
    """`known` holds the document's words, which tell a hyphen that only breaks a line."""
    spans: list[Span] = []
    last: Word | None = None
    for word in words:
        if last and last.hyphenated:
            if not last.marks & model.CODE and _is_one_word(last.text[:-1], word.text, known):
                spans[-1] = spans[-1]._replace(text=spans[-1].text[:-1])
        elif last and not word.joins:
            is_wrapped = word.baseline < last.baseline - 1
            if not (is_wrapped and _BOTH_UNSPACED.match(last.text[-1] + word.text[0])):
                spans.append(
                    Span(
                        " ", last.marks & word.marks, word.link if word.link == last.link else None
                    )
                )
        spans.append(Span(word.text, word.marks, word.link))
        last = word
    return merge(span for span in spans if span.text)


def bare(word: str) -> str:
    return word.lower().strip('.,;:()“”"')


def _is_one_word(start: str, end: str, known: Container[str]) -> bool:
    if bare(start + end) in known:
        return True
    is_compound = bare(f"{start}-{end}") in known or (
        bare(start) in known and bare(end) in known and len(start) > 3
    )
    return end[0].islower() and "-" not in start and not is_compound


def code_of(lines: list[Line]) -> str:
    """Spaces are not drawn, so indentation and alignment come back from the words' places."""
    longest = max((word for line in lines for word in line.words), key=lambda word: len(word.text))
    width = max((longest.right - longest.left) / len(longest.text), 1)
    margin = min(line.left for line in lines)
    written = []
    for index, line in enumerate(lines):
        if index and lines[index - 1].baseline - line.baseline > 1.9 * line.size:
            written.append("")
        text, at = "", margin
        for word in line.words:
            least = 0 if word.joins or not text else 1
            text += " " * max(least, min(round((word.left - at) / width), _MAX_SPACES)) + word.text
            at = word.right
        written.append(text)
    return "\n".join(written)
