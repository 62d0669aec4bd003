"""Emphasis covers the letters that it covered on the page."""

import random
from html import escape

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.helpers import markdown, rendered

MARKS = {"b": "b", "strong": "b", "i": "i", "em": "i", "del": "s", "s": "s"}
ATOMS = [*'*_~\\`!():"$€。、&', *("a", "word", "1", "é", "字", " ", " ", " * ", "amp;", "❤️")]
LEAVES = ["<code>c</code>", "<a href=/l>l</a>", "<a href=/m><b>m</b>n</a>", "<sup>2</sup>", "<br>"]
WRAPPERS = ["<p>{}", "<h2>{}", "<table><tr><th>h<th>h<tr><td>{}<td>c</table>"]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<b>Name</b>*", r"**Name**\*"),
        ("Model *<i>model</i>", r"Model \**model*"),
        ("<i>a</i>_ \\<i>b</i>", r"*a*\_ \\*b*"),
        ("<b><i>x</i></b><i>y</i>", "***x**y*"),
        ("<b>x</b><i>y</i>", "**x***y*"),
        ("<i>a<b>b</b>c</i>", "*a**b**c*"),
        ("a<b><i>b</i></b>c", "a***b***c"),
        ("<b>a <i>b</i></b><i> c</i>", "**a *b*** *c*"),
        ("<b>Note:</b>text", "**Note**:text"),
        ("<b>a\\ </b><i>b</i>", r"**a\\** *b*"),
        ("word<b>,</b> next", "word, next"),
        ("Brand<i>™</i> tea", "Brand™ tea"),
        ("<s>a</s><i><code>b</code></i>", "<s>a</s><em>`b`</em>"),
        ("<i><code>n</code></i>th", "<em>`n`</em>th"),
        ("was<s>€5</s>", "was<s>€5</s>"),
        ("<b><i>d</i>e<i>f</i></b>", "<strong><em>d</em>e<em>f</em></strong>"),
    ],
)
def test_emphasis(html, expected):
    written = markdown(f"<p>{html}")
    assert written == expected
    assert marked_letters(rendered(written)) == marked_letters(LexborHTMLParser(html).body)


def marked_letters(node, marks=frozenset()):
    """Each sign of the text; a letter or digit comes with its emphasis."""
    found = []
    for child in node.iter(include_text=True):
        if child.tag == "-text":
            found += [(sign, sign.isalnum() and marks) for sign in "".join(child.text().split())]
        else:
            inner = marks | {MARKS[child.tag]} if child.tag in MARKS else marks
            # A heading is bold already.
            found += marked_letters(child, inner | {"b"} if child.tag == "h2" else inner)
    return found


def emphasised(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        roll = rng.random()
        if roll < 0.5 and depth < 3:
            tag = rng.choice(["b", "i", "b", "i", "del"])
            parts.append(f"<{tag}>{emphasised(rng, depth + 1)}</{tag}>")
        elif roll < 0.6:
            parts.append(rng.choice(LEAVES))
        else:
            parts.append(escape("".join(rng.choices(ATOMS, k=rng.randint(1, 2)))))
    return "".join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_every_letter_keeps_its_emphasis(seed):
    rng = random.Random(seed)
    for _ in range(400):
        html = rng.choice(WRAPPERS).format(emphasised(rng))
        written = markdown(html)
        expected = marked_letters(LexborHTMLParser(html).body)
        assert marked_letters(rendered(written)) == expected, (html, written)
