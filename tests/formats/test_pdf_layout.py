"""Text that is placed on the page by coordinates, and what is made of it."""

import io
import os
import random
import signal
import threading

import pytest
from reportlab import platypus
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

from plainpage import convert
from tests.formats.test_pdf import ROWS, TABLE, make_pdf, report, text
from tests.origin import PROSE

LEFT = [
    "The tide rises twice on most days, and",
    "the harbour office prints its heights in",
    "a table that hangs beside the slipway.",
]
RIGHT = [
    "Boats that draw over two metres wait",
    "outside the bar until the flood has run",
    "for three hours or a little bit longer.",
]


def drawn(*pages, title="", **keywords):
    out = io.BytesIO()
    canvas = Canvas(out, **keywords)
    canvas.setTitle(title)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def write(canvas, lines, x=70, y=700, font="Helvetica", size=12):
    canvas.setFont(font, size)
    for index, line in enumerate(lines):
        canvas.drawString(x, y - 1.2 * size * index, line)


def tabulate(canvas, rows=ROWS, y=400):
    for column, cells in enumerate(zip(*rows, strict=True)):
        for index, cell in enumerate(cells):
            write(canvas, [cell], 100 + 120 * column, y - 20 * index)


def blocks(*pages, **keywords):
    return convert(drawn(*pages, **keywords)).markdown.split("\n\n")


def test_columns_that_are_drawn_backwards():
    def draw(canvas):
        write(canvas, RIGHT * 5, x=330)
        write(canvas, LEFT * 5)
        write(canvas, ["Tides"], y=750, size=20)

    assert blocks(draw) == ["# Tides", " ".join(LEFT * 5), " ".join(RIGHT * 5)]


def test_a_column_that_is_drawn_late_is_read_to_its_end():
    def draw(canvas):
        write(canvas, RIGHT, x=330, y=693)
        write(canvas, LEFT * 3)
        write(canvas, LEFT * 2, y=550)

    assert blocks(draw) == [" ".join(LEFT * 3), " ".join(LEFT * 2), " ".join(RIGHT)]


def test_columns_that_are_drawn_line_by_line():
    def draw(canvas):
        for index, (left, right) in enumerate(zip(LEFT * 5, RIGHT * 5, strict=True)):
            write(canvas, [left], y=700 - 14 * index)
            write(canvas, [right], x=330, y=700 - 14 * index)

    assert blocks(draw) == [" ".join(LEFT * 5), " ".join(RIGHT * 5)]


def test_a_bold_line_of_ordinary_size_is_a_heading_but_a_caption_is_not():
    def draw(canvas):
        for y, label in ((700, "Spring tides"), (600, "Figure 2: The bar"), (500, "2.1 Neaps")):
            write(canvas, [label], y=y, font="Helvetica-Bold")
            write(canvas, LEFT, y=y - 24)

    assert blocks(draw)[::2] == ["# Spring tides", "**Figure 2: The bar**", "## 2.1 Neaps"]


def test_a_date_that_begins_a_line_of_a_bold_paragraph_is_no_heading():
    notice = [
        "The harbour stays shut to all boats, whatever their size,",
        "and the office stays shut as well, as it did last year,",
        "until the works are over and the gates are back, on",
        "12 March at noon.",
    ]

    def draw(canvas):
        write(canvas, LEFT * 3)
        write(canvas, notice, y=540, font="Helvetica-Bold")
        write(canvas, RIGHT * 3, y=450)

    assert blocks(draw)[1] == f"**{' '.join(notice)}**"


@pytest.mark.parametrize("size", [12, 14])
@pytest.mark.parametrize("start", ["12 March", "12. March", "2.5 Days after Easter"])
def test_a_number_that_begins_the_second_line_of_a_bold_paragraph_makes_no_heading(start, size):
    notice = ["The harbour stays shut to all boats until noon on", f"{start}, as it did last year."]

    def draw(canvas):
        write(canvas, LEFT * 3)
        write(canvas, notice, y=540, font="Helvetica-Bold", size=size)
        write(canvas, RIGHT * 3, y=480)

    assert blocks(draw)[1] == f"**{' '.join(notice)}**"


