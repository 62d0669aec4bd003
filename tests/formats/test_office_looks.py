"""What a person sees of a document is what is given, however the file spells it."""

import gzip
import random
import struct
from io import BytesIO

import pytest
import xlwt

import plainpage
from plainpage.formats.office.compound import Compound, write_compound
from tests.formats.documents import (
    changed,
    doc,
    docx,
    odf,
    paragraph,
    part,
    ppt,
    ppt_text,
    pptx,
    relations,
    run,
    shape,
    xlsx,
)
from tests.helpers import fails

WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="000080"/>'
SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'
VML = 'xmlns:v="urn:schemas-microsoft-com:vml"'
FIELD = 'xmlns:f="urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0"'


def read(data, **options):
    """The Markdown, and the codes of the warnings."""
    page = plainpage.convert(data, **options)
    return page.markdown, [warning.code for warning in page.warnings]


def cell(content, style=""):
    return f"<w:tc><w:tcPr>{style}</w:tcPr>{paragraph(content)}</w:tc>"


def table(*rows, style=""):
    return f"<w:tbl><w:tblPr>{style}</w:tblPr><w:tr>{'</w:tr><w:tr>'.join(rows)}</w:tr></w:tbl>"


def odf_style(name, properties):
    inner = f"<style:text-properties {properties}/>"
    return f'<style:style style:name="{name}" style:family="text">{inner}</style:style>'


def odf_span(text, style):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def xls(fill):
    book, saved = xlwt.Workbook(), BytesIO()
    sheet = book.add_sheet("Tides")
    sheet.header_str = sheet.footer_str = b""
    fill(sheet)
    book.save(saved)
    return saved.getvalue()


GREEK = f'<w:style w:styleId="g"><w:rPr>{SYMBOL}</w:rPr></w:style>'
ARIAL = '<w:rFonts w:ascii="Arial"/>'


@pytest.mark.parametrize(
    "data",
    [
        docx(paragraph(run("10") + run("m", '<w:rStyle w:val="g"/>') + run("g")), styles=GREEK),
        docx(paragraph(run("10m") + run("g", ARIAL), '<w:pStyle w:val="g"/>'), styles=GREEK),
        docx(paragraph(run("10") + run("\uf06d", '<w:rFonts w:hAnsi="Symbol"/>') + run("g"))),
        pptx(shape('<a:r><a:rPr><a:sym typeface="Symbol"/></a:rPr><a:t>10\uf06dg</a:t></a:r>')),
        odf(
            "text",
            f"<text:p>10{odf_span('m', 'g')}g</text:p>",
            odf_style("g", 'style:font-name="Symbol"'),
        ),
        rb"{\rtf1{\fonttbl{\f0 Arial;}{\f1\fcharset2{\*\panose 05}Symbol;}}10\f1\'6d\f0 g}",
        xlsx(
            lambda b, s: s.write_rich_string(0, 0, "10", b.add_format({"font": "Symbol"}), "m", "g")
        ),
        xls(lambda s: s.write_rich_text(0, 0, ["10", ("m", xlwt.easyfont("name Symbol")), "g"])),
    ],
    ids=range(8),
)
def test_the_symbol_font(data):
    assert read(data)[0].endswith("10μg")


def test_dingbats_typed_as_letters():
    fonts = {"Wingdings": "þüJ", "Wingdings 2": "R£", "Webdings": "a"}
    runs = "".join(run(text, f'<w:rFonts w:ascii="{font}"/>') for font, text in fonts.items())
    assert read(docx(paragraph(runs))) == ("☑✓☺☑☐✔", [])


