"""PDFs, made here with ReportLab."""

import io

import pytest
from PIL import Image as Pixels
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas

from plainpage import convert, fetch
from tests.helpers import fails
from tests.origin import PROSE
from tests.server import Server

STYLES = getSampleStyleSheet()
ROWS = [
    ["Port", "High water", "Height"],
    ["North Quay", "06:10", "4.2 m"],
    ["Kelp Bay", "06:45", "3.9 m"],
]
TABLE = """| Port | High water | Height |
| --- | --- | --- |
| North Quay | 06:10 | 4.2 m |
| Kelp Bay | 06:45 | 3.9 m |"""


def text(content, style="BodyText", **keywords):
    return platypus.Paragraph(content, STYLES[style], **keywords)


def scan():
    picture = io.BytesIO()
    Pixels.new("L", (40, 40)).save(picture, "PNG")
    return platypus.Image(picture)


def make_pdf(*story, decorate=lambda canvas, document: None, **keywords):
    out = io.BytesIO()
    document = platypus.SimpleDocTemplate(out, title="Tide tables", author="A. Keeper", **keywords)
    document.build(list(story), onFirstPage=decorate, onLaterPages=decorate)
    return out.getvalue()


def report():
    return make_pdf(
        text("Tide tables", "Title"),
        text("Reading them", "Heading2"),
        text(
            f"{PROSE} It is <b>exact</b>, says <a href='https://a.test/'>the office</a> &lt;b&gt;."
        ),
        text("Look up the day", "Bullet", bulletText="•"),
        text("Add an hour", "Bullet", bulletText="•"),
        platypus.PageBreak(),
        text("Heights", "Heading2"),
        platypus.Table(ROWS, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")]),
        text(PROSE),
        platypus.Table(ROWS, colWidths=120),
        platypus.Preformatted("if high:\n    wait(2)", STYLES["Code"]),
    )


def test_structure_and_metadata():
    page = convert(report())
    assert page.markdown.split("\n\n") == [
        "# Tide tables",
        "<!-- page 1 -->",
        "## Reading them",
        f"{PROSE} It is **exact**, says [the office](https://a.test/) \\<b>.",
        "- Look up the day\n- Add an hour",
        "<!-- page 2 -->",
        "## Heights",
        TABLE,
        PROSE,
        TABLE,
        "```\nif high:\n    wait(2)\n```",
    ]
    assert (page.title, page.author, page.content_type) == (
        "Tide tables",
        "A. Keeper",
        "application/pdf",
    )
    assert page.published and [link.url for link in page.links] == ["https://a.test/"]


def test_notes_between_rules_are_not_tables():
    def note(words):
        rules = [
            ("LINEABOVE", (0, 0), (0, 0), 1, "black"),
            ("LINEBELOW", (0, 0), (0, 0), 1, "black"),
        ]
        return platypus.Table([[text(words)]], colWidths=400, style=rules)

    spaced = f"<b>Tip</b><br/>Moor{'&nbsp;' * 4}early."
    grid = platypus.Table(ROWS, colWidths=140, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])
    gap = platypus.Spacer(1, 20)
    story = note(spaced), gap, note(PROSE), text("Heights"), gap, grid, gap, note("Ask the office.")
    markdown = convert(make_pdf(*story)).markdown
    assert TABLE in markdown and "|" not in markdown.replace(TABLE, "")


def test_the_outline_names_headings_and_a_running_head_is_given_once():
    def decorate(canvas, document):
        canvas.drawString(70, 800, f"Harbour Office, page {document.page}")
        canvas.bookmarkPage(name := f"Quay {'ABCD'[document.page - 1]}")
        canvas.addOutlineEntry(name, name)

    story = [
        p
        for n, name in enumerate("ABCD", 1)
        for p in (text(f"{n}.1 Quay {name}"), text(PROSE), platypus.PageBreak())
    ]
    page = convert(make_pdf(*story, decorate=decorate))
    assert "## 3.1 Quay C\n" in page.markdown and page.markdown.count("Harbour Office") == 1


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: make_pdf(text(PROSE), encrypt="secret"), "encrypted"),
        (lambda: report()[:-40], "truncated"),
        (lambda: report()[:900], "truncated"),
        (lambda: b"%PDF-1.4\nnonsense\n%%EOF", "damaged"),
        (lambda: make_pdf(scan()), "scan"),
        (lambda: make_pdf(platypus.Spacer(1, 1)), "no text"),
    ],
)
def test_unreadable(make, said):
    with fails("UNREADABLE_PDF", said):
        convert(make())


def test_scanned_pages_among_others_are_named():
    (warning,) = convert(make_pdf(text(PROSE), platypus.PageBreak(), scan())).warnings
    assert "not read: page 2." in warning and "ocr=auto" in warning


def test_in_the_library_and_the_service_whatever_the_label(origin, settings):
    url = origin.add("/download", report(), content_type="text/html")
    assert "Heights (`heights`" in fetch(url, settings=settings, outline=True).markdown
    assert "Kelp Bay" in fetch(url, settings=settings, focus="kelp", max=500).markdown
    with Server(allow=origin.authority) as server:
        account = server.account(None)
        first = account.fetch(url, max=500).json()
        assert "wait(2)" in account.fetch(url, cursor=first["next_cursor"]).json()["content"]
        assert (
            account.fetch(url, section="heights")
            .json()["content"]
            .startswith("<!-- page 2 -->\n\n## Heights")
        )
        assert account.fetch(url, select="p").json()["code"] == "NO_MATCH"
        assert account.post("/v1/convert/html", content=report()).json()["title"] == "Tide tables"
        for route in ("html", "ld+json"):
            assert (
                account.get(f"/{route}/{url}").json()["error"]["code"] == "CONTENT_TYPE_NOT_ALLOWED"
            )


@pytest.mark.parametrize(
    ("width", "height", "is_formula"), [(20, 8, True), (20, 0.5, False), (0.5, 12, False)]
)
def test_a_drawn_formula_in_a_sentence_is_warned_about_and_a_rule_is_not(width, height, is_formula):
    canvas = Canvas(out := io.BytesIO())
    canvas.drawString(72, 700, opening := "The boat may enter the harbour when")
    end = 72 + canvas.stringWidth(opening)
    canvas.rect(end + 4, 700, width, height, stroke=0, fill=1)
    canvas.drawString(end + 26, 700, ". Otherwise it has to wait outside.")
    canvas.save()
    warnings = convert(out.getvalue()).warnings
    assert ["page 1 lack formulas" in warning for warning in warnings] == [True] * is_formula
