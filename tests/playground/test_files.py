"""The playground reads a file that is chosen or dragged in."""

import re

import pytest
from playwright.sync_api import expect
from reportlab.platypus import PageBreak

from tests.formats import documents
from tests.formats.test_pdf import make_pdf
from tests.formats.test_pdf import text as pdf_text
from tests.origin import PROSE, article
from tests.playground.using import (
    button,
    by_curl,
    copied,
    frame,
    has_read,
    ink,
    open_tab,
    posts,
    read,
    shows,
    upload,
)
from tests.server import wait_for


def drag(page, paths, x, y, *steps):
    """As the system does when files are dragged in from another window."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for step in steps:
        session.send("Input.dispatchDragEvent", {"type": step, "x": x, "y": y, "data": data})


@pytest.mark.parametrize("has_touch", [False, True])
def test_a_dragged_file_is_read_wherever_it_lands(page, tmp_path, has_touch):
    """First on the welcome screen, and then straight on the result, where the pointer rests."""
    touch = {"enabled": has_touch}
    page.context.new_cdp_session(page).send("Emulation.setTouchEmulationEnabled", touch)
    for turn, moves in enumerate((1, 0, 1, 2)):
        page.mouse.move(600, 600 + turn)
        (file := tmp_path / "a.html").write_text(article(f"Dragged {turn}"))
        drag(page, [file], 600, 600, "dragEnter", *["dragOver"] * moves, "drop")
        shows(page, f"Dragged {turn}")
        wait_for(lambda: ink(page) > 1000, 10)
        expect(page.get_by_text("Drop the file to read it")).to_be_hidden()


def test_a_drag_that_cannot_be_read_says_why_and_costs_nothing(tab, account, tmp_path):
    (large := tmp_path / "large.txt").write_text("tide " * 30_000)
    (folder := tmp_path / "maps").mkdir()
    sent, cover = posts(tab), tab.get_by_text("Drop the file to read it")
    drag(tab, [large], 500, 500, "dragEnter", "dragOver")
    expect(cover).to_be_visible()
    drag(tab, [large], -5, -5, "dragOver")
    expect(cover).to_be_hidden()
    for paths, reason in [
        ([large], "large.txt has 150.0 kB, and this server reads at most 100.0 kB."),
        ([large, large], "one file at a time"),
        ([folder], "If it is a folder"),
    ]:
        drag(tab, paths, 500, 500, "dragEnter", "dragOver", "drop")
        expect(tab.get_by_role("alert")).to_contain_text(reason)
    assert sent == []


def test_every_kind_of_file_is_read(page):
    files = {
        "pdf": make_pdf(pdf_text("From pdf")),
        "docx": documents.docx(documents.paragraph(documents.run("From docx"))),
        "pptx": documents.pptx(documents.shape("From pptx")),
        "xlsx": documents.xlsx_of(["From xlsx", "b"], [1, 2]),
        "rtf": r"{\rtf1\ansi From rtf\par}",
        "csv": "From csv,b\n1,2\n",
        "rss": "<rss><channel><title>From rss</title><item><title>A</title></item></channel></rss>",
        "json": '{"a": "From json"}',
    }
    for suffix, content in files.items():
        upload(page, f"a.{suffix}", content)
        expect(frame(page).get_by_text(f"From {suffix}")).to_be_visible()
    upload(page, "a.ts", "// From ts\n", label="video/mp2t")
    expect(frame(page).get_by_text("From ts")).to_be_visible()


def test_a_file_takes_the_place_of_the_url(tab, account, origin):
    read(tab, origin.add("/earlier", article("Earlier")))
    shows(tab, "Earlier")
    upload(tab, "later.html", article("Later"))
    has_read(tab, "Later")
    sent = posts(tab)
    button(tab, "Read").click()
    assert [request.url for request in sent] == []
    expect(tab.get_by_text("later.html", exact=True)).to_be_visible()
    tab.get_by_label("Main content only").uncheck()
    with tab.expect_response(re.compile("/convert/html.*main=false")):
        button(tab, "Read").click()
    assert account.used == 3
    button(tab, "Remove").click()
    expect(tab.get_by_label("Paste a URL")).to_have_value(f"{origin.url}/earlier")


@pytest.mark.parametrize("name", ["Tides, waves.html", 'it\'s; "a" \\ $HOME.html', "notes.md"])
def test_the_curl_line_of_a_file_gives_what_is_shown(page, tmp_path, name):
    markdown = "# Tides\n\n<b>High</b> water_mark\n\n* one\n* two"
    (tmp_path / name).write_text(markdown if name.endswith(".md") else article())
    page.locator("[type=file]").set_input_files(tmp_path / name)
    shows(page, "Tides")
    expected = markdown if name.endswith(".md") else f"# Tides\n\n{PROSE}"
    assert by_curl(page, tmp_path)["content"] == copied(page, "Copy Markdown") == expected


def test_the_chunks_of_a_pdf_cite_the_file_and_its_page(page):
    upload(page, "tides.pdf", make_pdf(pdf_text(PROSE), PageBreak(), pdf_text(PROSE[::-1])))
    chunks = open_tab(page, "Chunks").get_by_role("listitem")
    page.get_by_label("Chunk size").fill("220")
    button(page, "Split").click()
    expect(chunks).to_contain_text(["tides.pdf, page 1", "tides.pdf, page 2"])


def test_the_sample_shows_what_the_playground_can_do(page, tmp_path):
    button(page, "Try a sample page").click()
    shows(page, "How to read a tide table")
    assert by_curl(page, tmp_path)["content"] == copied(page, "Copy Markdown")
    expect(page.get_by_text("Run it in the folder")).to_be_hidden()
    button(page, "Comments").click()
    expect(frame(page).get_by_text("A reader").first).to_be_visible()