@pytest.mark.parametrize(
    ("field", "shown"),
    [
        ('<w:checkBox><w:default w:val="1"/></w:checkBox>', "☒"),
        ('<w:checkBox><w:default w:val="1"/><w:checked w:val="false"/></w:checkBox>', "☐"),
        ("<w:checkBox/>", "☐"),
        ('<w:ddList><w:listEntry w:val="a"/><w:listEntry w:val="b"/></w:ddList>', "a"),
        (
            '<w:ddList><w:default w:val="1"/><w:listEntry w:val="a"/><w:listEntry w:val="b"/></w:ddList>',
            "b",
        ),
    ],
)
def test_form_fields(field, shown):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{field}</w:ffData></w:fldChar></w:r>'
    end = '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    assert read(docx(paragraph(run("Is:") + begin + end))) == (f"Is:{shown}", [])


def test_a_field_with_a_saved_result_is_given_once():
    field = '<w:ffData><w:ddList><w:listEntry w:val="a"/></w:ddList></w:ffData>'
    kinds = ("begin", "separate", "end")
    signs = [f'<w:r><w:fldChar w:fldCharType="{kind}">%s</w:fldChar></w:r>' for kind in kinds]
    body = signs[0] % field + signs[1] % "" + run("a") + signs[2] % ""
    assert read(docx(paragraph(body))) == ("a", [])


def test_a_font_changes_only_what_was_typed():
    signs = '<w:sym w:font="Symbol" w:char="F0B4"/><w:commentReference w:id="3"/>'
    body = paragraph(f'<w:r><w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>{signs}</w:r>')
    comment = f'<w:comment w:id="3">{paragraph("Is it?")}</w:comment>'
    assert read(docx(body, comments=comment))[0] == "×[^1]\n\n[^1]: Comment: Is it?"


def test_form_fields_of_other_formats():
    field = rb"{\field{\*\fldinst FORM{\*\formfield{%s}}}{\fldrslt }}"
    box, choice = rb"\fftype1\ffres25\ffdefres1", rb"\fftype2\ffres1{\*\ffl a}{\*\ffl b}"
    assert read(rb"{\rtf1 %s %s}" % (field % box, field % choice)) == ("☒ b", [])
    ticked = '<f:param f:name="Checkbox_Checked" f:value="true"/>'
    mark = f'<f:fieldmark {FIELD} f:type="FORMCHECKBOX">{ticked}</f:fieldmark>'
    form = f'<f:form {FIELD}><f:checkbox f:id="c" f:label="No"/></f:form>'
    body = f'<office:forms>{form}</office:forms><text:p>{mark} <draw:control draw:control="c"/></text:p>'
    assert read(odf("text", body)) == ("☒ ☐ No", [])
    assert read(doc(("Is\x13 FORMCHECKBOX \x15\r", b""))) == ("Is", ["PART_NOT_READ"])


def with_inset(name, content):
    data = docx(paragraph("Before") + '<w:altChunk r:id="x"/>' + paragraph("After"))
    data = changed(data, "word/_rels/document.xml.rels", lambda _: relations(x=("aFChunk", name)))
    return changed(data, f"word/{name}", lambda _: content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.docx", docx(paragraph("Café"))),
        ("a.rtf", rb"{\rtf1 Caf\'e9}"),
        ("a.txt", "Café".encode("utf-16")),
        ("a.dat", "<html><body>Café"),
        ("a.mht", "MIME-Version: 1.0\nContent-Type: text/html\n\n<p>Caf&eacute;"),
    ],
    ids=range(5),
)
def test_a_file_inside_the_text(name, content):
    assert read(with_inset(name, content)) == ("Before\n\nCafé\n\nAfter", [])


def test_a_file_inside_the_text_that_cannot_be_read():
    assert read(with_inset("a.bin", bytes(99))) == ("Before\n\nAfter", ["PART_NOT_READ"])
    twice = with_inset("a.docx", with_inset("a.txt", "Deep"))
    assert read(twice) == ("Before\n\nAfter", ["PART_NOT_READ"])
    with fails("RESPONSE_TOO_LARGE"):
        read(with_inset("a.docx", docx(" " * 30_000_000)))


def test_deleted_rows_and_cells():
    rows = [cell("a") + cell("b"), "<w:trPr><w:del/></w:trPr>" + cell("x") + cell("x")]
    rows.append(cell("c") + cell("x", "<w:cellDel/>"))
    assert plainpage.convert(docx(table(*rows))).text.split() == ["a", "b", "c"]


