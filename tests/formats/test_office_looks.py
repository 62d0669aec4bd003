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
    ODF_NAMESPACES,
    changed,
    doc,
    docx,
    odf,
    paragraph,
    part,
    ppt,
    ppt_shape,
    ppt_text,
    pptx,
    record,
    relations,
    run,
    shape,
    xlsx,
)
from tests.helpers import fails

WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="000080"/>'
BLUE, PAPER = '<w:color w:val="000080"/>', '<w:shd w:val="clear" w:fill="FFFFFF"/>'
BEHIND = '<w:r><w:drawing><wp:anchor behindDoc="1"/></w:drawing></w:r>'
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
        docx(
            paragraph(
                run("a")
                + run("x", WHITE.replace("/>", ' w:themeColor="background1"/>'))
                + run("b"),
                PAPER,
            )
        ),
    ],
    ids=range(7),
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
        paragraph(BEHIND + run("a", WHITE)),
        paragraph(BEHIND + run("a", BLUE), NAVY),
        *(paragraph(run("a", f"{WHITE}<w:{it}/>")) for it in ("shadow", "emboss", "textFill")),
        paragraph(run("a", WHITE), '<w:framePr w:x="900"/>'),
        paragraph(run("a", BLUE + PAPER), NAVY),
        paragraph(run("a", BLUE + '<w:highlight w:val="white"/>'), NAVY),
        paragraph(run("a", BLUE), NAVY.replace("clear", "nil")),
        paragraph(run("a", BLUE.replace("/>", ' w:themeColor="background1"/>')), NAVY),
        table(cell(run("a", BLUE), PAPER), style=NAVY),
        table(cell(run("a", WHITE)), style=f'<w:tblStyle w:val="dark"/>{PAPER}'),
        table(cell(run("a", BLUE + '<w:rStyle w:val="paper"/>'), NAVY)),
        table(cell(run("a", BLUE), '<w:shd w:fill="auto"/>'), style=NAVY),
    ],
    ids=range(21),
)
def test_white_text_on_a_ground_stays(body):
    styles = f'<w:style w:styleId="dark"><w:pPr>{NAVY}</w:pPr></w:style>'
    styles += f'<w:style w:styleId="paper"><w:rPr>{PAPER}</w:rPr></w:style>'
    assert read(docx(body, styles=styles)) == ("a", [])


def test_white_text_on_the_ground_of_the_default_style_or_of_a_header():
    body = paragraph(run("a", WHITE))
    assert read(docx(body, styles=f'<w:style w:default="1"><w:pPr>{NAVY}</w:pPr></w:style>')) == (
        "a",
        [],
    )
    assert read(docx(body, header=paragraph(BEHIND.replace('"1"', '"0"')))) == ("a", [])


def test_a_style_switches_off_the_ground_of_its_parent():
    styles = odf_style("dark", 'style:background-color="#000080"')
    own = odf_style("p", 'style:color="#000080" style:background-color="transparent"')
    styles += own.replace('"p"', '"p" style:parent-style-name="dark"')
    assert read(odf("text", '<text:p text:style-name="p">a</text:p>', styles)) == ("a", [])


@pytest.mark.parametrize(
    ("key", "kept"), [("background-color", "a x"), ("fill", "a x"), ("layout-grid-color", "a")]
)
def test_white_text_on_a_coloured_page(key, kept):
    styles = odf_style("w", 'style:color="#ffffff"')
    styles += f'<style:page-layout-properties style:{key}="#000080"/>'
    assert read(odf("text", f"<text:p>a {odf_span('x', 'w')}</text:p>", styles))[0] == kept


@pytest.mark.parametrize(("fill", "kept"), [("none", "a"), ("solid", "a x"), ("gradient", "a x")])
def test_white_text_in_a_filled_paragraph(fill, kept):
    styles = odf_style("w", 'style:color="#ffffff"')
    styles += odf_style("p", f'draw:fill="{fill}" draw:fill-color="#000080"')
    body = f'<text:p text:style-name="p">a {odf_span("x", "w")}</text:p>'
    assert read(odf("text", body, styles))[0] == kept


def test_outlined_text_on_white_shading():
    styles = odf_style("w", 'style:color="#ffffff" style:background-color="#ffffff"')
    styles += odf_style("p", 'style:text-outline="true"')
    body = f'<text:p text:style-name="p">a {odf_span("x", "w")}</text:p>'
    assert read(odf("text", body, styles)) == ("a x", [])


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


def test_only_the_headers_of_pages_in_use_are_given():
    def master(name, content, following=""):
        header = f"<style:header><text:p>{content}</text:p></style:header>"
        about = f'style:name="{name}" style:next-style-name="{following}"'
        return f"<style:master-page {about}>{header}</style:master-page>"

    masters = master("Standard", "Page <text:page-number/>") + master("Envelope", "Unused")
    masters += master("First", f"Letter<draw:frame>{ODP_TEXT % 'Logo'}</draw:frame>", "Next")
    masters += master("Next", "More", "Next")
    shared = f"<office:document {ODF_NAMESPACES}>{masters}</office:document>"
    data = odf("text", "<text:p>Body</text:p>", odf_style("p", 'style:master-page-name="First"'))
    assert (
        read(changed(data, "styles.xml", lambda _: shared))[0] == "Letter\n\nLogo\n\nMore\n\nBody"
    )


