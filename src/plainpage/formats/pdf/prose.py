"""Words as spans, and lines of code as text."""

import re
from collections.abc import Container, Iterable

from plainpage.formats.pdf.lines import Line
from plainpage.formats.pdf.words import Word
from plainpage.model import tree
from plainpage.model.tree import Span
from plainpage.model.words import UNSPACED

BULLETS = "-•◦▪▫■□●○‣⁃·∙–*∗▶►➢\uf0b7\uf0a7\uf0d8"
LEADER = re.compile(r"(?: ?\.){5,} ?")
_BLANK = re.compile("_{5,}")
_BOTH_HANGUL = re.compile("[가-힣]{2}")
_BOTH_UNSPACED = re.compile(f"[{UNSPACED}]{{2}}")
_MAX_SPACES = 200


def spans_of(lines: Iterable[Line], known: Container[str]) -> list[Span]:
    """`known` holds the document's words, which tell whether a line's end parts two words."""
    runs: list[tuple[list[str], int, str | None]] = []

    def add(text: str, marks: int, link: str | None) -> None:
        if runs and runs[-1][1] == marks and runs[-1][2] == link:
            runs[-1][0].append(text)
        else:
            runs.append(([text], marks, link))

    last: Word | None = None
    for line in lines:
        for index, word in enumerate(line.words):
            if last and index == 0 and last.text[-1] == "-" and last.text[-2:-1].isalpha():
                if not last.marks & tree.CODE and _is_one_word(last.text[:-1], word.text, known):
                    runs[-1][0][-1] = last.text[:-1]
            elif last and (not word.joins if index else _wraps_at_space(last, word, known)):
                add(" ", last.marks & word.marks, word.link if word.link == last.link else None)
            add(word.text, word.marks, word.link)
            last = word
    return [Span(_shortened("".join(texts), marks), marks, link) for texts, marks, link in runs]


def _shortened(text: str, marks: int) -> str:
    """Rows of dots and lines to write on say no more for being long."""
    return text if marks & tree.CODE else _BLANK.sub("____", LEADER.sub(" … ", text))


def _wraps_at_space(last: Word, word: Word, known: Container[str]) -> bool:
    seam = last.text[-1] + word.text[0]
    if _BOTH_HANGUL.match(seam):  # Korean has spaces, but its lines also break inside words
        return last.spaced or (bare(last.text) in known and bare(word.text) in known)
    is_cut_url = word.link and word.link == last.link and last.text + word.text in word.link
    return not (last.hyphenated or is_cut_url or _BOTH_UNSPACED.match(seam))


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
            # PDFium takes the small gaps of letter-spaced code for spaces.
            least = 0 if word.joins or not text or 0 <= word.left - at < 0.23 * word.size else 1
            text += " " * max(least, min(round((word.left - at) / width), _MAX_SPACES)) + word.text
            at = word.right
        written.append(text)
    return "\n".join(written)
