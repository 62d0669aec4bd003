"""Seeded random pages: whatever the text, a Markdown reader must see that text and no more."""

import random
from html import escape

import pytest
from selectolax.lexbor import LexborHTMLParser

import plainpage
from tests.helpers import markdown, rendered

ATOMS = [
    *"*_`~[]()<>!#|\\&-+=:.\"'$^",
    *("a", "word", "1", "2.", "é", "字", "。", " ", " ", " ", "**", "__", "```", "~~", "---"),
    *(
        "<b>",
        "</p>",
        "<script>",
        "&amp;",
        "&#35;",
        "[x](y)",
        "[^1]",
        "[a]: b",
        "<http://x.y>",
        "a@b.c",
    ),
]
INLINE = ["b", "i", "del", "code", "sup", "span", "a href='/x_(y)'", "a href='/z*'"]
WRAPPERS = [
    "<p>{}</p>",
    "<h2>{}</h2>",
    "<ul><li>{}</li></ul>",
    "<blockquote><ol><li>{}</li></ol></blockquote>",
    "<dl><dt>{}</dt></dl>",
    "<table><tr><th>h<th>h<tr><td>{}<td>c</table>",
]
WRITTEN_TAGS = {
    *("body", "p", "h2", "ul", "ol", "li", "blockquote", "table", "thead", "tbody", "tr", "th"),
    *("td", "strong", "em", "s", "code", "sup", "a", "br", "pre"),
}


def inline_html(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        roll = rng.random()
        if roll < 0.35 and depth < 3:
            tag = rng.choice(INLINE)
            parts.append(f"<{tag}>{inline_html(rng, depth + 1)}</{tag.split()[0]}>")
        elif roll < 0.42:
            parts.append("<br>")
        else:
            parts.append(escape("".join(rng.choices(ATOMS, k=rng.randint(1, 3)))))
    return "".join(parts)


def letters(node):
    return "".join(node.text().split())


@pytest.mark.parametrize("seed", range(8))
def test_text_stays_text(seed):
    rng = random.Random(seed)
    for _ in range(500):
        html = "".join(rng.choice(WRAPPERS).format(inline_html(rng)) for _ in range(2))
        written = markdown(html)
        seen = rendered(written)
        if "```diff" not in written:  # there, a changed line stands twice, with its signs
            assert letters(seen) == letters(LexborHTMLParser(html).body), (html, written)
        assert {node.tag for node in seen.css("*")} <= WRITTEN_TAGS, (html, written)
        assert all("example.com" in link.attributes["href"] for link in seen.css("a")), written


SOUP = """table tr td th ul ol li dl dt dd pre code h1 h2 p div blockquote figure a b img br hr math mi
mfrac sup noscript template slot button form svg select plainpage-note plainpage-math main""".split()  # noqa: SIM905
ATTRIBUTES = [
    *("", "", "", "hidden", "colspan=3", "rowspan=0", "href=#n", "id=n", "start=-4", "src=x"),
    *("class='admonition line math sig gutter'", "role=tablist", "role=tab", "role=tabpanel"),
    *("shadowrootmode=open", "id=S:0", "id=B:0", "class=cm-content", "srcset=,"),
]


@pytest.mark.parametrize("seed", range(4))
def test_tag_soup_converts(seed):
    rng = random.Random(seed)
    for _ in range(200):
        html = "".join(
            rng.choice([f"<{tag} {rng.choice(ATTRIBUTES)}>", f"<{tag}>1", f"</{tag}>", " word "])
            for tag in rng.choices(SOUP, k=rng.randint(1, 60))
        )
        whole, main = (plainpage.convert(html, main=main).to_dict() for main in (False, True))
        assert bool(main["words"]) == bool(whole["words"]), html