def test_a_box_in_the_header_of_a_doc():
    streams = Compound(doc(("a\r", b""), text_box="b\r"))
    stream = bytearray(streams.read("WordDocument"))
    struct.pack_into("<II", stream, 0x64, 0, 2)
    data = write_compound({"WordDocument": bytes(stream), "0Table": streams.read("0Table")})
    assert read(data) == ("b\n\na", [])


def test_shapes_and_frames_of_an_odt():
    inner = f"<draw:frame>{ODP_TEXT % 'a'}</draw:frame>"
    on_page = f"<draw:frame><draw:text-box>{inner}<text:p>b</text:p></draw:text-box></draw:frame>"
    shapes = "".join(f"<draw:rect><text:p>{text}</text:p></draw:rect>" for text in "de")
    picture = "<draw:frame><draw:image><text:p>f</text:p></draw:image></draw:frame>"
    body = f"{on_page}<text:p><draw:g>{shapes}</draw:g>c{picture}</text:p>"
    assert read(odf("text", body)) == ("\n\n".join("abcdef"), [])


def test_text_in_any_shape_of_an_odp():
    shapes = "<draw:frame><draw:image><text:p>b</text:p></draw:image></draw:frame>"
    shapes += "<draw:circle><text:p>c</text:p></draw:circle>"
    assert words(odp(shapes)) == "abc"
    comment = "<office:annotation><text:p>Is it?</text:p></office:annotation>"
    assert read(odp(comment))[0].endswith("[^1]: Comment: Is it?")


RUBY = r'EQ \* jc2 \* "Font:MS Mincho" \* hps10 \o\ad(\s\up 9(shio),tide)'
RTF_RUBY = RUBY.replace("\\", "\\\\").replace("shio", r"}{\fs10 shio}{")
ODF_RUBY = "<text:ruby-base>tide</text:ruby-base><text:ruby-text>shio</text:ruby-text>"


@pytest.mark.parametrize(
    "data",
    [
        doc((f"a \x13 {RUBY}\x15 b\r", b"")),
        rb"{\rtf1 a {\field{\*\fldinst {%s}}{\fldrslt }} b}" % RTF_RUBY.encode(),
        odf("text", f"<text:p>a <text:ruby>{ODF_RUBY}</text:ruby> b</text:p>"),
    ],
    ids=["doc", "rtf", "odt"],
)
def test_text_under_a_phonetic_guide(data):
    assert read(data) == ("a tide b", [])


def test_groups_of_labels_in_a_chart():
    def points(*texts):
        return "".join(f'<c:pt idx="{at}"><c:v>{it}</c:v></c:pt>' for at, it in enumerate(texts))

    labels = f"<c:cat><c:lvl>{points('Q1', 'Q2')}</c:lvl><c:lvl>{points('2024')}</c:lvl></c:cat>"
    frame = '<p:graphicFrame><c:chart r:id="chart"/></p:graphicFrame>'
    data = pptx(frame, chart=f"<c:ser>{labels}<c:val>{points(3, 4)}</c:val></c:ser>")
    assert read(data)[0].endswith("| 2024 / Q1 | 3 |\n| Q2 | 4 |")


def test_a_deck_without_slides_is_not_damaged():
    with fails("UNREADABLE_DOCUMENT", "has no text"):
        read(pptx())


UNIT = 25_400  # two points


def box(text, left, top, width=80, height=10, about=""):
    left, top, width, height = (UNIT * length for length in (left, top, width, height))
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
    frame = f'<a:off x="0" y="{20 * UNIT}"/><a:ext cx="{80 * UNIT}" cy="{50 * UNIT}"/>'
    frame += f'<a:chOff x="0" y="{900 * UNIT}"/><a:chExt cx="{80 * UNIT}" cy="{100 * UNIT}"/>'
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


def ppt_styled(text, mask, *fields):
    styles = struct.pack(f"<IHIII{len(fields)}H", len(text) + 1, 0, 0, len(text), mask, *fields)
    return ppt_text(text, 4, record(0x0FA1, styles))


def ppt_options(*options, more=b""):
    listed = b"".join(struct.pack("<HI", *option) for option in options)
    return record(0xF00B, listed, more, instance=len(options))


def test_symbols_and_struck_text_in_ppt():
    texts = ppt_styled("m", 0x10000, 1) + ppt_styled("m\uf06d", 0x810000, 0, 1)
    data = ppt((texts + ppt_styled("old", 0x100, 0x100), b""), fonts=["Arial", "Symbol"])
    assert read(data)[0].endswith("μ\n\nmμ\n\n~~old~~")


def test_hidden_shapes_and_word_art_in_ppt():
    hide, art = ppt_options((0x3BF, 0x20002)), "Art\0".encode("utf-16-le")
    shapes = record(0xF004, hide, record(0xF00D, record(0x0F9E, 0)))
    shapes += record(0xF003, record(0xF004, hide), ppt_shape(ppt_text("y")))
    shapes += record(0xF004, ppt_options((0xC0C0, len(art)), (0x3BF, 0x20000), more=art))
    markdown, warnings = read(ppt((ppt_text("x"), record(0xF004) + shapes)))
    assert (markdown.partition("Slide 1")[2], warnings) == ("\n\nArt", ["HIDDEN_TEXT"])


def solid(colour):
    return f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>'


def painted(shapes, fill):
    return shapes.replace("</p:spPr>", f"{fill}</p:spPr>")


def white(more="", fill=""):
    fill = fill or solid("FFFFFF")
    return box("x", 0, 50).replace("<a:t>", f"<a:rPr>{fill}{more}</a:rPr><a:t>")


