"""Pictures of text, with the real tesseract."""

import os
import random
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from plainpage import convert, fetch
from plainpage.formats.pdf import ocr
from tests.formats.test_pdf_layout import LEFT, RIGHT, drawn, write
from tests.helpers import fails

SIZE = (360, 360)
needs_tesseract = pytest.mark.skipif(
    not shutil.which("tesseract") and not os.environ.get("NO_SKIPS"), reason="needs tesseract"
)


def typed(canvas):
    write(canvas, RIGHT, y=300)


def showing(picture):
    return lambda canvas: canvas.drawImage(ImageReader(picture), 0, 0, *SIZE)


@cache
def scanned(turn=0):
    original = drawn(lambda canvas: write(canvas, LEFT * 3, y=300), pagesize=SIZE)
    document = pypdfium2.PdfDocument(original)
    picture = document[0].render(3, rotation=turn).to_pil().copy()
    document.close()
    return showing(picture)


def read(*pages, **options):
    return convert(drawn(*pages, pagesize=SIZE), **options)


@needs_tesseract
def test_only_pages_without_text_are_read_by_ocr():
    page = read(typed, scanned(), ocr="auto")
    assert page.markdown.split("\n\n")[1::2] == [" ".join(RIGHT), " ".join(LEFT * 3)]
    assert page.warnings == ["OCR read page 2 as English, and may have made mistakes."]


@needs_tesseract
@pytest.mark.parametrize("turn", [90, 180])
def test_a_page_that_was_scanned_the_wrong_way_round(turn):
    assert read(scanned(turn), ocr="auto").text == " ".join(LEFT * 3)


@needs_tesseract
def test_a_picture_without_text_gives_none():
    noise = Image.frombytes("L", (30, 30), random.Random(1).randbytes(900))
    page = read(typed, showing(noise), ocr="auto")
    assert page.markdown.endswith("<!-- page 2 -->") and "no legible" in page.warnings[0]


@needs_tesseract
def test_pages_past_the_limit_are_named(monkeypatch):
    monkeypatch.setattr(ocr, "MAX_PAGES", 1)
    done, left = read(*[scanned()] * 3, typed, scanned(), ocr="auto").warnings
    assert "OCR read page 1 " in done and "not read: pages 2-3, 5. OCR reads at most" in left


@needs_tesseract
def test_pages_past_the_time_are_named(monkeypatch):
    monkeypatch.setattr(ocr, "SECONDS", 0)
    (warning,) = read(typed, scanned(), ocr="auto").warnings
    assert "not read: page 2. OCR stops after" in warning


@needs_tesseract
def test_tesseract_without_its_data(monkeypatch, tmp_path):
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with fails("UNREADABLE_PDF", "language data for eng"):
        read(scanned(), ocr="auto")
    assert "language data for eng" in read(typed, scanned(), ocr="auto").warnings[0]


@needs_tesseract
def test_languages_are_a_setting_and_need_no_other_files(monkeypatch, tmp_path, origin, settings):
    listed = subprocess.check_output(["tesseract", "--list-langs"], text=True)
    shutil.copy(Path(listed.split('"')[1], "eng.traineddata"), tmp_path / "sco.traineddata")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    url = origin.add("/a.pdf", drawn(scanned(), pagesize=SIZE), content_type="application/pdf")
    page = fetch(url, settings=settings.model_copy(update={"ocr": "auto", "ocr_languages": "sco"}))
    assert page.text == " ".join(LEFT * 3) and "OCR read page 1 as sco" in page.warnings[0]
    monkeypatch.setenv("PLAINPAGE_OCR_LANGUAGES", "sco+gla")
    with fails("UNREADABLE_PDF", "language data for gla. It has sco."):
        read(scanned(), ocr="auto")


def test_a_damaged_picture_is_named_where_ocr_may_read_it(monkeypatch):
    monkeypatch.setattr(ocr, "MAX_PAGES", 0)
    data = drawn(typed, scanned(), pagesize=SIZE)
    at = data.index(b"/Image") + 2000
    page = convert(data[:at] + b"x" * 50 + data[at + 50 :], ocr="auto")
    assert "PDF_DAMAGED" in [warning.code for warning in page.warnings]


def test_without_ocr_the_error_says_how_to_turn_it_on():
    with fails("UNREADABLE_PDF", "ocr=auto"):
        read(scanned())


@pytest.mark.parametrize("way", ["convert", "fetch"])
def test_only_a_caller_who_did_not_decline_ocr_is_told_how_to_turn_it_on(way, origin, settings):
    def warning(**options):
        data = drawn(typed, scanned(), pagesize=SIZE)
        if way == "convert":
            return convert(data, **options).warnings[0]
        url = origin.add("/a.pdf", data, content_type="application/pdf")
        return fetch(url, settings=settings, **options).warnings[0]

    assert "PLAINPAGE_OCR=auto" in warning()
    assert warning(ocr="never").endswith("page 2. OCR was declined with ocr=never.")


def test_without_tesseract(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with fails("UNREADABLE_PDF", "not on PATH"):
        read(scanned(), ocr="auto")
    assert "not on PATH" in read(typed, scanned(), ocr="auto").warnings[0]


def test_a_page_that_is_mostly_a_picture_is_named():
    def captioned(canvas):
        scanned()(canvas)
        write(canvas, ["Appendix B is the letter that the harbour office sent"], x=20, y=340)

    page = read(captioned)
    assert "Appendix B" in page.text and "not read: page 1." in page.warnings[0]