def test_a_heading_at_the_top_of_the_right_column_stays_there():
    def draw(canvas):
        write(canvas, LEFT * 3, y=500)
        write(canvas, ["Neaps"], 330, 740, "Helvetica-Bold")
        write(canvas, RIGHT * 8, 330, 715)

    assert blocks(draw, title="Tides")[1:3] == [" ".join(LEFT * 3), "## Neaps"]


def test_an_address_in_typewriter_type_is_whole_across_lines():
    def draw(canvas):
        write(canvas, ["The office prints its heights at"])
        write(canvas, ["https://tides."], 238, font="Courier")
        write(canvas, ["test/today"], y=686, font="Courier")
        write(canvas, ["every morning."], 146, 686)

    assert "`https://tides.test/today`" in blocks(draw)[0]


@pytest.mark.parametrize(("sign", "shown"), [("*", "\\*"), ("•", "-")])
def test_a_raised_star_is_a_footnotes_and_a_raised_dot_is_a_bullet(sign, shown):
    def draw(canvas):
        write(canvas, [sign], y=704, size=8)
        write(canvas, ["See the almanac."], 77)

    assert convert(drawn(draw)).markdown == f"{shown} See the almanac."


def test_a_page_number_that_a_slash_sets_off():
    def page(number):
        def draw(canvas):
            write(canvas, LEFT)
            write(canvas, [f"{number} / Harbour review"], y=40)

        return draw

    assert convert(drawn(*map(page, range(1, 5)))).markdown.count("Harbour review") == 1


def test_a_bookmarked_heading_does_not_take_the_line_above_it():
    def draw(canvas):
        write(canvas, ["if (tide) {", "  sail();", "}"], font="Courier")
        write(canvas, ["Neaps"], y=630, size=16)
        write(canvas, LEFT, y=600)
        canvas.bookmarkPage("neaps")
        canvas.addOutlineEntry("Neaps", "neaps")

    assert blocks(draw, title="Tides")[1:3] == ["```\nif (tide) {\n  sail();\n}\n```", "## Neaps"]


def test_letter_spaced_code_gains_no_spaces():
    def draw(canvas):
        x = 70
        for token in ["/", "usr", "/", "bin", " ", "-", "f"]:
            write(canvas, [token.strip()], x, font="Courier", size=10)
            x += 6 * len(token) + 2.2 * (token != " ")

    assert blocks(draw) == ["```\n/usr/bin -f\n```"]


def test_punctuation_stays_as_printed():
    said = "“Slack” water — it’s brief: a_b, 3–4 m."
    assert convert(drawn(lambda canvas: write(canvas, [said]))).text == said


@pytest.mark.parametrize("turn", ["none", "text", "page"])
def test_a_table_without_rules_whichever_way_it_is_turned(turn):
    def draw(canvas):
        if turn != "none":
            canvas.translate(600, 0)
            canvas.rotate(90)
        if turn == "page":
            canvas.setPageRotation(90)
        tabulate(canvas)

    assert blocks(draw, pagesize=(600, 600)) == [TABLE]


def test_a_tight_ruled_table_keeps_its_rows():
    rows = [["Command", "Effect"]] + [
        [f"tide -{n}", f"shows the tide of day {n}"] for n in range(9)
    ]
    style = [
        ("GRID", (0, 0), (-1, -1), 0.4, "black"),
        ("FONT", (0, 1), (0, -1), "Courier", 10, 10),
        ("TOPPADDING", (0, 0), (-1, -1), 0),
        ("BOTTOMPADDING", (0, 0), (-1, -1), 0),
    ]
    markdown = convert(make_pdf(platypus.Table(rows, style=style))).markdown
    assert all(f"| `{command}` | {effect} |" in markdown for command, effect in rows[1:])


