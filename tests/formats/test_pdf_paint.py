"""How a glyph is painted decides what it says. The files are written operator by operator."""

import random
import re

import pytest

from plainpage import Error, convert

FONTS = {
    "F": "/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding",
    "J": """/Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-V /DescendantFonts [<<
        /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3 /DW 1000
        /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >>
        /FontDescriptor << /FontName /HeiseiMin-W3 /Flags 6 /Ascent 723 /Descent -241 >> >>]""",
    "A": "/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding /ToUnicode 5 0 R",
}
PICTURE = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID {}> EI"


def stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def handmade(content, *more, page="", resources="", catalog=""):
    """One page. The objects in `more` are numbered from 5."""
    fonts = "".join(f"/{name} << /Type /Font {font} >>" for name, font in FONTS.items())
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"""<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {page}
        /Resources << /Font << {fonts} >> /ExtGState << /Clear << /ca 0 >> /Half << /ca 0.4 >> >>
        {resources} >> >>""",
        stream(content),
        *more,
    ]
    body, entries = "%PDF-1.7\n", ""
    for number, source in enumerate(objects, 1):
        entries += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{entries}"
    trailer = f"trailer << /Root 1 0 R /Size {len(objects) + 1} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("latin-1")


def shown(operators, x=72, y=700, size=12):
    return f"BT /F {size} Tf {x} {y} Td {operators} ET "


def say(words, *place, **keywords):
    return shown(f"({words}) Tj", *place, **keywords)


def markdown(*arguments, **keywords):
    page = convert(handmade(*arguments, **keywords))
    assert page.warnings == []
    return page.markdown


def around(middle):
    """A sentence with a gap from x=132 to x=146, where 90 is drawn."""
    return say("The rent is") + middle + say("45 pounds.", 147)


NINETY = say("90", 132)


@pytest.mark.parametrize(
    "hidden",
    [
        f"q 3 Tr {NINETY} Q ",
        f"q 7 Tr {NINETY} Q ",
        f"q 1 g {NINETY} Q ",
        f"q 0 0 0 0 k {NINETY} Q ",
        f"q 0.99 g {NINETY} Q ",
        f"q /Clear gs {NINETY} Q ",
        f"{NINETY} q 1 g 131 695 15 16 re f Q ",
        f"{NINETY} q 15 0 0 16 131 695 cm {PICTURE.format('ff')} Q ",
        f"q 0 0 10 10 re W n {NINETY} Q ",
        f"q 0.8 0.9 1 rg 100 600 300 95 re 131 695 15 16 re f {NINETY} Q ",
        say("90", 140, size=0.3),
    ],
)
def test_what_nobody_can_see_is_left_out(hidden):
    assert markdown(around(hidden)) == "The rent is 45 pounds."


def test_a_layer_that_is_switched_off_is_left_out():
    def with_layer(state):
        layers = f"/OCProperties << /OCGs [5 0 R] /D << /{state} [5 0 R] >> >>"
        content, layer = around(f"/OC /L BDC {NINETY} EMC "), "<< /Type /OCG /Name (Old) >>"
        return markdown(content, layer, resources="/Properties << /L 5 0 R >>", catalog=layers)

    assert with_layer("OFF") == "The rent is 45 pounds." and "90" in with_layer("ON")


@pytest.mark.parametrize("order", [1, -1])
def test_a_black_bar_stands_for_what_it_hides(order):
    parts = [say("Paid to Ada Keeper in May."), "112 696 65.5 15 re f "]
    assert markdown("".join(parts[::order])) == "Paid to ███ in May."


def test_of_a_corrected_figure_only_the_new_one_is_given():
    content = say("The rent is 90 pounds.") + "1 g 131 695 15 16 re f 0 g " + say("45", 131.4)
    assert markdown(content) == "The rent is 45 pounds."


@pytest.mark.parametrize(
    "content",
    [
        f"0 0 0.5 rg 60 690 200 30 re f 1 g {say('High water')}",
        f"q 300 0 0 90 50 660 cm {PICTURE.format('20')} Q 1 g {say('High water')}",
        f"20 w 60 704 m 260 704 l S 1 g {say('High water')}",
        f"1 g 1 Tr {say('High water')}",
        f"0.8 g {say('High water')}",
        f"{say('High water')} /Half gs 1 1 0 rg 60 690 200 30 re f",
        f"{say('High water')} 60 690 200 30 re 62 692 196 26 re f*",
    ],
)
def test_what_can_be_seen_stays(content):
    assert markdown(content) == "High water"