THEMED_GROUND = '<p:bg><p:bgRef idx="1001"><a:schemeClr val="bg1"/></p:bgRef></p:bg>'
OWN_COLOUR = '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>'


def slide_on(shapes, master="", background=THEMED_GROUND, light="FFFFFF", ground=OWN_COLOUR):
    scheme = f'<a:clrScheme><a:lt1><a:srgbClr val="{light}"/></a:lt1>'
    scheme += '<a:dk1><a:srgbClr val="000000"/></a:dk1></a:clrScheme>'
    scheme += f"<a:fmtScheme><a:bgFillStyleLst>{ground}</a:bgFillStyleLst></a:fmtScheme>"
    tree = f'<p:cSld>{background}<p:spTree>{master}</p:spTree></p:cSld><p:clrMap bg1="lt1"/>'
    data = pptx(box("a", 0, 0) + shapes)
    for name, xml in {
        "_rels/s0.xml.rels": relations(a=("slideLayout", "l.xml")),
        "_rels/l.xml.rels": relations(a=("slideMaster", "m.xml")),
        "_rels/m.xml.rels": relations(a=("theme", "t.xml")),
        "l.xml": part("p:sldLayout", ""),
        "m.xml": part("p:sldMaster", tree),
        "t.xml": part("a:theme", f"<a:themeElements>{scheme}</a:themeElements>"),
    }.items():
        data = changed(data, f"ppt/{name}", lambda _, xml=xml: xml)
    return data


BAR = painted(box("", 0, 45, 200, 30), solid("000080"))
FAR_BAR = painted(box("", 0, 90, 200, 30), solid("000080"))


@pytest.mark.parametrize(
    ("data", "seen"),
    [
        (slide_on(white()), "a"),
        (slide_on(white(fill='<a:solidFill><a:schemeClr val="bg1"/></a:solidFill>')), "a"),
        (slide_on(white(), master=FAR_BAR), "a"),
        (slide_on(white(fill=solid("000000")), light="000000"), "a"),
        (slide_on(white(), light="000000"), "ax"),
        (slide_on(BAR + white()), "ax"),
        (slide_on(white(), master=BAR), "ax"),
        (slide_on(white(), master="<p:pic/>"), "ax"),
        (slide_on(painted(white(), "<a:gradFill/>")), "ax"),
        (slide_on(white(f"<a:ln>{solid('000000')}</a:ln>")), "ax"),
        (slide_on(white(), background="<p:bg><p:bgPr><a:blipFill/></p:bgPr></p:bg>"), "ax"),
    ],
    ids=range(11),
)
def test_text_in_the_colour_of_its_slide(data, seen):
    assert (words(data), read(data)[1]) == (seen, [] if "x" in seen else ["HIDDEN_TEXT"])


@pytest.mark.parametrize(("page", "top", "seen"), [("", 9, "a"), ("", 1, "ax"), ("dark", 9, "ax")])
def test_white_text_in_odp(page, top, seen):
    place = 'draw:x="0cm" draw:y="%dcm" draw:width="5cm" draw:height="2cm"'
    text = f"<draw:text-box><text:p>a {odf_span('x', 'w')}</text:p></draw:text-box>"
    shapes = f'<draw:rect draw:style-name="dark" {place % top}/>'
    shapes += f"<draw:frame {place % 0}>{text}</draw:frame>"
    styles = odf_style("w", 'style:color="#ffffff"')
    styles += odf_style("dark", 'draw:fill="solid" draw:fill-color="#000080"')
    slide = f'<draw:page draw:style-name="{page}">{shapes}</draw:page>'
    assert words(odf("presentation", slide, styles)) == seen


def test_white_cells():
    def fill(book, sheet):
        plain = book.add_format({"color": "white"})
        sheet.write(0, 0, "x", plain)
        sheet.write_rich_string(0, 1, "a", plain, "x")
        sheet.write(0, 2, "b", book.add_format({"color": "white", "bg_color": "navy"}))
        sheet.write(0, 3, 1, book.add_format({"color": "white", "num_format": "[Red]0"}))
        other = book.add_worksheet("More")
        other.write(0, 0, "c", plain)
        other.conditional_format("A1", {"type": "data_bar"})

    def fill_xls(sheet):
        sheet.write(0, 0, "x", xlwt.easyxf("font: colour white"))
        sheet.write_rich_text(0, 1, ["a", ("x", xlwt.easyfont("colour white"))])
        sheet.write(
            0, 2, "b", xlwt.easyxf("font: colour white; pattern: pattern 1, fore_colour 18")
        )

    cell = '<table:table-cell table:style-name="%s"><text:p>%s</text:p></table:table-cell>'
    cells = cell % ("w", "x") + cell % ("", "a" + odf_span("x", "w")) + cell % ("d", "b")
    styles = odf_style("w", 'style:color="#ffffff"')
    styles += odf_style("d", 'style:color="#ffffff" style:background-color="#000080"')
    body = f"<table:table><table:table-row>{cells}</table:table-row></table:table>"
    for data, end in [
        (xlsx(fill), "| a | b | 1 |\n\n## More\n\nc"),
        (xls(fill_xls), "| a | b |"),
        (odf("spreadsheet", body, styles), "| a | b |"),
    ]:
        markdown, warnings = read(data)
        assert markdown.endswith(end) and "x" not in markdown and warnings == ["HIDDEN_TEXT"]