def test_a_cell_stands_in_each_column_that_it_spans():
    two = '<w:gridSpan w:val="2"/>'
    rows = [
        cell("Plan") + cell("Pro") + cell("Team"),
        cell("Extras", '<w:gridSpan w:val="3"/>'),
        cell("Backups") + cell("Yes", two),
        cell("Total", two) + cell("9"),
    ]
    assert read(docx(table(*rows)))[0].endswith(
        "| Extras |  |  |\n| Backups | Yes | Yes |\n| Total |  | 9 |"
    )


@pytest.mark.parametrize(
    "data",
    [
        docx(paragraph(run("a") + run("x", WHITE) + run("b"))),
        docx(paragraph(run("a") + run("x", '<w:color w:val="fefefe"/>') + run("b"))),
        docx(paragraph(run("a") + run("x", f'<w:color w:val="000080"/>{NAVY}') + run("b"))),
        docx(
            paragraph(run("a") + run("x", '<w:rStyle w:val="w"/>') + run("b")),
            styles=f'<w:style w:styleId="w"><w:rPr>{WHITE}</w:rPr></w:style>',
        ),
        odf(
            "text",
            f"<text:p>a{odf_span('x', 'w')}b</text:p>",
            odf_style("w", 'style:color="#ffffff"'),
        ),
        rb"{\rtf1{\colortbl;\red255\green255\blue255;}a\cf1 x\cf0 b}",
    ],
    ids=range(6),
)
def test_text_in_the_colour_of_its_ground_is_left_out(data):
    assert read(data) == ("a b", ["HIDDEN_TEXT"])


@pytest.mark.parametrize(
    "body",
    [
        paragraph(run("a", WHITE + NAVY)),
        paragraph(run("a", WHITE + '<w:highlight w:val="red"/>')),
        paragraph(run("a", WHITE), NAVY),
        paragraph(run("a", WHITE), '<w:pStyle w:val="dark"/>'),
        table(cell(run("a", WHITE), NAVY)),
        table(cell(run("a", WHITE)), style='<w:tblStyle w:val="dark"/>'),
        paragraph(
            f"<w:r><w:pict><w:txbxContent>{paragraph(run('a', WHITE))}</w:txbxContent></w:pict></w:r>"
        ),
        paragraph('<w:r><w:drawing><wp:anchor behindDoc="1"/></w:drawing></w:r>' + run("a", WHITE)),
    ],
    ids=range(8),
)
def test_white_text_on_a_ground_stays(body):
    styles = f'<w:style w:styleId="dark"><w:pPr>{NAVY}</w:pPr></w:style>'
    assert read(docx(body, styles=styles)) == ("a", [])


@pytest.mark.parametrize(("key", "kept"), [("background-color", "a x"), ("layout-grid-color", "a")])
def test_white_text_on_a_coloured_page(key, kept):
    styles = odf_style("w", 'style:color="#ffffff"')
    styles += f'<style:page-layout-properties style:{key}="#000080"/>'
    assert read(odf("text", f"<text:p>a {odf_span('x', 'w')}</text:p>", styles))[0] == kept


@pytest.mark.parametrize(("switch", "first"), [("<w:titlePg/>", "Letter\n\n"), ("", "")])
def test_running_headers_are_given_once(switch, first):
    uses = (
        '<w:headerReference w:type="first" r:id="a"/><w:headerReference w:type="default" r:id="b"/>'
    )
    section = f'<w:sectPr>{uses}<w:footerReference w:type="default" r:id="c"/>{switch}</w:sectPr>'
    data = docx(paragraph("Tides", '<w:outlineLvl w:val="0"/>' + section) + section)
    watermark = f'<w:r><w:pict><v:shape {VML}><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>'
    parts = {
        "a": ("header", part("w:hdr", paragraph("Letter"))),
        "b": ("header", part("w:hdr", paragraph(watermark) + paragraph("Tides"))),
        "c": ("footer", part("w:ftr", paragraph("Secret - Page 1 of 9") + paragraph("- 1 -"))),
    }
    listed = relations(**{key: (kind, f"{key}.xml") for key, (kind, _) in parts.items()})
    data = changed(data, "word/_rels/document.xml.rels", lambda _: listed)
    for key, (_, xml) in parts.items():
        data = changed(data, f"word/{key}.xml", lambda _, xml=xml: xml)
    assert read(data) == (f"{first}DRAFT\n\n# Tides\n\nSecret", [])
    assert plainpage.convert(data).title == "Tides"