@pytest.mark.parametrize("mode", [0, 3])
def test_the_text_layer_of_a_scan_stays(mode):
    lines = [f"The tide table for week {n} hangs beside the old slipway." for n in range(6)]
    layer = "".join(say(line, 72, 700 - 14 * at) for at, line in enumerate(lines))
    picture = f"q 600 0 0 800 0 0 cm {PICTURE.format('ee')} Q "
    assert (
        markdown(f"{picture} 3 Tr {layer}" if mode else layer + picture).split()
        == " ".join(lines).split()
    )


def annotation(kind, entries, rect="130 696 146 711"):
    return f"<< /Type /Annot /Subtype /{kind} /Rect [{rect}] {entries} >>"


@pytest.mark.parametrize(
    ("line", "marks"),
    [
        ("131 703.5 m 145 703.5 l S", []),
        ("131 703 14 0.7 re f", []),
        ("131 703 m 145 703 l 131 705 m 145 705 l S", []),
        ("q 1 0 0 1 131 704 cm 0 0 m 14 0 l S Q", []),
        ("", [annotation("StrikeOut", "/QuadPoints [131 711 145 711 131 697 145 697]")]),
        ("", [annotation("Line", "/L [131 704 145 704] /C [1 0 0] /AP << /N 6 0 R >>")]),
    ],
)
def test_struck_words_are_marked(line, marks):
    drawn = stream("1 8 m 15 8 l S", "/Subtype /Form /BBox [0 0 16 15]")
    page = "/Annots [5 0 R]" * len(marks)
    found = markdown(say("The rent is 90 45 pounds.") + line, *marks, drawn, page=page)
    assert found == "The rent is ~~90~~ 45 pounds."


@pytest.mark.parametrize("line", ["131 698.5 m 145 698.5 l S", "20 703.5 m 580 703.5 l S"])
def test_an_underline_or_a_grid_strikes_nothing(line):
    assert markdown(say("The rent is 90 pounds.") + line) == "The rent is 90 pounds."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("/F 8 Tf 4 Ts (-2.5) Tj", "<sup>-2.5</sup>"),
        ("5 Ts (+3) Tj", "<sup>+3</sup>"),
        ("/F 8 Tf 5 Ts (n + 1) Tj", "<sup>n + 1</sup>"),
        ("/F 8 Tf -3 Ts (16) Tj", "<sub>16</sub>"),
    ],
)
def test_raised_and_lowered_text(script, expected):
    content = shown(f"(It holds 10) Tj {script} /F 12 Tf 0 Ts ( litres.) Tj")
    assert markdown(content) == f"It holds 10{expected} litres."


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        (r"[(M) -110 (\250) 445 (uller)] TJ", "Müller"),
        (r"[(garc) 420 (\270) -87 (on)] TJ", "garçon"),
        (r"(une ) Tj 25 3 Td (\264) Tj -1.7 -3 Td (Ecole) Tj", "une École"),
        (r"(x^2 and ~/bin) Tj", r"x^2 and \~/bin"),
    ],
)
def test_accents_go_on_their_letters(operators, expected):
    assert markdown(shown(operators)).replace("\\", "") == expected.replace("\\", "")


def test_spaces_that_are_only_room_between_letters():
    assert (
        markdown(shown("(matches an) Tj 3.3 Tc (yp) Tj 0 Tc [275 (art)] TJ")) == "matches any part"
    )
    assert markdown(shown("2.5 Tc (Spaced out) Tj")) == "Spaced out"


@pytest.mark.parametrize("ligature", ["06440627", "FEFB"])
def test_a_ligature_in_arabic(ligature):
    letters = {"61": "0645", "62": ligature, "63": "0633"}  # from the left
    pairs = " ".join(f"<{code}> <{letter}>" for code, letter in letters.items())
    names = stream(
        f"1 begincodespacerange <00> <ff> endcodespacerange 3 beginbfchar {pairs} endbfchar"
    )
    assert markdown("BT /A 12 Tf 300 700 Td (abc) Tj ET", names) == "سلام"