def test_white_text_between_two_values_reaches_no_coloured_cell():
    def fill(book, sheet):
        sheet.write_row(0, 0, ["a", "x", "b"])
        sheet.write(0, 1, "x", book.add_format({"color": "white"}))
        sheet.write_blank(0, 7, None, book.add_format({"bg_color": "navy"}))

    page = plainpage.convert(xlsx(fill))
    assert "x" not in page.markdown and [it.code for it in page.warnings] == ["HIDDEN_TEXT"]


def test_cells_that_only_seem_to_have_the_colour_of_their_ground():
    def fill(book, sheet):
        plain, navy = book.add_format({"color": "white"}), book.add_format({"bg_color": "navy"})
        sheet.write(0, 0, "a", plain)
        sheet.write_blank(0, 2, None, navy)
        sheet.write(1, 0, "b", plain)
        sheet.set_row(1, cell_format=navy)
        sheet.write(2, 0, "c", book.add_format({"color": "navy", "bg_color": "navy"}))
        sheet.write(3, 0, "d", book.add_format({"color": "white", "num_format": "[Red]@"}))
        sheet.write(4, 0, -1, book.add_format({"color": "white", "num_format": 38}))
        other = book.add_worksheet("More")
        other.write(0, 0, "e", plain)
        other.set_column(1, 1, None, navy)

    def fill_xls(sheet):
        sheet.write(0, 0, "a", xlwt.easyxf("font: colour white"))
        sheet.write(0, 1, None, xlwt.easyxf("pattern: pattern 1, fore_colour 18"))

    cells = '<table:table-cell table:style-name="w"><text:p>a</text:p></table:table-cell>'
    cells += '<table:table-cell table:style-name="d"/>'
    styles = odf_style("w", 'style:color="#ffffff"') + odf_style(
        "d", 'style:background-color="#000080"'
    )
    body = f"<table:table><table:table-row>{cells}</table:table-row></table:table>"
    for data in (xlsx(fill), xls(fill_xls), odf("spreadsheet", body, styles)):
        assert read(data)[1] == []