def test_running_headers_of_other_formats():
    rtf = rb"{\rtf1{\header DRAFT\par}{\headerf Unused}{\footer Page 1\tab Secret}Body}"
    assert read(rtf) == ("DRAFT\n\nBody\n\nSecret", [])

    def fill(_, sheet):
        sheet.write(0, 0, "Body")
        sheet.set_header('&C&"Arial,Bold"&14R&&D&R&P')
        sheet.set_footer("&LPage &P of &N&RSecret")

    assert read(xlsx(fill)) == ("## Tides\n\nR&D\n\nBody\n\nSecret", [])


def box(text, left, top, width=80, height=10, about=""):
    place = f'<a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm>'
    return (
        f"<p:sp><p:nvSpPr><p:cNvPr {about}/></p:nvSpPr><p:spPr>{place}</p:spPr>"
        f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def words(data):
    return "".join(plainpage.convert(data).text.partition("Slide 1")[2].split())


def test_shapes_are_read_by_their_places_whatever_their_layers():
    shapes = [box("a", 0, 0, 180), box("b", 0, 20), box("c", 5, 29), box("d", 100, 20)]
    shapes += [box("e", 100, 30), box("f", 0, 60, 180)]
    chance = random.Random(0)
    for _ in range(30):
        chance.shuffle(shapes)
        assert words(pptx("".join(shapes))) == "abcdef"


def test_labels_stay_with_their_values():
    shapes = [box(text, at % 2 * 100, at // 2 * 20) for at, text in enumerate("a1b2c3")]
    assert words(pptx("".join(shapes))) == "a1b2c3"


def test_shapes_that_a_group_or_a_layout_places():
    frame = '<a:off x="0" y="20"/><a:ext cx="80" cy="50"/><a:chOff x="0" y="900"/><a:chExt cx="80" cy="100"/>'
    inner = box("d", 0, 980) + box("b", 0, 900)
    group = f"<p:grpSp><p:grpSpPr><a:xfrm>{frame}</a:xfrm></p:grpSpPr>{inner}</p:grpSp>"
    holder = '<p:nvPr><p:ph type="body" idx="1"/></p:nvPr></p:nvSpPr>'
    layout = part("p:sldLayout", box("", 0, 0).replace("</p:nvSpPr>", holder))
    data = pptx(group + box("c", 0, 40) + shape("a").replace('"body"', '"body" idx="1"'))
    data = changed(data, "ppt/_rels/s0.xml.rels", lambda _: relations(a=("slideLayout", "l.xml")))
    assert words(changed(data, "ppt/l.xml", lambda _: layout)) == "abcd"


def test_hidden_shapes_and_chosen_slides():
    data = pptx(shape("a"), box("x", 0, 0, about='hidden="1"') + shape("b"), shape("c"))
    assert read(data, pages="2") == ("<!-- page 2 -->\n\n## Slide 2\n\nb", ["HIDDEN_TEXT"])
    assert read(docx(paragraph("a")), pages="2") == ("a", ["PAGES_IGNORED"])


def test_struck_cells():
    def fill(book, sheet):
        struck = book.add_format({"font_strikeout": True})
        sheet.write(0, 0, 40, struck)
        sheet.write_rich_string(0, 1, "was", book.add_format({"bold": True}), " is", struck)

    def fill_xls(sheet):
        sheet.write(0, 0, 40, struck := xlwt.easyxf("font: struck_out on"))
        sheet.write_rich_text(0, 1, ["was", (" is", xlwt.easyfont("bold on"))], struck)

    cells = '<table:table-cell table:style-name="s"><text:p>40</text:p></table:table-cell>'
    cells += f"<table:table-cell><text:p>{odf_span('was', 's')} is</text:p></table:table-cell>"
    body = f"<table:table><table:table-row>{cells}</table:table-row></table:table>"
    ods = odf("spreadsheet", body, odf_style("s", 'style:text-line-through-style="solid"'))
    for data in (xlsx(fill), xls(fill_xls), ods):
        assert read(data)[0].endswith("| ~~40~~ | ~~was~~ is |")


def test_groups_charts_and_formulas_that_were_never_calculated():
    def fill(book, sheet):
        sheet.write_row(0, 0, ["Port", "Height"])
        sheet.write_row(1, 0, ["Dover", 0])
        sheet.set_row(1, options={"level": 1, "hidden": True})
        sheet.write(2, 0, "Sum")
        sheet.write(2, 1, "=B2+1")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Tides!$B$2:$B$2", "name": "Height"})
        chart.set_title({"name": "Springs"})
        sheet.insert_chart("E1", chart)

    assert read(xlsx(fill)) == (
        "## Tides\n\n| Port | Height |\n| --- | --- |\n| Dover | 0 |\n| Sum | =B2+1 |\n\n"
        "Chart: Springs; Height",
        ["FORMULAS_NOT_CALCULATED"],
    )


def test_a_link_over_a_whole_sheet():
    stream = Compound(xls(lambda sheet: sheet.write(0, 0, "a"))).read("Workbook")
    url = "https://a.test/\0".encode("utf-16-le")
    link = struct.pack("<4H", 0, 65535, 0, 255) + bytes.fromhex("d0c9ea79f9bace118c8200aa004ba90b")
    link += struct.pack("<II", 2, 3) + bytes.fromhex("e0c9ea79f9bace118c8200aa004ba90b")
    link += struct.pack("<I", len(url)) + url
    end = stream.rindex(b"\x0a\0\0\0")
    stream = stream[:end] + struct.pack("<HH", 0x1B8, len(link)) + link + stream[end:]
    assert read(write_compound({"Workbook": stream}))[0].endswith("[a](https://a.test/)")


def test_a_text_whose_every_run_is_styled():
    fonts = '<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial" w:eastAsia="Arial"/>'
    style = f'{fonts}<w:color w:val="222222"/><w:sz w:val="22"/><w:szCs w:val="22"/>'
    body = paragraph((run("tide", style) + run(" ", style)) * 100) * 430
    assert (
        plainpage.convert(docx(body.replace("<w:t>", '<w:t xml:space="preserve">'))).words == 43_000
    )


TEXT = "".join(f"Line {n} of it.\r" for n in range(60))


@pytest.mark.parametrize(
    "data",
    [
        doc((TEXT, b"")),
        b"{\\rtf1 %s}" % TEXT.encode(),
        ppt((b"".join(map(ppt_text, TEXT.split("\r"))), b"")),
        xls(lambda sheet: [sheet.write(n, 0, n) for n in range(60)]),
        (TEXT * 9).encode(),
    ],
    ids=["doc", "rtf", "ppt", "xls", "txt"],
)
def test_zeroed_bytes_never_lose_text_in_silence(data):
    whole = read(data)
    for at in range(0, len(data) - 200, 97):
        try:
            damaged = read(data[:at] + bytes(128) + data[at + 128 :])
        except plainpage.Error:
            continue
        assert damaged == whole or damaged[1], at


def test_gzipped_files():
    packed = gzip.compress(docx(paragraph("a")))
    assert read(packed) == ("a", [])
    with fails("UNREADABLE_DOCUMENT", "gzip"):
        read(packed[:-20])
    with fails("RESPONSE_TOO_LARGE", "gzip"):
        read(gzip.compress(bytes(1 << 20)) * 1000)
