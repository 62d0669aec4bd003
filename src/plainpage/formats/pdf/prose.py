"""Words as spans, and lines of code as text."""

import re
from collections.abc import Container, Iterable

from plainpage.formats.pdf.lines import LEADER, Line
from plainpage.formats.pdf.words import Word
from plainpage.model import tree
from plainpage.model.building import lowered
from plainpage.model.tree import Span
from plainpage.model.words import UNSPACED

_DOTS = re.compile(rf" ?(?:{LEADER.pattern}) ?")
_BLANK = re.compile("_{5,}")
_BOTH_HANGUL = re.compile("[가-힣]{2}")
_BOTH_UNSPACED = re.compile(f"[{UNSPACED}\u0e00-\u0eff][^A-Za-z가-힣]|\\d[{UNSPACED}]")
_OWN_HYPHEN = re.compile(r"(?:^\W*(?:\w|self|well|non|cross|half|[A-Z]{2,}s?)|\d\w*)$")
_CONJUNCTIONS = frozenset(["and", "or", "und", "oder"])
_MAX_SPACES = 200


def spans_of(lines: Iterable[Line], known: Container[str]) -> list[Span]:
    """`known` holds the document's words, which tell whether a line's end parts two words."""
    runs: list[tuple[list[str], int, str | None]] = []
    texts: list[str] = []
    marks, link = -1, None
    last: Word | None = None
    for line in lines:
        first = line.words[0]
        for word in line.words:
            if word is not first:
                space = "" if word.joins else " "
            elif last and _is_broken(last, word, known):
                space, texts[-1] = "", texts[-1][:-1]
            else:
                space = " " if last and _wraps_at_space(last, word, known) else ""
            if word.marks == marks and word.link == link:
                texts.append(space + word.text)
            else:
                between = marks & word.marks, link if word.link == link else None
                texts = [word.text]
                if space and between == (marks, link):
                    runs[-1][0].append(space)
                elif space and between != (word.marks, word.link):
                    runs.append(([space], *between))
                else:
                    texts.insert(0, space)
                marks, link = word.marks, word.link
                runs.append((texts, marks, link))
            last = word
    spans = [Span(_shortened("".join(texts), marks), marks, link) for texts, marks, link in runs]
    return lowered(spans) if any(span.marks & tree.SUPERSCRIPT for span in spans) else spans


def _shortened(text: str, marks: int) -> str:
    """Rows of dots and lines to write on say no more for being long."""
    if marks & tree.CODE or not (". ." in text or ".." in text or "……" in text or "__" in text):
        return text
    return _BLANK.sub("____", _DOTS.sub(" … ", text))


def _wraps_at_space(last: Word, word: Word, known: Container[str]) -> bool:
    seam = last.text[-1] + word.text[0]
    if _BOTH_HANGUL.match(seam):  # Korean has spaces, but its lines also break inside words
        return last.spaced or (bare(last.text) in known and bare(word.text) in known)
    if seam[0] in "-‐–—/" and (last.text[:-1].strip("-") or last.joins):
        return word.text in _CONJUNCTIONS and seam[0] == "-"  # as in "pre- and post-war"
    is_cut_url = word.link and bare(last.text + word.text) in word.link.lower() and last.link
    return not (is_cut_url or _BOTH_UNSPACED.match(seam))


def bare(word: str) -> str:
    return word.lower().strip('.,;:()“”"')


def _is_broken(last: Word, word: Word, known: Container[str]) -> bool:
    """Whether the hyphen at a line's end is there only because the line ends."""
    start, end = last.text[:-1], word.text
    if last.text[-1] not in "-‐" or not start[-1:].isalpha() or last.marks & tree.CODE:
        return False
    if bare(start + end) in known:
        return True
    are_words = bare(start) in known and bare(end) in known and len(start) > 3
    is_compound = are_words or bare(f"{start}-{end}") in known
    is_own = is_compound or "-" in start or _OWN_HYPHEN.search(start) or end in _CONJUNCTIONS
    return end[0].islower() and not is_own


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
