"""Texts, slides and books."""

import struct
import subprocess
import sys

import pytest

import plainpage
from tests.formats.documents import (
    doc,
    docx,
    epub,
    odf,
    paragraph,
    ppt,
    ppt_shape,
    ppt_text,
    pptx,
    record,
    run,
    shape,
)

HIDDEN = "Hidden text was left out."
HEADING = '<w:outlineLvl w:val="0"/>'
RAISED = '<w:vertAlign w:val="superscript"/>'
LINK = f'<w:hyperlink r:id="link0">{run("the site")}</w:hyperlink>'
ODF_STYLES = (
    '<style:style style:name="up" style:family="text">'
    '<style:text-properties style:text-position="super 58%"/></style:style>'
    '<style:style style:name="off" style:family="text">'
    '<style:text-properties text:display="none"/></style:style>'
)


def markdown(data, **options):
    return plainpage.convert(data, **options).markdown


def table(*rows):
    cells = ("".join(f"<w:tc>{cell}</w:tc>" for cell in row) for row in rows)
    header = "<w:trPr><w:tblHeader/></w:trPr>"
    return f"<w:tbl><w:tr>{header}{'</w:tr><w:tr>'.join(cells)}</w:tr></w:tbl>"


def test_a_docx_keeps_its_structure_and_metadata():
    formula = "<m:oMath><m:f><m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>b</m:t></m:r></m:den></m:f></m:oMath>"  # noqa: E501
    cited = '<w:r><w:footnoteReference w:id="5"/></w:r>'
    body = paragraph("Tides", HEADING) + paragraph(run("See ") + LINK + cited + run(" ") + formula)
    note = f'<w:footnote w:id="5">{paragraph("A note on it.")}</w:footnote>'
    page = plainpage.convert(docx(body, ["../a"], footnotes=note), "https://example.com/b/c")
    assert page.markdown == (
        "# Tides\n\nSee [the site](https://example.com/a)[^1] $\\frac{a}{b}$\n\n[^1]: A note on it."
    )
    assert (page.title, page.author, page.published) == ("Tides", "Ann Lee", "2024-03-05")
    assert page.links == [plainpage.Link("https://example.com/a", "the site")]
    assert page.content_type.endswith("wordprocessingml.document")


def test_raised_and_lowered_text_by_style_or_directly():
    styles = (
        f'<w:style w:styleId="a"><w:rPr>{RAISED}</w:rPr></w:style>'
        '<w:style w:styleId="b"><w:basedOn w:val="a"/></w:style>'
    )
    runs = run("10") + run("6", '<w:rStyle w:val="b"/>') + run(" H")
    runs += run("2", '<w:vertAlign w:val="subscript"/>') + run("O, 1") + run("st", RAISED)
    page = plainpage.convert(docx(paragraph(runs), styles=styles))
    assert page.markdown == "10<sup>6</sup> H<sub>2</sub>O, 1st"
    assert page.text.startswith("10^6")