@pytest.mark.parametrize("leader", ["", " ." * 30])
def test_contents_are_not_a_table(leader):
    names = ["Tides", "Currents", "Moorings", "Weather", "Charges"]

    def draw(canvas):
        for index, name in enumerate(names):
            for x, part in ((70, f"1.{index}"), (110, name + leader), (400, str(3 + 4 * index))):
                write(canvas, [part], x, 700 - 20 * index)

    assert [block.replace(" …", "") for block in blocks(draw)] == [
        f"1.{index} {name} {3 + 4 * index}" for index, name in enumerate(names)
    ]


def test_a_paragraph_goes_on_past_a_footnote_and_the_end_of_the_page():
    def first(canvas):
        write(canvas, [*LEFT * 3, "The water at the mouth of the har-"], y=240)
        write(canvas, ["1 See the almanac."], y=70, size=8)

    found = blocks(first, lambda canvas: write(canvas, ["bour is deep."]))
    assert found[1].endswith("mouth of the harbour is deep.")
    assert found[2:] == ["1 See the almanac.", "<!-- page 2 -->"]


@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_goes_on_over_pages(repeated):
    rows = [ROWS[0]] + [[f"Quay {n}", f"06:{n % 60:02}", f"{n}.5 m"] for n in range(130)]
    table = platypus.Table(rows, repeatRows=repeated, style=[("GRID", (0, 0), (-1, -1), 1, "red")])
    lines = convert(make_pdf(table)).markdown.splitlines()
    assert [line for line in lines if line.startswith("|") and "---" not in line] == [
        f"| {' | '.join(row)} |" for row in rows
    ]
    assert lines.count("| --- | --- | --- |") == 1


def test_running_heads_are_given_once_each_and_figures_at_the_edge_stay():
    def page(number):
        def draw(canvas):
            write(canvas, ["Tides" if number < 3 else "Winds"], y=800)
            write(canvas, [str(number + 10)], 500, 800)
            write(canvas, LEFT)
            write(canvas, [f"Total {number * 37}"], y=60)

        return draw

    markdown = convert(drawn(*map(page, range(1, 5)))).markdown
    assert [markdown.count(word) for word in ("Tides", "Winds", "Total")] == [1, 1, 4]


def test_text_outside_the_crop_box_is_left_out():
    def draw(canvas):
        canvas.setCropBox((50, 300, 300, 720))
        write(canvas, ["Printer's proof"], y=780)
        write(canvas, ["The next page"], x=350)
        write(canvas, LEFT)

    assert blocks(draw) == [" ".join(LEFT)]


def test_form_values_stand_beside_their_labels():
    def draw(canvas):
        form = canvas.acroForm
        for index, label in enumerate(["Name:", "Code word:", "Insured:", "Resident:"]):
            write(canvas, [label], y=700 - 60 * index)
        form.textfield(name="a", value="Ada Keeper", x=150, y=695, height=20)
        form.textfield(name="b", value="limpet", x=150, y=635, height=20, fieldFlags="password")
        form.checkbox(name="c", checked=True, x=150, y=575)
        form.checkbox(name="d", checked=False, x=150, y=515)

    assert blocks(draw) == ["Name: Ada Keeper", "Code word:", "Insured: ☒", "Resident: ☐"]


def test_korean_gains_no_space_where_a_line_breaks_a_word():
    registerFont(UnicodeCIDFont(font := "HYSMyeongJo-Medium"))
    lines = [
        "바닷물은 하루에 두 번씩 들어왔다가 나갑",
        "니다. 항구의 사무소는 그 높이를 날마다 ",
        "알려 줍니다.",
    ]
    assert blocks(lambda canvas: write(canvas, lines, font=font)) == ["".join(lines)]


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("PowerPoint Presentation", "Tides"),
        ("Présentation PowerPoint", "Tides"),
        ("Microsoft Word - draft3", "Tides"),
        ("Slide 1", "Tides"),
        ("Presentation of the tides", "Presentation of the tides"),
    ],
)
def test_a_programs_default_is_no_title(stated, title):
    def draw(canvas):
        write(canvas, ["Tides"], y=750, size=24)
        write(canvas, LEFT)

    assert convert(drawn(draw, title=stated)).title == title


