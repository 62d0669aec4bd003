"""The main content: structure overrules scores."""

import numpy as np
import pytest

from benchmarks import corpora as labelled
from plainpage import convert
from plainpage.document.markdown import write_markdown
from plainpage.extract.content import content_of
from plainpage.extract.source import read_source
from plainpage.options import Options
from tests.origin import PROSE

POSTS = [f"Post {name}. {PROSE}" for name in ("one", "two", "three", "four")]


def chosen(html):
    """The Markdown if the model doubted exactly those blocks that have a question mark."""
    source = read_source(html, "https://example.com/", Options())

    class Fixed:
        def probabilities(self, features):
            return np.array(
                [0.1 if "?" in run.text or not run.text else 0.95 for run in source.layout.runs],
                "f4",
            )

    return write_markdown(content_of(source, Options(), Fixed()))


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("<pre>x?</pre>", "```\nx?\n```"),
        ("<ul><li>a long item<li>b?</ul>", "- a long item\n- b?"),
        (
            "<table><tr><th>a?<th>b<tr><td>c?<td>d?</table>",
            "| a? | b |\n| --- | --- |\n| c? | d? |",
        ),
        ("<figure><img src=i><figcaption>a?</figure>", "![](https://example.com/i)\n\na?"),
        ("<h2>Why?</h2>", "## Why?"),
    ],
)
def test_structures_inside_the_content_stay_whole(inner, expected):
    html = (
        f"<p>Menu?</p><div><p>{POSTS[0]}</p>{inner}<p>{POSTS[1]}</p></div><p>Share?</p><img src=ad>"
    )
    assert chosen(html) == f"{POSTS[0]}\n\n{expected}\n\n{POSTS[1]}"


def test_every_post_of_a_thread_stays():
    posts = "".join(
        f"<div><p>Joined?</p><div class=post-body><p>{text}</p></div></div>"
        for text in [*POSTS, "Ok?"]
    )
    assert chosen(posts) == "\n\n".join([*POSTS, "Ok?"])


def test_a_cited_note_stays():
    html = f"<p>{PROSE}<sup><a href=#n>1</a></sup></p><p>Share?</p><ol><li id=n>Is it so?</ol>"
    assert chosen(html) == f"{PROSE}[^1]\n\n[^1]: Is it so?"


def test_a_quoted_post_is_not_said_again():
    html = f"<p>{POSTS[0]}</p><blockquote><p>{POSTS[0]}</p></blockquote><p>{POSTS[1]}</p>"
    assert chosen(html) == "\n\n".join(POSTS[:2])


def test_a_copy_for_another_screen_width_goes():
    section = "<div>" + "".join(f"<p>{text}</p>" for text in POSTS) + "</div>"
    assert chosen(f"{section}<p>Menu?</p>{section}") == "\n\n".join(POSTS)


@pytest.mark.parametrize(
    "html", ["<nav><a href=/>Home</a></nav>", "<footer>©</footer>", "<div role=dialog>Hi"]
)
def test_a_page_with_text_is_never_empty(html):
    assert convert(html).text


@pytest.mark.parametrize(
    "sentence",
    [
        "น้ำขึ้นวันละสองครั้งและนายท่าจดบันทึกความสูงของน้ำทุกครั้งเป็นเวลาหลายปี ",
        "يرتفع المد مرتين في اليوم، ويسجل مدير الميناء ارتفاعه في كل مرة. ",
        "ज्वार दिन में दो बार आता है और बंदरगाह का अधिकारी हर बार उसकी ऊँचाई लिखता है। ",
        "潮水每天涨两次，港务长每次都记下水位。",
    ],
)
def test_any_script_without_helpful_names(sentence):
    menu = (
        "<div>"
        + "".join(f"<div><a href=/{n}>{sentence[n : n + 6]}</a></div>" for n in range(8))
        + "</div>"
    )
    paragraphs = [(sentence * n).strip() for n in (2, 3, 1, 4)]
    html = f"{menu}<div><h1>{sentence[:8]}</h1>{''.join(f'<p>{p}</p>' for p in paragraphs)}</div>{menu}"
    assert convert(html).text.split("\n\n")[1:] == paragraphs


def test_quality_floor(corpora):
    """Every corpus page converts. WCXB trained the shipped model, so its floor only finds breakage."""
    snippets = labelled.load_snippets(corpora / "snippets")
    texts = [convert(page.body).to_dict()["text"] for page in snippets]
    assert labelled.snippet_scores(snippets, texts)[2] >= 0.93
    pages = labelled.load_wcxb(corpora / "wcxb")
    read = [convert(page.html, page.url or None).to_dict() for page in pages]
    scores = [
        labelled.overlap(labelled.without_headline(found["text"], page.html), page.content)[2]
        for page, found in zip(pages, read, strict=True)
    ]
    assert np.mean(scores) >= 0.885
    assert np.mean(["JavaScript shell" in " ".join(found["warnings"]) for found in read]) < 0.03
