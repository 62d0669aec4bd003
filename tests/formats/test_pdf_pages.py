"""Documents of many pages: what stands in their margins, their contents, and choosing pages."""

import io
import random

import pypdfium2
import pytest

from plainpage import convert, formats
from plainpage.formats.file import File
from plainpage.formats.pdf import MAX_PAGES_BY_DEADLINE
from plainpage.model.options import Options
from plainpage.model.page_ranges import pick_pages
from tests.formats.test_pdf_layout import LEFT, RIGHT, drawn, write
from tests.helpers import fails, run_cli

NAMES = [
    "Anchors",
    "Buoys",
    "Charts",
    "Dues",
    "Engines",
    "Flags",
    "Gales",
    "Horns",
    "Ice",
    "Jetties",
    "Knots",
    "Lights",
]
WIDE = [f"{a} {b}".lower() for a, b in zip(LEFT, RIGHT, strict=True)] * 6


def book(margin=lambda canvas, number: None, before=(), names=NAMES):
    def page(number, name):
        def draw(canvas):
            margin(canvas, number)
            write(canvas, [name], y=730, size=18)
            write(canvas, [*LEFT, f"This is all about {name.lower()}."])

        return draw

    return drawn(*before, *(page(*pair) for pair in enumerate(names, 1)))


def labelled():
    def labels(canvas, number):
        if number == 1:
            canvas.addPageLabel(0, "ROMAN_LOWER")
            canvas.addPageLabel(2, "ARABIC")
            canvas.addPageLabel(9, "ARABIC", prefix="A-")

    return book(labels)


def footed(form="{}"):
    return book(lambda canvas, number: write(canvas, [form.format(number + 130)], 280, 40))


def headings(data, pages):
    return [name for name in NAMES if f"about {name.lower()}" in convert(data, pages=pages).text]


@pytest.mark.parametrize(
    ("pages", "expected"),
    [("3", "C"), ("2-4", "BCD"), (" 11 – ", "KL"), ("5,1,5", "AE"), ("12-900", "L")],
)
def test_only_the_pages_asked_for(pages, expected):
    assert "".join(name[0] for name in headings(book(), pages)) == expected


def test_a_page_keeps_its_number_and_lends_the_document_no_title():
    page = convert(book(), pages="3")
    assert page.markdown.startswith("<!-- page 3 -->\n\n## Charts") and page.title is None


@pytest.mark.parametrize("pages", ["0", "4-2", "a", "1,,2", "-3", "1.5", "9" * 30, "²"])
def test_pages_that_no_document_has(pages):
    with fails("INVALID_PARAM", "such as 7, 10-20"):
        convert("<p>Ebb", pages=pages)


@pytest.mark.parametrize(
    ("pages", "said"), [("2,13-", "no page 13. The last is 12"), ("printed 8", "from i to a-3")]
)
def test_pages_that_this_one_lacks(pages, said):
    with fails("NO_MATCH", said):
        convert(labelled(), pages=pages)


def test_any_choice_of_pages_is_its_set():
    rng = random.Random(1)
    for _ in range(200):
        ranges = [sorted(rng.choices(range(1, 30), k=2)) for _ in range(rng.randint(1, 4))]
        wanted = sorted({number - 1 for a, b in ranges for number in range(a, b + 1)})
        assert pick_pages(",".join(f"{a}-{b}" for a, b in ranges), 29) == wanted


def test_labels_are_shown_and_can_be_asked_for():
    markdown = convert(labelled()).markdown
    assert "<!-- page 2 (printed ii) -->" in markdown and "page 11 (printed A-2)" in markdown
    assert headings(labelled(), "printed II-1") == ["Buoys", "Charts"]
    assert headings(labelled(), "printed 3, A-2-A-3") == ["Engines", "Knots", "Lights"]


@pytest.mark.parametrize("form", ["{}", "- {} -", "Page {} of 200", "Seite {}", "Almanac | {}"])
def test_numbers_that_are_only_printed(form):
    markdown = convert(footed(form)).markdown
    assert "<!-- page 2 (printed 132) -->" in markdown and markdown.count("132") == 1
    assert headings(footed(form), "printed 132-133") == ["Buoys", "Charts"]


def test_looking_for_printed_numbers_takes_nothing_from_the_pages():
    def margin(canvas, number):
        write(canvas, [str(number + 130)], 280, 40)
        canvas.linkURL(f"https://a.test/{number}", (70, 725, 150, 745))
        canvas.freeTextAnnotation("", "/Helv 12 Tf", (300, 300, 320, 320))  # painted, as a stamp is

    data = book(margin)
    by_label, by_place = convert(data, pages="printed 136"), convert(data, pages="6")
    assert by_label.markdown == by_place.markdown and "a.test/6" in by_label.markdown


def test_a_running_header_is_given_once_unless_it_names_the_section():
    def margin(canvas, number):
        write(canvas, ["DRAFT - NOT APPROVED"], y=810)
        write(canvas, [NAMES[number - 1]], y=40)
        write(canvas, [str(number)], x=500, y=40)

    text = convert(book(margin)).text
    assert text.count("DRAFT - NOT APPROVED") == text.count("Charts") == 1 and "printed" not in text


