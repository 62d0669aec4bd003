"""Text that a file does not state: glyphs without a meaning, and signs that are drawn as shapes."""

import pytest

from tests.formats.test_pdf_paint import FONTS, PICTURE, markdown, say, stream

EVEN = [600] * 128
UNEVEN = [300 if chr(code) in "ilft" else 550 for code in range(128)]


def unnamed(monkeypatch, widths, kind):
    """The font /T, whose glyphs have names that mean nothing."""
    names = " ".join(f"/g{code}" for code in range(128))
    entries = f"/FirstChar 0 /LastChar 127 /Widths [{' '.join(map(str, widths))}]"
    monkeypatch.setitem(FONTS, "T", f"{kind} {entries} /Encoding << /Differences [0 {names}] >>")


def in_bitmap_font(monkeypatch, text, widths=UNEVEN, meanings=()):
    glyphs = " ".join(f"/g{code} 5 0 R" for code in range(128))
    kind = f"""/Subtype /Type3 /FontBBox [0 0 600 700] /FontMatrix [.001 0 0 .001 0 0]
        /CharProcs << {glyphs} >> {"/ToUnicode 6 0 R" if meanings else ""}"""
    unnamed(monkeypatch, widths, kind)
    pairs = " ".join(f"<{ord(code):02x}> <{ord(meant):04x}>" for code, meant in meanings)
    words = " -600 ".join(f"<{word.encode().hex()}>" for word in text.split(" "))
    glyph = stream("300 0 0 0 300 700 d1 0 0 300 700 re f")
    cmap = stream(f"{len(meanings)} beginbfchar {pairs} endbfchar")
    return markdown(f"BT /T 12 Tf 72 700 Td [{words}] TJ ET", glyph, cmap)


@pytest.mark.parametrize(
    "codes", ["the \x1crst e\x1bect is a \x1dood", "the \x0crst e\x0bect is a \rood"]
)
def test_the_ligatures_of_a_bitmap_font(monkeypatch, codes):
    assert in_bitmap_font(monkeypatch, codes) == "the first effect is a flood"


def test_a_bitmap_font_of_fixed_pitch_is_code(monkeypatch):
    assert in_bitmap_font(monkeypatch, "print tides", EVEN) == "```\nprint tides\n```"


def test_letters_that_ghostscript_took_for_dingbats(monkeypatch):
    meanings = list(zip("deiw", "❞❡✐✇", strict=True))
    assert in_bitmap_font(monkeypatch, "wide tide side", meanings=meanings) == "wide tide side"


@pytest.mark.parametrize(
    ("font", "code", "after", "shown"),
    [
        ("CMSY10", "0", "y", "x′y"),
        ("CMSY10", "\x1c", "y", "x≪y"),
        ("CMSY10", "\r", "y", "xy"),
        ("CMSY10", "6", "=y", "x≠y"),
        ("CMEX10", "X", "y", "x∑y"),
        ("MSAM10", ".", "y", "x≲y"),
        ("AcmeXtra", "X", "y", "xXy"),
        ("Garamond", "\x1crst", "", "x\ufffdrst"),
    ],
)
def test_a_glyph_that_the_file_gives_only_a_code(monkeypatch, font, code, after, shown):
    unnamed(monkeypatch, UNEVEN, f"/Subtype /Type1 /BaseFont /{font}")
    sign = f"/T 12 Tf <{code.encode().hex()}> Tj"
    assert markdown(f"BT /F 12 Tf 72 700 Td (x) Tj {sign} /F 12 Tf ({after}) Tj ET") == shown


@pytest.mark.parametrize(
    ("font", "code", "sign"), [("SymbolMT", "6d", "μ"), ("Wingdings", "6f", "☐")]
)
def test_words_private_characters_are_their_fonts_signs(monkeypatch, font, code, sign):
    unnamed(monkeypatch, UNEVEN, f"/Subtype /TrueType /BaseFont /{font} /ToUnicode 5 0 R")
    cmap = stream(f"1 beginbfchar <{code}> <f0{code}> endbfchar")
    assert markdown(say("5") + f"BT /T 12 Tf 83 700 Td <{code}> Tj ET", cmap) == f"5 {sign}"