def doc_with(data, place=0, content=b"", paragraphs=None):
    """With one more part in its table stream, or with properties for its only paragraph."""
    stream, table = (bytearray(Compound(data).read(name)) for name in ("WordDocument", "0Table"))
    if paragraphs is not None:
        page = struct.pack("<IIB", 1024, 2000, 50).ljust(100, b"\0")
        page += bytes([len(paragraphs) // 2 + 2, 0, 0]) + paragraphs
        stream[2560:3072] = page.ljust(511, b"\0") + b"\1"
        place, content = 0x102, struct.pack("<3I", 1024, 2000, 5)
    struct.pack_into("<II", stream, place, len(table), len(content))
    return write_compound({"WordDocument": bytes(stream), "0Table": bytes(table + content)})


def test_white_and_doubly_struck_text_in_doc():
    runs = ("a", b""), ("x", b"\x70\x68\xff\xff\xff\0"), ("b", b"\x53\x2a\1\x37\x08\0"), ("\r", b"")
    bare = doc_with(doc(*runs), paragraphs=b"\x03\x24\0")
    assert read(bare) == ("a ~~b~~", ["HIDDEN_TEXT"])
    shaded = doc_with(doc(*runs), paragraphs=b"\x2d\x44\x20\1")
    coloured_page = doc_with(bare, 0x22A, ppt_options((0x181, 0x800000)))
    assert read(shaded) == read(coloured_page) == ("ax~~b~~", [])


@pytest.mark.parametrize(
    ("relief", "paragraphs"),
    [(b"\x58\x08\1", b"\x03\x24\0"), (b"\x54\x08\1", b"\x03\x24\0"), (b"", b"\x1b\x26\x20")],
)
def test_white_text_in_relief_or_in_a_frame_in_doc(relief, paragraphs):
    data = doc(("x", b"\x70\x68\xff\xff\xff\0" + relief), ("\r", b""))
    assert read(doc_with(data, paragraphs=paragraphs)) == ("x", [])


def test_white_text_in_a_shaded_table_within_a_table_of_a_doc():
    data = doc(("x", b"\x70\x68\xff\xff\xff\0"), ("\r", b""), ("\r", b""), ("\7", b""))
    inside, navy = b"\x16\x24\1", b"\x12\xd6\x0a\0\0\0\xff\0\0\x80\0\0\0"
    listed = [inside, inside + b"\x4c\x24\1" + navy, inside + b"\x17\x24\1"]
    page = struct.pack("<4I" + "B12x" * 3, 1024, 1028, 1030, 1032, 50, 70, 90).ljust(100, b"\0")
    page += b"".join((bytes([len(it) // 2 + 2, 0, 0]) + it).ljust(40, b"\0") for it in listed)
    stream = bytearray(Compound(data := doc_with(data, paragraphs=b"")).read("WordDocument"))
    stream[2560:3072] = page.ljust(511, b"\0") + b"\3"
    streams = {"WordDocument": bytes(stream), "0Table": Compound(data).read("0Table")}
    assert read(write_compound(streams)) == ("x", [])


def test_word_art_in_doc():
    art = "Open day\0".encode("utf-16-le")
    options = b"\x13" + ppt_options((0xC0C0, len(art)), more=art)[1:]
    assert read(doc_with(doc(("a\r", b"")), 0x22A, options * 2)) == ("a\n\nOpen day", [])


def test_blanked_lists_in_doc():
    lists = struct.pack("<HI24x", 1, 7) + bytes(400)
    assert read(doc_with(doc(("a\r", b"")), 0x2E2, lists)) == ("a", ["DAMAGED_PART"])


def doc_styles(*styles):
    """Each is the number of its base, and the properties of its characters."""

    def sized(entry):
        return struct.pack("<H", len(entry)) + entry + bytes(len(entry) % 2)

    entries = (struct.pack("<2xH10x", base << 4 | 2) + sized(listed) for base, listed in styles)
    return sized(struct.pack("<HH", len(styles), 10)) + b"".join(map(sized, entries))


def test_looks_that_a_doc_has_only_by_its_styles():
    styles = doc_styles((0xFFF, b""), (0xFFF, b"\x48\x2a\1"), (1, b""), (0xFFF, b"\x3c\x08\1"))
    runs = ("10", b""), ("n", b"\x30\x4a\2\0"), ("x", b"\x30\x4a\3\0")
    data = doc(*runs, (" a\r", b"\x30\x4a\3\0\x3c\x08\x81"))
    assert read(doc_with(data, 0xA2, styles)) == ("10<sup>n</sup> a", ["HIDDEN_TEXT"])


@pytest.mark.parametrize(("ground", "seen"), [(b"\0\0\0\xff", "a"), (b"\0\0\x80\0", "ax")])
def test_white_text_in_a_table_of_a_doc(ground, seen):
    row = b"\x16\x24\1\x17\x24\1\x12\xd6\x0a\0\0\0\xff" + ground + b"\0\0"
    data = doc(("a", b""), ("x", b"\x70\x68\xff\xff\xff\0"), ("\r", b""))
    assert plainpage.convert(doc_with(data, paragraphs=row)).text == seen


@pytest.mark.parametrize(
    ("ground", "seen"),
    [
        (rb"\highlight2 b\plain", "a b"),
        (rb"\cbpat2 b\par\pard", "a b"),
        (rb"\chcbpat1", "a"),
        (rb"\highlight2", "a x"),
        (rb"\cbpat2\plain", "a x"),
        (rb"\clcbpat2\intbl", "a x"),
        *((effect, "a x") for effect in (rb"\outl", rb"\shad", rb"\embo", rb"\impr", rb"\posx900")),
        (rb"\outl\outl0", "a"),
    ],
)
def test_only_its_own_ground_shows_white_text_in_rtf(ground, seen):
    colours = rb"{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}"
    text = plainpage.convert(rb"{\rtf1%s a %s\cf1 x}" % (colours, ground)).text
    assert " ".join(text.split()) == seen


@pytest.mark.parametrize(
    ("style", "fill", "seen"),
    [
        ("", "", "a"),
        ("", solid("000080"), "ax"),
        ("<a:tableStyleId>{5C22544A}</a:tableStyleId>", "", "ax"),
        ("<a:tableStyleId>{5C22544A}</a:tableStyleId>", solid("FFFFFF"), "a"),
        ("<a:tableStyleId>{5C22544A}</a:tableStyleId>", "<a:noFill/>", "ax"),
    ],
)
def test_white_text_in_a_table_of_a_slide(style, fill, seen):
    text = (
        f"<a:txBody><a:p><a:r><a:rPr>{solid('FFFFFF')}</a:rPr><a:t>x</a:t></a:r></a:p></a:txBody>"
    )
    row = f"<a:tr><a:tc>{text}<a:tcPr>{fill}</a:tcPr></a:tc></a:tr>"
    frame = f"<p:graphicFrame><a:tbl><a:tblPr>{style}</a:tblPr>{row}</a:tbl></p:graphicFrame>"
    assert words(slide_on(frame)) == seen


def ppt_box(top, *parts):
    corners = (16 * length for length in (top, 0, 100, top + 10))  # in units of two points
    return record(0xF004, record(0xF010, struct.pack("<4h", *corners)), *parts)


@pytest.mark.parametrize(
    ("page", "own", "bar", "seen"),
    [
        (0xFFFFFF, 0xFFFFFF, 50, ""),
        (0xFFFFFF, 0xFFFFFF, 5, "x"),
        (0xFFFFFF, 0x80, 50, "x"),
        (0x80, 0xFFFFFF, 50, "x"),
    ],
)
def test_white_text_in_ppt(page, own, bar, seen):
    text = record(0xF00D, ppt_styled("x", 0x40000, 0xFFFF, 0xFEFF))
    shapes = ppt_box(bar, ppt_options((0x181, 0x80))) + ppt_box(0, ppt_options((0x181, own)), text)
    data = ppt((ppt_text("a"), shapes), background=record(0xF004, ppt_options((0x181, page))))
    assert (words(data), read(data)[1]) == (f"{seen}a", [] if seen else ["HIDDEN_TEXT"])


def test_numbered_lists_pictures_comments_and_footers_in_ppt():
    def tags(content):
        return record(0x1388, record(0x138A, record(0x138B, content)))

    numbering = record(0x0FAC, struct.pack("<I3H8x", 0x3000000, 1, 3, 4))
    shapes = ppt_box(0, record(0xF011, tags(numbering)), record(0xF00D, ppt_text("a\rb", 1)))
    about = "A buoy\0".encode("utf-16-le")
    shapes += ppt_box(20, ppt_options((0x4104, 1), (0xC381, len(about)), more=about))
    said = tags(record(0x2EE0, record(0x0FBA, "Is it?".encode("utf-16-le"), instance=1)))
    footer = record(0x0FBA, "Secret".encode("utf-16-le"), instance=2)
    said += record(0x0FD9, record(0x0FDA, 0x200000), footer, instance=3)
    assert read(ppt((b"", shapes), more=said))[0].endswith(
        "4. a\n5. b\n\n![A buoy]()\n\n[^1]\n\nSecret\n\n[^1]: Comment: Is it?"
    )


def levels(fill, level=1):
    return f"<a:lvl{level}pPr><a:defRPr>{fill}</a:defRPr></a:lvl{level}pPr>"


def placeholder(text="", styles="", fill="", style=""):
    about = f'<p:nvPr><p:ph idx="1"/></p:nvPr></p:nvSpPr>{style}'
    listed = f"<p:txBody><a:lstStyle>{styles}</a:lstStyle>"
    return (
        painted(box(text, 0, 50), fill).replace("</p:nvSpPr>", about).replace("<p:txBody>", listed)
    )


def inheriting(shapes, layout="", master="", body="", **slide):
    styles = f"<p:txStyles><p:bodyStyle>{body}</p:bodyStyle></p:txStyles><p:clrMap ".encode()
    data = changed(
        slide_on(shapes, master, **slide), "ppt/l.xml", lambda _: part("p:sldLayout", layout)
    )
    return changed(data, "ppt/m.xml", lambda xml: xml.replace(b"<p:clrMap ", styles))


PALE, DARK, HEIR = levels(solid("FFFFFF")), levels(solid("000000")), placeholder("x")
THEMED = '<p:style><a:fontRef idx="minor"><a:schemeClr val="lt1"/></a:fontRef></p:style>'


@pytest.mark.parametrize(
    ("data", "seen"),
    [
        (inheriting(placeholder("x", PALE)), "a"),
        (inheriting(placeholder("x", style=THEMED)), "a"),
        (inheriting(HEIR, layout=placeholder(styles=PALE)), "a"),
        (inheriting(HEIR, master=placeholder(styles=PALE)), "a"),
        (inheriting(HEIR, body=PALE), "a"),
        (inheriting(HEIR, body=DARK, light="000000"), "a"),
        (inheriting(HEIR, body=PALE, light="000000"), "ax"),
        (inheriting(HEIR, light="000000"), "ax"),
        (inheriting(HEIR, body=PALE, layout=placeholder(styles=DARK)), "ax"),
        (inheriting(HEIR, body=PALE, layout=placeholder(fill=solid("000080"))), "ax"),
        (inheriting(HEIR, body=PALE, master=BAR), "ax"),
        (inheriting(HEIR, body=levels(solid("FFFFFF"), 2)), "ax"),
        (inheriting(HEIR, body=levels(f"<a:ln>{solid('000000')}</a:ln>{solid('FFFFFF')}")), "ax"),
        (
            inheriting(HEIR.replace("<a:t>", f"<a:rPr>{solid('000000')}</a:rPr><a:t>"), body=PALE),
            "ax",
        ),
    ],
    ids=range(14),
)
def test_text_that_inherits_the_colour_of_its_slide(data, seen):
    assert (words(data), read(data)[1]) == (seen, [] if "x" in seen else ["HIDDEN_TEXT"])


@pytest.mark.parametrize(
    ("page", "own", "seen"),
    [("dark", "", "b"), ("", "", "xb"), ("dark", "lit", "xb"), ("dark", "filled", "xb")],
)
def test_inherited_colours_in_odp(page, own, seen):
    styles = odf_style("dark", 'draw:fill="solid" draw:fill-color="#000080"')
    styles += odf_style("m-outline1", 'style:color="#000080"')
    styles += odf_style("m-outline2", 'style:color="#ff0000"')
    styles += odf_style("lit", 'style:background-color="#ffffff"')
    styles += odf_style("filled", 'draw:fill="gradient"')
    listed = "<text:list><text:list-item>%s</text:list-item></text:list>"
    text = listed % f"<text:p>{odf_span('x', own)}</text:p>" + listed % (
        listed % "<text:p>b</text:p>"
    )
    frame = (
        f'<draw:frame presentation:style-name="m-outline1"><draw:text-box>{text}</draw:text-box>'
    )
    slide = f'<draw:page draw:style-name="{page}">{frame}</draw:frame></draw:page>'
    assert "".join(filter(str.isalpha, words(odf("presentation", slide, styles)))) == seen


@pytest.mark.parametrize(
    ("page", "kind", "seen"),
    [(0xFFFFFF, 1, ""), (0xFFFFFF, 5, ""), (0xFFFFFF, 4, "x"), (0x80, 1, "x")],
)
def test_inherited_colours_in_ppt(page, kind, seen):
    white_body = record(0x0FA3, struct.pack("<HIII", 1, 0, 0x40000, 0xFEFFFFFF), instance=1)
    shapes = ppt_box(0, ppt_options((0x1BF, 0x100000)), record(0xF00D, ppt_text("x", kind)))
    background = record(0xF004, ppt_options((0x181, page)))
    data = ppt((ppt_text("a"), shapes), background=background, master=white_body)
    assert (words(data).replace("-", ""), read(data)[1]) == (
        f"{seen}a",
        [] if seen else ["HIDDEN_TEXT"],
    )


def ending(data, name, more):
    """With `more` as the last child of a part's root."""
    added = more.encode() + b"</"
    return changed(data, f"ppt/{name}.xml", lambda xml: added.join(xml.rsplit(b"</", 1)))


def spaced(spacing):
    return white().replace("<a:p>", f"<a:p><a:pPr>{spacing}</a:pPr>")


def in_body(properties):
    return white().replace("<p:txBody>", f"<p:txBody>{properties}")


BLACK = solid("000000")
DARK_MAP = '<p:clrMapOvr><a:overrideClrMapping bg1="dk1"/></p:clrMapOvr>'
WIDE_LINE = painted(box("", 0, 80), '<a:ln w="762000"/>')
SHADOWED = '</p:spPr><p:style><a:effectRef idx="2"/></p:style>'
CELL = "<a:tc><a:txBody><a:p><a:r><a:t>x</a:t></a:r></a:p></a:txBody></a:tc>"
SEEN_ON_SLIDES = {
    "colour of the paragraph": inheriting(
        HEIR.replace("<a:p>", f"<a:p><a:pPr><a:defRPr>{BLACK}</a:defRPr></a:pPr>"), body=PALE
    ),
    "colour of all levels": inheriting(
        placeholder("x", DARK.replace("lvl1pPr", "defPPr")), body=PALE
    ),
    "placeholder that the layout lacks": inheriting(
        HEIR.replace('idx="1"', 'idx="7"'), layout=placeholder(styles=DARK), body=PALE
    ),
    "cell": ending(
        slide_on(f"<p:graphicFrame><a:tbl><a:tr>{CELL}</a:tr></a:tbl></p:graphicFrame>"),
        "presentation",
        f"<p:defaultTextStyle>{PALE}</p:defaultTextStyle>",
    ),
    "other aliases": ending(slide_on(white(fill=BLACK)), "s0", DARK_MAP),
    "other theme": changed(
        slide_on(white()),
        "ppt/_rels/s0.xml.rels",
        lambda _: relations(a=("slideLayout", "l.xml"), b=("themeOverride", "o.xml")),
    ),
    "ground of the theme": slide_on(white(), ground=solid("000080")),
    "no ground": slide_on(white(fill=BLACK), background="", light="000000"),
    "overflow": slide_on(FAR_BAR + white().replace("<a:p>", "<a:p/><a:p>")),
    "large font": slide_on(FAR_BAR + white().replace("<a:rPr>", '<a:rPr sz="9600">')),
    "inherited font": inheriting(
        FAR_BAR + HEIR, body=PALE.replace("<a:defRPr>", '<a:defRPr sz="9600">')
    ),
    "space before": slide_on(FAR_BAR + spaced('<a:spcBef><a:spcPts val="9000"/></a:spcBef>')),
    "line spacing": slide_on(FAR_BAR + spaced('<a:lnSpc><a:spcPct val="600000"/></a:lnSpc>')),
    "margin": slide_on(FAR_BAR + in_body('<a:bodyPr tIns="1200000"/>')),
    "vertical": slide_on(FAR_BAR + in_body('<a:bodyPr vert="vert" wrap="none"/>')),
    "shape beside it": slide_on(painted(box("", 90, 50), BLACK) + white()),
    "relief": slide_on(in_body("<a:bodyPr><a:sp3d><a:bevelT/></a:sp3d></a:bodyPr>")),
    "shadow of the group": slide_on(
        f"<p:grpSp><p:grpSpPr><a:effectLst><a:glow/></a:effectLst></p:grpSpPr>{white()}</p:grpSp>"
    ),
    "wide outline": slide_on(WIDE_LINE + white()),
    "wide line": slide_on(WIDE_LINE.replace("p:sp>", "p:cxnSp>") + white()),
    "shadow": slide_on(painted(white(), "<a:effectLst><a:outerShdw/></a:effectLst>")),
    "shadow of the theme": slide_on(white().replace("</p:spPr>", SHADOWED)),
    "changing colour": ending(slide_on(white()), "s0", "<p:animClr><p:cBhvr/></p:animClr>"),
    "motion": ending(slide_on(white()), "s0", "<p:animMotion><p:cBhvr/></p:animMotion>"),
    "growth on the master": ending(slide_on(white()), "m", "<p:animScale><p:cBhvr/></p:animScale>"),
}


@pytest.mark.parametrize("case", SEEN_ON_SLIDES)
def test_text_that_only_seems_to_have_the_colour_of_its_slide(case):
    assert (words(SEEN_ON_SLIDES[case]), read(SEEN_ON_SLIDES[case])[1]) == ("ax", [])


WHITE_PAGE, UNFILLED = record(0xF004, ppt_options((0x181, 0xFFFFFF))), (0x1BF, 0x100000)
WHITE_X = record(0xF00D, ppt_styled("x", 0x40000, 0xFFFF, 0xFEFF))
FILLED_BODY = ppt_box(50, ppt_options((0x181, 0x80)), record(0xF011, record(0x0BC3, 0, 2)))
FAR_PPT_BAR = ppt_box(50, ppt_options((0x181, 0x80)))
WHITE_LINES = record(0xF00D, ppt_styled("\v\v\vx", 0x40000, 0xFFFF, 0xFEFF))
LARGE_X = record(0xF00D, ppt_styled("x", 0x60000, 96, 0xFFFF, 0xFEFF))
SPACED = record(0x0FA1, struct.pack("<IHIh3I", 2, 0, 0x1000, 900, 1, 0x40000, 0xFEFFFFFF))


@pytest.mark.parametrize(
    ("shapes", "more"),
    [
        (ppt_box(0, ppt_options(UNFILLED, (0x23F, 0x20002)), WHITE_X), {}),
        (ppt_box(50, ppt_options(UNFILLED, (0x1CB, 762_000))) + ppt_box(0, WHITE_X), {}),
        (
            ppt_box(0, WHITE_X),
            {"master": record(0x040C, record(0xF002, record(0xF003, FILLED_BODY)))},
        ),
        (b"", {"notes": ppt_box(0, WHITE_X)}),
        (FAR_PPT_BAR + ppt_box(0, WHITE_LINES), {}),
        (FAR_PPT_BAR + ppt_box(0, LARGE_X), {}),
        (FAR_PPT_BAR + ppt_box(0, record(0xF00D, ppt_text("x", 4, SPACED))), {}),
        (ppt_box(0, WHITE_X), {"more": record(0x1388, record(0xF12A))}),
        (ppt_box(0, WHITE_X, record(0xF011, record(0x1014))), {}),
    ],
    ids=[
        "shadow",
        "wide line",
        "fill of the master's placeholder",
        "notes",
        "overflow",
        "large font",
        "line spacing",
        "animation",
        "older animation",
    ],
)
def test_white_text_that_is_seen_in_ppt(shapes, more):
    data = ppt((ppt_text("a"), shapes), background=WHITE_PAGE, **more)
    assert "x" in words(data) and not read(data)[1]


def odp_frame(style, content="<draw:text-box><text:p>x</text:p></draw:text-box>"):
    place = 'draw:x="0cm" draw:y="0cm" draw:width="5cm" draw:height="2cm"'
    return f'<draw:frame draw:style-name="{style}" {place}>{content}</draw:frame>'


def odp(shapes, own="", parent="", **parts):
    """The style "w" is white, but for its `own` properties."""
    styles = odf_style("w", own if 'color="#' in own else f'{own} style:color="#ffffff"')
    styles = styles.replace('"w"', f'"w" style:parent-style-name="{parent}"')
    styles += odf_style("dp1", "") + odf_style("wide", 'draw:fill="none" draw:stroke-width="1in"')
    slide = (
        f'<draw:page draw:master-page-name="m">{odp_frame("", ODP_TEXT % "a")}{shapes}</draw:page>'
    )
    data = odf("presentation", slide, styles)
    for name, xml in parts.items():
        whole = f"<office:document {ODF_NAMESPACES}>{xml}</office:document>"
        data = changed(data, f"{name}.xml", lambda _, whole=whole: whole)
    return data


ODP_TEXT = "<draw:text-box><text:p>%s</text:p></draw:text-box>"
SUBLIST = (
    "<text:list><text:list-item>" * 2 + "<text:p>x</text:p>" + "</text:list-item></text:list>" * 2
)
WHITE_LEVELS = "".join(odf_style(f"m-outline{at}", 'style:color="#ffffff"') for at in (1, 2))
NAVY_PAGE = odf_style("dp1", 'draw:fill="solid" draw:fill-color="#000080"')
MASTER = '<style:master-page style:name="m" draw:style-name="dp1"/>'
CHART = "<table:table-cell><text:p>x</text:p></table:table-cell>"
CHART = f"<table:table><table:table-row>{CHART}</table:table-row></table:table>"
FAR_PICTURE = odp_frame("", "<draw:image/>").replace('y="0', 'y="5')
SEEN_IN_ODP = {
    "overflow": odp(FAR_PICTURE + odp_frame("w").replace("<text:p>", "<text:p/>" * 6 + "<text:p>")),
    "large font": odp(FAR_PICTURE + odp_frame("w"), 'style:font-size="150pt"'),
    "line spacing": odp(FAR_PICTURE + odp_frame("w"), 'style:line-height="900%"'),
    "growth": odp(odp_frame("w") + "<presentation:animateTransform/>"),
    "automatic colour": odp(odp_frame("w"), 'style:use-window-font-color="true"'),
    "shadow": odp(odp_frame("w"), 'draw:shadow="visible"'),
    "relief": odp(odp_frame("w"), 'style:font-relief="embossed"'),
    "wide line": odp(odp_frame("wide", ODP_TEXT % "").replace('y="0', 'y="3') + odp_frame("w")),
    "animation": odp(odp_frame("w") + "<presentation:animateColor/>"),
    "colour of the frame": odp(
        odp_frame("w", f"<draw:text-box>{SUBLIST}</draw:text-box>"),
        'style:color="#000000"',
        "m-outline1",
        styles=f"<office:styles>{WHITE_LEVELS}</office:styles>",
    ),
    "two styles of one name": odp(
        odp_frame("w"),
        styles=f"<office:automatic-styles>{NAVY_PAGE}</office:automatic-styles>{MASTER}",
    ),
    "chart": odp(odp_frame("w", '<draw:object xlink:href="c"/>'), **{"c/content": CHART}),
}


def test_white_text_below_a_style_with_the_automatic_colour():
    standard = odf_style("s", 'style:use-window-font-color="true" style:opacity="0%"')
    data = odp(odp_frame("w"), parent="s", styles=f"<office:styles>{standard}</office:styles>")
    assert (words(data), read(data)[1]) == ("a", ["HIDDEN_TEXT"])


@pytest.mark.parametrize("case", SEEN_IN_ODP)
def test_white_text_that_is_seen_in_odp(case):
    assert "x" not in words(odp(odp_frame("w"))) + words(odp(FAR_PICTURE + odp_frame("w")))
    assert "x" in words(SEEN_IN_ODP[case]) and not read(SEEN_IN_ODP[case])[1]
