"""Content from embedded data: only when the page lacks it, and never in silence."""

import json
from html import escape

import pytest

from plainpage import convert
from tests.origin import PROSE, article

POSTS = [f"Post {name}. {PROSE}" for name in ("one", "two", "three", "four")]
STORY = [
    "The wheel at the bottom of Ford Lane turned on Saturday for the first time in forty years.",
    "Volunteers spent three summers clearing the channel, and a fourth replacing the oak paddles.",
    "Most of the effort went into the sluice, which had rusted solid and now opens with one handle.",
    "Flour will not be on sale until the stones have been dressed, which is planned for the spring.",
    "Until then the mill opens on the first Sunday of each month for anyone who wants to have a look.",
    "The trust that owns the building hopes to add a small bakery once the roof has been repaired.",
]


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def _script(kind, value):
    return f'<script type="application/{kind}">{json.dumps(value).replace("</", "<" + chr(92) + "/")}</script>'


_STREAM = {
    "posts": [{"cooked": f"<p>{text}</p>"} for text in POSTS],
    "suggested": [{"cooked": "<p>Other</p>"}],
}


@pytest.mark.parametrize(
    "carrier",
    [
        "<noscript><main>"
        + "".join(f"<div class=post><p>{text}</p></div>" for text in POSTS)
        + "</main></noscript>",
        f'<div hidden data-preloaded="{escape(json.dumps({"topic": json.dumps(_STREAM)}))}"></div>',
        _script("json", _STREAM),
        _script("ld+json", {"@type": "NewsArticle", "articleBody": "\n".join(POSTS)}),
        _script(
            "ld+json",
            {
                "@type": "Question",
                "text": POSTS[0],
                "suggestedAnswer": [{"text": t} for t in POSTS[1:]],
            },
        ),
    ],
    ids=["noscript", "attribute", "script", "article", "question"],
)
def test_content_outside_the_visible_page_is_used_only_when_that_lacks_it(carrier):
    expected = "\n\n".join(["Tides", *POSTS])
    page = convert(f"<title>Tides</title><body><div id=app></div><script src=a></script>{carrier}")
    (warning,) = page.warnings
    assert page.text == expected and "recovered from" in warning
    assert (
        convert(article(body="".join(f"<p>{text}</p>" for text in POSTS)) + carrier).text
        == expected
    )


def test_a_summary_in_jsonld_does_not_replace_the_article():
    summary = _script(
        "ld+json",
        {"@type": "Article", "articleBody": "Quite other words sum this article up. " * 4},
    )
    assert (
        POSTS[3]
        in convert(article(body="".join(f"<p>{text}</p>" for text in POSTS), head=summary)).text
    )


def _as_jsonld(texts, gap="\n"):
    return _script("ld+json", {"@type": "Article", "articleBody": gap.join(texts)})


def _as_state(texts):
    return _script("json", {"post": {"content": paragraphs(texts)}})


def _as_noscript(texts):
    return f"<noscript>{paragraphs(texts)}</noscript>"


@pytest.mark.parametrize("embed", [_as_jsonld, _as_state, _as_noscript])
def test_what_was_excluded_is_not_recovered(embed):
    html = article("Mill", f"<div class=x>{paragraphs(STORY)}</div><p>By Ada</p>") + embed(STORY)
    page = convert(html, exclude=".x")
    assert (page.text, page.warnings) == ("Mill\n\nBy Ada", [])


@pytest.mark.parametrize("gap", ["\n", " "])
def test_an_excluded_teaser_is_taken_out_of_the_recovered_body(gap):
    html = article("Mill", f"<p class=x>{STORY[0]}</p>", _as_jsonld(STORY, gap))
    assert convert(html, exclude=".x").text.split() == " ".join(["Mill", *STORY[1:]]).split()


def test_an_excluded_line_goes_only_where_it_stands_alone():
    texts = ["Saturday", *STORY]
    html = article("Mill", "<p class=x>Saturday</p>", _as_jsonld(texts))
    assert convert(html, exclude=".x").text == "\n\n".join(["Mill", *STORY])


@pytest.mark.parametrize("embed", [_as_jsonld, _as_state])
@pytest.mark.parametrize("shown", [1, 4])
def test_a_longer_unrelated_body_does_not_replace_the_article(embed, shown):
    page = convert(article(body=paragraphs(POSTS[:shown]), head=embed(STORY * 3)))
    assert (page.text, page.warnings) == ("\n\n".join(["Tides", *POSTS[:shown]]), [])


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("News", paragraphs(STORY[:2])),
        ("Volunteers restart the wheel", f"<p>{PROSE}</p>"),
        ("News", f"<div class=paywall><p>{PROSE}</p></div>"),
    ],
    ids=["teaser", "standfirst", "notice"],
)
def test_the_rest_of_the_same_article_is_recovered(title, shown):
    page = convert(article(title, shown, _as_jsonld(STORY)))
    assert page.text == "\n\n".join([title, *STORY])
    assert "JSON-LD" in page.warnings[0]


def _said(text, author, **more):
    return {"text": text, "author": author, **more}


_THREAD = {
    "@type": "DiscussionForumPosting",
    **_said(STORY[0], {"name": "ada"}),
    "comment": [
        _said(STORY[1], "*bo*", comment=_said(STORY[2], [{"alternateName": "cy"}])),
        _said(STORY[3], {"@id": "#di"}),
    ],
}
_AUTHORS = [{"username": "ada"}, {"author": "*bo*"}, {"user": {"name": "cy"}}, {"username": "di"}]


@pytest.mark.parametrize(
    "carrier",
    [
        _script("ld+json", {"@graph": [_THREAD, {"@id": "#di", "name": "di"}]}),
        _script(
            "json",
            [{"cooked": f"<p>{text}</p>", **by} for text, by in zip(STORY, _AUTHORS, strict=False)],
        ),
    ],
    ids=["jsonld", "state"],
)
def test_a_recovered_thread_says_who_wrote_each_post(carrier):
    lines = convert(f"<title>Mill</title><div id=app></div>{carrier}").text.split("\n\n")
    assert (lines[1::2], lines[2::2]) == (["ada", "*bo*", "cy", "di"], STORY[:4])


@pytest.mark.parametrize("exclude", [".x", "script", "body", "*"])
def test_data_that_was_itself_excluded_is_not_read(exclude):
    page = convert(article("Mill", f"<div class=x>{_as_jsonld(STORY)}</div>"), exclude=exclude)
    assert STORY[0] not in page.text