def test_arabic_whose_letters_are_named_one_by_one():
    """As Chromium prints it."""
    spans = (f"/Span << /ActualText <feff{ord(it):04x}> >> BDC (o) Tj EMC" for it in "تفتح"[::-1])
    assert markdown(shown(" ".join(spans))) == "تفتح"


def test_columns_in_a_vertical_font():
    said = "谷の水車は四十年ぶりに回り始めた。村の人々は三度の夏をかけて水路の泥をさらい、古い羽根を取り替えた。"
    columns = [column.encode("utf-16-be").hex() for column in re.findall(".{1,18}", said)]
    content = "".join(
        f"BT /J 14 Tf {500 - 24 * at} 700 Td <{it}> Tj ET " for at, it in enumerate(columns)
    )
    assert markdown(content) == said


APPEARANCE = stream(
    "BT /F 12 Tf 2 4 Td (North bank) Tj ET",
    f"/Subtype /Form /BBox [0 0 90 16] /Resources << /Font << /F << {FONTS['F']} >> >> >>",
)


@pytest.mark.parametrize(
    ("kind", "entries", "answer"),
    [
        ("FreeText", "/Contents (North bank) /DA (/Helv 12 Tf)", " North bank"),
        ("FreeText", "/AP << /N 6 0 R >>", " North bank"),
        ("Stamp", "/AP << /N 6 0 R >>", " North bank"),
        ("Widget", "/FT /Tx /T (plot) /V (North bank) /AP << /N 6 0 R >>", " North bank"),
        ("FreeText", "/Contents (North bank) /F 2", ""),
        ("Text", "/Contents (A note that shows only when it is opened)", ""),
    ],
)
def test_what_is_typed_or_stamped_on_a_page(kind, entries, answer):
    typed = annotation(kind, entries, "200 696 290 712")
    content = say("Plot wanted:") + say("Hand this in.", 72, 660)
    found = markdown(content, typed, APPEARANCE, page="/Annots [5 0 R]")
    assert found == f"Plot wanted:{answer}\n\nHand this in."


@pytest.mark.parametrize(
    ("entries", "answer"),
    [
        ("/FT /Tx /V (South)", "South"),
        ("/FT /Ch /Ff 131072 /V (2) /Opt [[(1) (North)] [(2) (South)]]", "South"),
    ],
)
def test_a_field_without_an_appearance_and_a_choice_by_its_label(entries, answer):
    field = annotation("Widget", f"/T (bank) {entries}", "200 696 290 712")
    form = "/AcroForm << /Fields [5 0 R] >>"
    assert markdown(say("Bank:"), field, page="/Annots [5 0 R]", catalog=form) == f"Bank: {answer}"


def test_a_box_that_was_drawn_over_words_in_a_viewer_hides_them():
    box = annotation("Square", "/IC [0 0 0] /C [0 0 0]", "112 695 177.5 712")
    assert (
        markdown(say("Paid to Ada Keeper in May."), box, page="/Annots [5 0 R]")
        == "Paid to ███ in May."
    )


def test_a_drop_cap_and_bullets_that_are_shapes():
    content = (
        say("T", 72, 686, size=36)
        + say("he tide is out, and the harbour", 95)
        + say("is dry.", 95, 686)
    )
    items = "".join(
        f"80 {y + 2} 4 4 re f {say(it, 92, y)}" for y, it in ((640, "ropes"), (626, "oars"))
    )
    assert (
        markdown(content + items) == "The tide is out, and the harbour is dry.\n\n- ropes\n- oars"
    )


def test_any_drawing_is_read_or_refused():
    rng, words = (
        random.Random(1),
        ["1", "-", "\\264", "`", "e", "The", "word-", "......", "iv", " "],
    )

    def number():
        return rng.choice([0, -1, 12, 72, 72, 150, 150, 300, 688, 700, 700, 0.001, 99999999999])

    def operators():
        a, b, c, d = (number() for _ in range(4))
        others = [f"{a} {b} {c} {d} re {it} " for it in ("S", "f", "W n")]
        others += [f"{a} {b} {c} {d} 0 0 cm ", "1 g ", "0 g ", "3 Tr ", "0 Tr ", "4 Ts "]
        return rng.choice(others + [say(rng.choice(words), a, b, size=rng.choice([10, c]))] * 30)

    for _ in range(60):
        try:
            assert convert(handmade("".join(operators() for _ in range(40)))).markdown
        except Error as error:
            assert error.code == "UNREADABLE_PDF"