def test_an_underscore_that_is_a_rule():
    assert markdown(say("tide") + "92.7 700 3.6 0.4 re f " + say("height", 96.4)) == "tide_height"


@pytest.mark.parametrize(
    ("upper", "width", "shown"), [("1", 6.7, "x = 1/2 m"), ("a + b", 27, "x = (a + b)/2 m")]
)
def test_a_fraction_is_written_on_its_line(monkeypatch, upper, width, shown):
    monkeypatch.setitem(FONTS, "M", "/Subtype /Type1 /BaseFont /Symbol")
    before = say("x") + "BT /M 12 Tf 82 700 Td (=) Tj ET "
    bar = f"93 703 {width} 0.4 re f "
    fraction = say(upper, 93, 707) + bar + say("2", 93 + (width - 6.7) / 2, 692)
    assert markdown(before + fraction + say("m", 97 + width)) == shown


def test_a_fraction_keeps_its_exponent_and_its_index(monkeypatch):
    monkeypatch.setitem(FONTS, "M", "/Subtype /Type1 /BaseFont /Symbol")
    before = say("x") + "BT /M 12 Tf 82 700 Td (=) Tj ET "
    upper, lower = say("q", 93, 707) + say("3", 100, 712, 8), say("e", 93, 692)
    fraction = upper + "93 703 12 0.4 re f " + lower + say("0", 100, 689, 8)
    assert markdown(before + fraction) == "x = q<sup>3</sup>/e<sub>0</sub>"


def test_a_fraction_of_a_fraction_keeps_its_order(monkeypatch):
    monkeypatch.setitem(FONTS, "M", "/Subtype /Type1 /BaseFont /Symbol")
    before = say("x") + "BT /M 12 Tf 82 700 Td (=) Tj ET "
    inner = say("1", 93, 720) + "93 716 6.7 0.4 re f " + say("2", 93, 706)
    found = markdown(before + inner + "92 703 9 0.4 re f " + say("3", 93, 692))
    assert "1 2 3" in " ".join(found.split())


def ruled(rows, rule):
    """Two columns, which part at 150."""
    across = [rule(70, 712 - 16 * at, 200, 0.4) for at in range(len(rows) + 1)]
    down = [rule(x, 712 - 16 * len(rows), 0.4, 16 * len(rows)) for x in (70, 150, 270)]
    cells = [
        say(a, 74, 700 - 16 * at) + say(b, 154, 700 - 16 * at) for at, (a, b) in enumerate(rows)
    ]
    return "".join(across + down + cells)


def test_rules_that_are_pictures():
    def rule(x, y, width, height):
        return f"q {width} 0 0 {height} {x} {y} cm {PICTURE.format('00')} Q "

    found = markdown(ruled([("Step", "Effect"), ("Make", "Builds"), ("install", "copies")], rule))
    assert found.endswith("| Make | Builds |\n| install | copies |")


def test_the_strips_of_a_picture_strike_nothing_out():
    strip = PICTURE.replace("/W 1", "/W 2").format("eeff")
    strips = "".join(f"q 70 0 0 1 70 {y} cm {strip} Q " for y in range(695, 715))
    assert markdown(strips + say("Dover quay")) == "Dover quay"


def test_a_word_that_overflows_its_cell_leaves_the_next_its_value(monkeypatch):
    monkeypatch.setitem(FONTS, "C", "/Subtype /Type1 /BaseFont /Courier")
    table = ruled([("Cipher", "Key"), ("", ""), ("des", "8")], "{} {} {} {} re f ".format)
    row = "BT /C 12 Tf 74 684 Td (aes_128_ccm) Tj ET " + say("16", 153.4, 684)
    assert "| `aes_128_ccm` | 16 |" in markdown(table + row)
