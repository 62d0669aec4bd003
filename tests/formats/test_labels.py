"""Text that only looks like a label or a stand-in is kept."""

import pytest

from plainpage import convert
from plainpage.formats.html.normalise import notes
from tests.formats.documents import docx, paragraph


def cited(label, term, note="A pome."):
    html = f'<p>Fruit<sup><a href="#t">{label}</a></sup></p><dl><dt id="t">{term}<dd>{note}</dl>'
    return convert(html, main=False).markdown


@pytest.mark.parametrize(("label", "term"), [("a", "apple"), ("1", "1 Smith"), ("1", "1995")])
def test_a_cited_term_that_says_more_than_its_label_is_kept(label, term):
    assert f"**{term}**" in cited(label, term)


@pytest.mark.parametrize("term", ["1", "[1]", "1.", "[1] (1,2)"])
def test_a_cited_term_that_is_only_its_label_goes(term):
    assert cited("1", term) == "Fruit[^1]\n\n[^1]: A pome."


def test_a_definition_too_long_for_a_note_keeps_its_label():
    assert "**1**" in cited("1", "1", "word " * 2000)


def test_a_target_that_is_no_note_is_judged_once(monkeypatch):
    judged, judge = [], notes._note_at
    monkeypatch.setattr(notes, "_note_at", lambda target: judged.append(target) or judge(target))
    claims = '<p>A claim<sup><a href="#notes">1</a></sup></p>' * 50
    convert(f'{claims}<div id="notes">{"word " * 2000}</div>', main=False)
    assert len(judged) == 1


@pytest.mark.parametrize(("stated", "title"), [("1984", "1984"), ("Document 1", None), ("", None)])
def test_a_number_may_be_a_documents_title(stated, title):
    assert convert(docx(paragraph("Text"), title=stated)).title == title


def test_a_relative_link_with_a_space_is_kept_in_markdown_as_in_html():
    source = '<p><a href="tide tables.html">Tides</a></p>'
    for content_type in ("text/html", "text/markdown"):
        assert 'href="tide%20tables.html"' in convert(source, content_type=content_type).html
