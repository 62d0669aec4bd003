"""The shipped model, on pages that any chooser should get right."""

import numpy as np
import pytest

import plainpage
from benchmarks import corpora as labelled
from plainpage import convert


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


def test_a_page_that_is_judged_by_a_sample_keeps_all_its_entries():
    entries = "".join(f"<div><p>Entry {n} is <code>f{n}()</code>.</p></div>" for n in range(16_000))
    footer = "<div class=footer><p>Copyright by the harbour office.</p></div>"
    html = (
        f"<main><h1>Index</h1>{entries}</main><div class=sidebar><a href=/>Home</a></div>{footer}"
    )
    text = plainpage.convert(html).text
    assert text.count("Entry") == 16_000 and "Home" not in text