@pytest.mark.parametrize(
    ("inside", "shown"),
    [
        ("<w:r><w:noBreakHyphen/></w:r>", "5-7"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>', "5≥7"),
        ('<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "5μ7"),
        ("<w:del><w:r><w:delText>0</w:delText></w:r></w:del>", "57"),
        (f"<w:ins>{run('6')}</w:ins>", "567"),
        (
            f"<w:r><w:ruby><w:rt>{run('しお')}</w:rt><w:rubyBase>{run('潮')}</w:rubyBase></w:ruby></w:r>",
            "5潮7",
        ),
        (run("6", '<w:vanish w:val="0"/>'), "567"),
    ],
)
def test_characters_that_are_not_plain_runs(inside, shown):
    assert markdown(docx(paragraph(run("5") + inside + run("7")))) == shown


def test_hidden_text_is_left_out_with_a_warning():
    page = plainpage.convert(docx(paragraph(run("Seen") + run(" unseen", "<w:vanish/>"))))
    assert (page.markdown, page.warnings) == ("Seen", [HIDDEN])


def test_a_comment_is_a_footnote():
    comment = f'<w:comment w:id="3" w:author="Bo">{paragraph("Is it?")}</w:comment>'
    body = paragraph(run("High") + '<w:r><w:commentReference w:id="3"/></w:r>')
    assert markdown(docx(body, comments=comment)) == "High[^1]\n\n[^1]: Comment by Bo: Is it?"


@pytest.mark.parametrize(
    ("kind", "label", "shown"),
    [
        ("decimal", "%1.", "4. x\n5. x"),
        ("lowerLetter", "(%1)", "- (d) x\n- (e) x"),
        ("upperRoman", "%1.", "- IV. x\n- V. x"),
        ("bullet", "o", "- x\n- x"),
    ],
)
def test_lists_keep_the_labels_that_a_text_may_cite(kind, label, shown):
    numbering = (
        f'<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="4"/>'
        f'<w:numFmt w:val="{kind}"/><w:lvlText w:val="{label}"/></w:lvl></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    item = paragraph("x", '<w:numPr><w:numId w:val="1"/></w:numPr>')
    assert markdown(docx(item * 2, numbering=numbering)) == shown


def test_a_heading_is_numbered_at_the_level_of_its_style():
    levels = styles = ""
    for at, label in enumerate(["%1", "%1.%2"]):
        levels += (
            f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="decimal"/>'
            f'<w:lvlText w:val="{label}"/></w:lvl>'
        )
        styles += (
            f'<w:style w:styleId="h{at}"><w:name w:val="heading {at + 1}"/><w:pPr><w:numPr>'
            f'<w:ilvl w:val="{at}"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    body = "".join(paragraph("x", f'<w:pStyle w:val="h{at}"/>') for at in (0, 1, 0))
    assert markdown(docx(body, styles=styles, numbering=numbering)) == "# 1 x\n\n## 1.1 x\n\n# 2 x"


def test_merged_cells_and_rows_inside_a_content_control():
    down = '<w:tcPr><w:vMerge w:val="{}"/></w:tcPr>'
    body = table(
        [paragraph("Port"), paragraph("Height")],
        [down.format("restart") + paragraph("Dover"), paragraph("6") + paragraph("m")],
        [down.format("continue") + "<w:p/>", paragraph("a|b")],
    )
    body = body.replace("<w:tr>", "<w:sdt><w:sdtContent><w:tr>")
    body = body.replace("</w:tr>", "</w:tr></w:sdtContent></w:sdt>")
    assert markdown(docx(body)) == (
        "| Port | Height |\n| --- | --- |\n| Dover | 6<br>m |\n| Dover | a\\|b |"
    )


def test_a_documents_text_stays_text():
    body = paragraph(run("# &lt;script>alert(1)&lt;/script> ") + LINK)
    page = plainpage.convert(docx(body, ["javascript:alert(1)"]))
    assert page.markdown.startswith("\\# \\<script>")
    assert "<script" not in page.html
    assert "javascript" not in page.markdown + page.html


def test_reading_options():
    picture = '<w:r><w:drawing><wp:docPr descr="A buoy"/></w:drawing></w:r>'
    body = paragraph("Ebb", HEADING) + paragraph(LINK + picture) + paragraph("Flow", HEADING)
    data = docx(body + paragraph("Water rises. " * 20) * 10, ["https://example.com/"])
    assert markdown(data, section="ebb") == "# Ebb\n\n[the site](https://example.com/)![A buoy]()"
    plain = plainpage.convert(data, images=False, link_urls=False)
    assert plain.markdown.startswith("# Ebb\n\nthe site\n\n# Flow")
    assert len(plain.links) == 1
    assert "Flow" in markdown(data, outline=True)
    assert plainpage.convert(data, max=500).truncated


def test_slides_have_boundaries_titles_and_notes():
    raised = '<a:r><a:t>10</a:t></a:r><a:r><a:rPr baseline="30000"/><a:t>6</a:t></a:r>'
    first = shape(raised) + shape("Tides", "title") + shape("1", "sldNum")
    page = plainpage.convert(pptx(first, "", shape("Last"), notes="Speak up"))
    assert page.markdown == (
        "<!-- page 1 -->\n\n## Tides\n\n10<sup>6</sup>\n\n> **Speaker notes:**\n>\n> Speak up\n\n"
        "<!-- page 2 -->\n\n## Slide 2\n\n<!-- page 3 -->\n\n## Slide 3\n\nLast"
    )
    assert page.title == "Tides"


def test_a_gap_in_a_chart_does_not_shift_its_values():
    def points(*values):
        return "".join(
            f'<c:pt idx="{at}"><c:v>{v}</c:v></c:pt>' for at, v in enumerate(values) if v
        )

    chart = (
        f"<c:ser><c:tx><c:v>Height</c:v></c:tx><c:cat>{points('May', 'June')}</c:cat>"
        "<c:val><c:numCache><c:formatCode>0%</c:formatCode>"
        f"{points(None, 0.07)}</c:numCache></c:val></c:ser>"
    )
    frame = '<p:graphicFrame><c:chart r:id="chart"/></p:graphicFrame>'
    assert markdown(pptx(frame, chart=chart)).endswith("| May |  |\n| June | 7% |")


def test_series_with_labels_of_their_own_get_a_table_each():
    def series(name, x, y):
        point = '<c:numCache><c:pt idx="0"><c:v>%s</c:v></c:pt></c:numCache>'
        values = f"<c:xVal>{point % x}</c:xVal><c:yVal>{point % y}</c:yVal>"
        return f"<c:ser><c:tx><c:v>{name}</c:v></c:tx>{values}</c:ser>"

    chart = series("A", 1, 2) + series("B", 3, 4) + series("C", 1, 5)
    page = plainpage.convert(
        pptx('<p:graphicFrame><c:chart r:id="chart"/></p:graphicFrame>', chart=chart)
    )
    assert page.text.endswith("A\tC\n1\t2\t5\n\n\tB\n3\t4") and not page.warnings


def test_odt():
    body = (
        '<text:h text:outline-level="2">Tides</text:h><text:p>10<text:span text:style-name="up">6'
        '</text:span> m<text:span text:style-name="off">unseen</text:span><text:note text:id="n">'
        "<text:note-body><text:p>A note on it.</text:p></text:note-body></text:note></text:p>"
    )
    page = plainpage.convert(odf("text", body, ODF_STYLES))
    assert page.markdown == "## Tides\n\n10<sup>6</sup> m[^1]\n\n[^1]: A note on it."
    assert (page.author, page.published, page.warnings) == ("Ann Lee", "2024-03-05", [HIDDEN])


def test_odp():
    def frame(kind, content):
        box = f"<draw:text-box>{content}</draw:text-box>"
        return f'<draw:frame presentation:class="{kind}">{box}</draw:frame>'

    def listed(content):
        return f"<text:list><text:list-item>{content}</text:list-item></text:list>"

    notes = frame("notes", "<text:p>Speak up</text:p>") + frame("page-number", "<text:p>1</text:p>")
    first = frame("title", listed("<text:p>Tides</text:p>"))
    first += f"<presentation:notes>{notes}</presentation:notes>"
    second = frame("outline", listed("<text:p>a</text:p>") + listed(listed("<text:p>b</text:p>")))
    body = f"<draw:page>{first}</draw:page><draw:page>{second}</draw:page>"
    assert markdown(odf("presentation", body)) == (
        "<!-- page 1 -->\n\n## Tides\n\n> **Speaker notes:**\n>\n> Speak up\n\n"
        "<!-- page 2 -->\n\n## Slide 2\n\n- a\n  - b"
    )


def test_epub_with_a_chapter_that_is_not_xml():
    first = '<h2>Ebb</h2><p>caf&eacute; 10<sup>6</sup> H<span class="low">2</span>O</p>'
    second = '<p>Salt & sé<br><a href="b.png">map</a></p>'
    data = epub(first, second, css=".low { vertical-align: sub }")
    page = plainpage.convert(data, "https://example.com/a.epub")
    assert page.markdown == (
        "# Tides\n\n## Ebb\n\ncafé 10<sup>6</sup> H<sub>2</sub>O\n\nSalt & sé  \nmap"
    )
    assert (page.title, page.author, page.lang, page.links) == ("Tides", "Ann Lee", "en", [])


def test_rtf():
    page = plainpage.convert(
        rb"{\rtf1\ansi\ansicpg1251{\info{\title \'c4\'e0}{\author Ann}{\creatim\yr2024\mo3\dy5}}"
        rb"10{\super 6} H\sub 2\nosupersub O\{{\v unseen}{\deleted gone}{\pict\bin2 }}} "
        rb'{\super{\field{\*\fldinst HYPERLINK "https://example.com/"}{\fldrslt 7}}}\par}' + b"\0"
    )
    assert page.markdown == "10<sup>6</sup> H<sub>2</sub>O{ [<sup>7</sup>](https://example.com/)"
    assert (page.title, page.author, page.published) == ("Да", "Ann", "2024-03-05")
    assert page.warnings == [HIDDEN]


def test_rtf_given_as_text():
    assert markdown("{\\rtf1\\ansi café 😀}") == "café 😀"


@pytest.mark.parametrize("encoding", ["utf-16-le", "cp1252"])
def test_doc(encoding):
    runs = [("5 m", b""), ("2", b"\x48\x2a\1"), (" gone", b"\0\x08\1"), (" unseen", b"\x3c\x08\1")]
    page = plainpage.convert(doc(*runs, (" é\r", b""), text_box="Boxed\r", encoding=encoding))
    assert (page.markdown, page.warnings) == ("5 m<sup>2</sup> é\n\nBoxed", [HIDDEN])


def test_doc_metadata_beside_a_damaged_property():
    places = struct.pack("<10I", 0, 4, 1, 40, 2, 48, 12, 60, 5, 72)
    values = struct.pack("<IIII4sIQ", 2, 1251, 30, 3, b"\xc4\xe0", 64, 133541064 * 10**9)
    endless_list = struct.pack("<II", 0x1000, 2**32 - 1)
    summary = struct.pack("<44xI", 48) + places + values + endless_list
    page = plainpage.convert(doc(("a", b""), summary=summary))
    assert (page.title, page.author, page.published) == ("Да", None, "2024-03-05")


def test_doc_raises_text_in_a_piece_of_single_bytes():
    runs = [("10", b""), ("–6n", b"\x48\x2a\1"), (" H", b""), ("2\r", b"\x48\x2a\2"), ("é\r", b"")]
    shown = "10<sup>–6n</sup> H<sub>2</sub>\n\né\n\nBoxed"
    assert markdown(doc(*runs, text_box="Boxed", encoding="cp1252")) == shown


def test_ppt():
    paragraphs = struct.pack("<IHI", 7, 0, 0) + struct.pack("<IHI", 5, 1, 0)
    characters = struct.pack("<II", 5, 0) + struct.pack("<IIh", 1, 0x80000, 30)
    link = record(0x0FF2, record(0x0FF3, 0, 7)) + record(0x0FDF, 7, 11)
    body = ppt_text("😀 106\rsite", 1, record(0x0FA1, paragraphs, characters), link)
    is_table = record(0xF004, record(0xF122, struct.pack("<HI", 0x039F, 1), instance=1))
    cells = [
        ppt_shape(ppt_text(text), (left, top, left + 1, top + 1))
        for text, left, top in [("d", 1, 1), ("a", 0, 0), ("b", 1, 0)]
    ]
    page = plainpage.convert(
        ppt(
            (ppt_text("Tides", 0) + body, ppt_shape(record(0x0F9E, 1))),
            (b"", record(0xF003, is_table, *cells)),
            notes=ppt_shape(ppt_text("Speak up", 2)),
            link="https://example.com/",
        )
    )
    assert page.markdown == (
        "<!-- page 1 -->\n\n## Tides\n\n- 😀 10<sup>6</sup>\n  - [site](https://example.com/)\n\n"
        "<!-- page 2 -->\n\n## Slide 2\n\n| a | b |\n| --- | --- |\n|  | d |\n\n"
        "> **Speaker notes:**\n>\n> Speak up"
    )


def test_a_download_is_known_by_its_content(origin, settings):
    url = origin.add("/report.html", docx(paragraph("High water")))
    assert plainpage.fetch(url, settings=settings).markdown == "High water"


def test_html_loads_none_of_the_libraries():
    script = (
        "import plainpage, sys; plainpage.convert(b'<p>a</p>'); "
        "assert not {'anydoc', 'lxml', 'olefile', 'xlrd'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