def test_link_urls_can_be_dropped():
    page = convert(report(), link_urls=False)
    assert "says the office" in page.markdown and "a.test" not in page.markdown
    assert [(link.url, link.text) for link in page.links] == [("https://a.test/", "the office")]


@pytest.mark.parametrize("count", [600, 8000])
def test_every_scattered_label_arrives_once(count):
    places = random.Random(1).sample(range(80 * 200), count)

    def draw(canvas):
        for place in places:
            write(canvas, [f"L{place}"], 10 + place % 80 * 36, 10 + place // 80 * 14, size=5)

    page = convert(drawn(draw, pagesize=(3000, 3000)))
    found = page.text.split()
    assert bool(page.warnings) == (count > 5000)
    assert sorted(word for word in found if word != "|") == sorted(f"L{n}" for n in places)


def test_damage_inside_the_file_is_not_passed_over(monkeypatch):
    monkeypatch.setattr("reportlab.rl_config.useA85", 0)
    data = drawn(lambda canvas: write(canvas, LEFT), lambda canvas: write(canvas, RIGHT))
    at = data.rindex(b"endstream") - 60
    assert convert(data).warnings == []
    assert "damaged" in convert(data[:at] + bytes(20) + data[at + 20 :]).warnings[0]


def test_a_ruled_table_that_is_still_to_be_filled_in():
    rows = [["Port", "Height"], ["North Quay", ""], ["Kelp Bay", ""]]
    table = platypus.Table(rows, colWidths=120, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    assert convert(make_pdf(table)).markdown.endswith("| North Quay |  |\n| Kelp Bay |  |")


def tabled(rows, *style, **keywords):
    markdown = convert(make_pdf(platypus.Table(rows, style=style, **keywords))).markdown
    lines = [line for line in markdown.splitlines() if line[:1] == "|" and "---" not in line]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


FERRIES = [
    ["Month", "Boat", "Fares", "Refunds"],
    *([f"Month {n}", "Gull" if n % 2 else "Tern", f"{n},250", ""] for n in range(1, 7)),
]
ALL = (0, 0), (-1, -1)
COLUMNS = [("BOX", *ALL, 1, "black"), ("LINEBEFORE", *ALL, 1, "black")]
GROUPS = [("LINEBELOW", (0, y), (-1, y), 1, "black") for y in (0, 3, 6)]


@pytest.mark.parametrize("style", [[], GROUPS, COLUMNS, COLUMNS + GROUPS, COLUMNS[:1] + GROUPS])
@pytest.mark.parametrize("align", ["LEFT", "RIGHT", "CENTER"])
def test_rows_and_an_empty_column_however_few_rules_there_are(style, align):
    assert tabled(FERRIES, ("ALIGN", *ALL, align), *style, colWidths=90) == FERRIES


def test_rows_that_are_lines_of_one_cell():
    groups = [["\n".join(it) for it in zip(*FERRIES[at : at + 3], strict=True)] for at in (1, 4)]
    assert tabled([FERRIES[0], *groups], ("GRID", *ALL, 1, "black")) == FERRIES


@pytest.mark.parametrize("style", [[], COLUMNS + GROUPS[:1], [("GRID", *ALL, 1, "black")]])
@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_cells_that_wrap(style, align):
    rows = [["Port", "Approach", "Depth"]]
    rows += [[f"North Quay and Kelp Bay {n}", " ".join(LEFT[:2]), f"{n}.5"] for n in range(3)]
    cells = [list(map(text, row)) for row in rows]
    assert tabled(cells, ("VALIGN", *ALL, align), *style, colWidths=[100, 150, 60]) == rows


def test_a_merged_cell_stands_in_each_of_its_places():
    rows = [["Plan", "Pro", "Team"], ["Backups", "Yes", ""], ["Seats", "1", "9"], ["", "2", "18"]]
    spans = ("SPAN", (1, 1), (2, 1)), ("SPAN", (0, 2), (0, 3)), ("GRID", *ALL, 1, "black")
    found = tabled(rows, *spans, colWidths=90)
    assert found[1::2] == [["Backups", "Yes", "Yes"], ["Seats", "2", "18"]]


def test_code_in_a_box_stays_code():
    lines = [f"export(f{n},   g{n})      # number {n}" for n in range(4)]

    def draw(canvas):
        write(canvas, lines, font="Courier")
        canvas.rect(60, 640, 400, 80)

    assert blocks(draw) == ["```\n" + "\n".join(lines) + "\n```"]


def test_the_terms_of_a_manual_page():
    def draw(canvas):
        write(canvas, ["OPTIONS"], 40, 740, "Helvetica-Bold", 13)
        write(canvas, [f"{LEFT[0]} {RIGHT[0]}"], y=725)
        for at, term in enumerate(["\N{MINUS SIGN}" * 2 + "noprofile", "HISTSIZE"]):
            write(canvas, [term], y=690 - 28.8 * at, font="Helvetica-Bold")
            write(canvas, [f"{RIGHT[0]} {LEFT[2]}"], 110, 675.6 - 28.8 * at)

    assert convert(drawn(draw)).text.split("\n\n")[2::2] == ["--noprofile", "HISTSIZE"]
    assert convert(drawn(draw)).markdown.count("#") == 1


@pytest.mark.parametrize(
    ("end", "start", "whole"),
    [
        ("an X-", "ray", "an X-ray"),
        ("pages 10\N{EN DASH}", "15", "pages 10\N{EN DASH}15"),
        ("a 32-", "bit", "a 32-bit"),
        ("the pre-", "1990", "the pre-1990"),
        ("a DNA-", "based", "a DNA-based"),
        ("both pre-", "and post", "both pre- and post"),
        ("the har-", "bour", "the harbour"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(end, start, whole):
    lines = [f"{LEFT[0]} {end}", f"{start} {LEFT[1]}"]
    assert blocks(lambda canvas: write(canvas, lines)) == [f"{LEFT[0]} {whole} {LEFT[1]}"]


@pytest.mark.parametrize("note", ["1. See the almanac.", "* See the almanac.", "See the almanac"])
def test_a_paragraph_goes_on_past_the_footnote_of_its_column(note):
    def draw(canvas):
        write(canvas, [*LEFT * 3, LEFT[0]])
        write(canvas, [note], y=540, size=8)
        write(canvas, LEFT[1:] + LEFT * 2, x=330)

    paragraph, footnote = blocks(draw)
    assert paragraph == " ".join(LEFT * 6) and footnote.endswith(note[3:])


@pytest.mark.parametrize("leading", [1.2, 1.8, 2.2])
def test_chinese_lines_join_at_any_spacing(leading):
    registerFont(UnicodeCIDFont(font := "STSong-Light"))
    said = "潮水每天涨落两次，港务处把潮高印在码头旁边的表上。吃水超过两米的船要在沙洲外面等候，直到涨潮才可以进港。"

    def draw(canvas):
        for at in range(3):
            write(canvas, [said[25 * at : 25 * at + 25]], y=700 - 12 * leading * at, font=font)

    assert blocks(draw) == [said]


def test_a_pdf_that_only_forbids_copying_or_has_bytes_before_it_is_read():
    locked = make_pdf(text(PROSE), encrypt=StandardEncryption("", "owner", canCopy=0))
    assert PROSE in convert(locked).markdown
    assert convert(b"\xef\xbb\xbf\n" + report()).markdown == convert(report()).markdown


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_while_another_thread_reads():
    data, stop = report(), threading.Event()
    expected = convert(data).markdown

    def keep_reading():
        while not stop.wait(0.001):
            convert(data)

    (thread := threading.Thread(target=keep_reading)).start()
    try:
        for _ in range(5):
            if not (child := os.fork()):
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(30)
                try:
                    os._exit(convert(data).markdown != expected)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        stop.set()
        thread.join()