@pytest.mark.parametrize(
    "parts", [["Invoice {}"], ["Order no.", "{}"], ["{} Quay Street"], ["Lot: {}"]]
)
@pytest.mark.parametrize("y", [810, 40])
def test_a_number_that_only_rises_is_no_page_number(parts, y):
    def margin(canvas, number):
        for at, part in enumerate(parts):
            write(canvas, [part.format(number + 70)], 70 + 200 * at, y)

    text = convert(book(margin)).text
    assert all(" ".join(parts).format(number) in text for number in range(71, 83))


@pytest.mark.parametrize("angle", [0, 35, 90])
def test_a_watermark_is_given_once_and_is_no_heading(angle):
    def draw(canvas):
        write(canvas, ["Tides"], y=750, size=18)
        write(canvas, WIDE[:6])
        canvas.saveState()
        canvas.setFillAlpha(0.2)
        canvas.translate(200, 600)
        canvas.rotate(angle)
        write(canvas, ["VOID"], 0, 0, size=70)
        canvas.restoreState()
        write(canvas, WIDE[6:], y=700 - 6 * 14.4)

    page = convert(drawn(draw, draw, draw))
    assert page.title == "Tides" and page.markdown.count("VOID") == 1
    assert "\nVOID\n" in page.markdown and " ".join(WIDE) in page.markdown


@pytest.mark.parametrize(
    ("x", "step", "count"), [(40, 1, 12), (540, 1, 12), (40, 5, 18), (40, 1, 5)]
)
@pytest.mark.parametrize("is_drawn_first", [True, False])
def test_line_numbers_are_left_out(x, step, count, is_drawn_first):
    def draw(canvas):
        parts = [(70, at, line) for at, line in enumerate(WIDE[:count])]
        parts += [(x, at, str(96 + at)) for at in range(count) if (96 + at) % step == 0]
        for left, at, words in (
            sorted(parts, key=lambda it: (it[1], it[0])) if is_drawn_first else parts
        ):
            write(canvas, [words], left, 700 - 24 * at)

    assert convert(drawn(draw)).text == " ".join(WIDE[:count])


def test_the_numbers_of_rows_stay():
    def draw(canvas):
        write(canvas, map(str, range(1, 13)), 40)
        write(canvas, [f"{name} for the coming season, from the usual supplier" for name in NAMES])

    assert {str(number) for number in range(1, 13)} <= set(convert(drawn(draw)).text.split())


def listing(names, numbers, leader):
    def draw(canvas):
        write(canvas, ["Contents"], y=730, size=18)
        for at, (name, number) in enumerate(zip(names, numbers, strict=True)):
            write(canvas, [name + leader], y=700 - 16 * at)
            write(canvas, [str(number)], 400, 700 - 16 * at)

    return draw


@pytest.mark.parametrize("leader", ["", " ." * 40])
def test_printed_contents_are_folded(leader):
    data = book(before=[listing(NAMES, range(2, 14), leader)])
    assert "The printed contents, on page 1, are left out" in convert(data).text
    assert convert(data).text.count("Gales") == 1
    assert "contents" not in convert(data, focus="Gales").text.lower().replace("# contents", "")[9:]
    assert convert(data, main=False).text.count("Gales") == 2
    assert "Gales" in convert(data, pages="1").text


@pytest.mark.parametrize(
    ("names", "numbers"),
    [([f"Berth {name[::-1]}" for name in NAMES], range(2, 14)), (NAMES, [9, 3, 7, 2] * 3)],
)
def test_a_price_list_is_not(names, numbers):
    text = convert(book(before=[listing(names, numbers, " ." * 40)])).text
    assert all(f"{name} … {number}" in text for name, number in zip(names, numbers, strict=True))


@pytest.mark.parametrize("entry", ["{}" + " ." * 20 + " {}", "{}, {}"])
def test_a_printed_index_does_not_answer_a_question(entry):
    names = NAMES[::2] + NAMES[1::2][::-1]
    lines = [entry.format(name, names.index(name) + 2) for name in NAMES]
    data = book(before=[lambda canvas: write(canvas, lines)], names=names)
    assert "The printed index, on page 1, is left out" in convert(data).text
    assert convert(data, focus="Gales").text.count("Gales") == 1
    assert convert(data, main=False).text.count("Gales") == 2


def test_the_page_limit_counts_only_the_pages_that_are_read():
    document, out = pypdfium2.PdfDocument.new(), io.BytesIO()
    document.import_pages(pypdfium2.PdfDocument(book()), [0] * MAX_PAGES_BY_DEADLINE + [1])
    document.save(out)
    file = File(out.getvalue(), None, has_deadline=True)
    with fails("RESPONSE_TOO_LARGE", "as with pages=1-1000"):
        formats.read(file, Options())
    assert "buoys" in formats.read(file, Options(pages="1001")).markdown


def test_on_the_command_line(tmp_path):
    (path := tmp_path / "book.pdf").write_bytes(book())
    assert run_cli("convert", str(path), "--pages", "2").stdout.count("<!-- page") == 1
    refused = run_cli("convert", str(path), "--pages", "2-1")
    assert refused.returncode and "pages must be" in refused.stderr
