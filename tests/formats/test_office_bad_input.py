"""A bad document gives an error that names the cause, or the right result. Never a part."""

import contextlib
import random
from io import BytesIO
from zipfile import ZipFile

import pytest

import plainpage
from plainpage.formats.office.compound import write_compound
from tests.formats.documents import (
    changed,
    doc,
    docx,
    epub,
    odf,
    paragraph,
    ppt,
    ppt_text,
    pptx,
    shape,
    xlsx_of,
    zipped,
)
from tests.helpers import fails

UNREADABLE, TOO_LARGE = "UNREADABLE_DOCUMENT", "RESPONSE_TOO_LARGE"
SAMPLES = {
    "docx": docx(paragraph("High water")),
    "pptx": pptx(shape("High"), shape("water")),
    "xlsx": xlsx_of(["High", "water"], [1, 2]),
    "odt": odf("text", "<text:p>High water</text:p>"),
    "epub": epub("<p>High</p>", "<p>water</p>"),
    "rtf": rb"{\rtf1\ansi High {\b water}\par}",
    "doc": doc(("High water\r", b"")),
    "ppt": ppt((ppt_text("High water"), b"")),
}


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("label", ["text/html", "text/plain; charset=utf-16", "application/pdf"])
def test_the_label_does_not_matter(kind, label):
    page = plainpage.convert(SAMPLES[kind], "https://example.com/a.csv", content_type=label)
    assert page.markdown == plainpage.convert(SAMPLES[kind]).markdown
    assert "High" in page.markdown


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.95])
def test_truncated(kind, share):
    with fails(UNREADABLE, "truncated"):
        plainpage.convert(SAMPLES[kind][: int(len(SAMPLES[kind]) * share)])


def test_a_cut_docx_is_not_read_as_the_workbook_inside_it():
    data = BytesIO()
    with ZipFile(data, "w") as archive:
        archive.writestr("word/embeddings/a.xlsx", SAMPLES["xlsx"])
        archive.writestr("word/document.xml", "x" * 1000)
    with fails(UNREADABLE, "truncated"):
        plainpage.convert(data.getvalue()[:-900])


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("docx", "word/document.xml"),
        ("pptx", "ppt/s1.xml"),
        ("xlsx", "xl/worksheets/sheet1.xml"),
        ("xlsx", "xl/sharedStrings.xml"),
        ("odt", "content.xml"),
        ("epub", "book/c1.xhtml"),
    ],
)
@pytest.mark.parametrize("change", [lambda _: None, lambda xml: xml[:-20]])
def test_a_missing_or_cut_part_is_not_skipped(kind, name, change):
    with fails(UNREADABLE, "damaged"):
        plainpage.convert(changed(SAMPLES[kind], name, change))


@pytest.mark.parametrize(
    "data",
    [
        write_compound({"EncryptionInfo": b"a", "EncryptedPackage": b"b"}),
        doc(("a", b""), flags=0x100),
        ppt(token=0xF3D1C4DF),
        write_compound(
            {"Workbook": b"\x09\x08\x10\0\0\x06\x05" + bytes(13) + b"\x2f\0\x06\0" + bytes(6)}
        ),
        changed(SAMPLES["odt"], "META-INF/manifest.xml", lambda _: "<a><encryption-data/></a>"),
        changed(
            SAMPLES["epub"],
            "META-INF/encryption.xml",
            lambda _: '<a><CipherReference URI="book/c1.xhtml"/></a>',
        ),
    ],
    ids=["ooxml", "doc", "ppt", "xls", "odt", "epub"],
)
def test_encrypted(data):
    with fails(UNREADABLE, "encrypted"):
        plainpage.convert(data)


def test_a_container_that_claims_more_sectors_than_it_has():
    data = SAMPLES["doc"][:64] + b"\0\0\0\x7f" + SAMPLES["doc"][68:]
    with fails(UNREADABLE, "damaged"):
        plainpage.convert(data)


def test_no_text():
    for data in (docx("<w:p/>"), pptx(""), xlsx_of()):
        with fails(UNREADABLE, "has no text"):
            plainpage.convert(data)


def test_containers_that_hold_no_document():
    archive = zipped({"notes.txt": "a", "report.docx": SAMPLES["docx"]})
    for data in (archive, archive[:-30], write_compound({"Other": b"a"})):
        with fails("CONTENT_TYPE_NOT_ALLOWED"):
            plainpage.convert(data)


def test_zip_bombs():
    with fails(TOO_LARGE, "100,000,000 bytes"):
        plainpage.convert(docx(" " * 100_000_000))
    with fails(TOO_LARGE, "1,000,000 XML elements"):
        plainpage.convert(docx("<w:p/>" * 1_000_000))


def test_repeats_are_charged():
    cell = '<table:table-cell table:number-columns-repeated="1000"><text:p>a</text:p></table:table-cell>'
    rows = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    for kind in ("spreadsheet", "text"):
        with fails(TOO_LARGE):
            plainpage.convert(odf(kind, f"<table:table>{rows}</table:table>"))
    with fails(TOO_LARGE, "characters"):
        plainpage.convert(xlsx_of(["a" * 32_000] * 1000))


def test_entities_read_no_file(tmp_path):
    (tmp_path / "private").write_text("private words")
    declared = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'.encode()
    data = changed(docx(paragraph("a &e; b")), "word/document.xml", lambda xml: declared + xml)
    with contextlib.suppress(plainpage.Error):
        assert "private" not in plainpage.convert(data).markdown


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_raises_only_our_error(kind):
    chance = random.Random(1)
    places = [at for at, byte in enumerate(SAMPLES[kind]) if byte not in (0, 255)]
    for _ in range(100):
        data = bytearray(SAMPLES[kind])
        for at in chance.sample(places, 2):
            data[at] = chance.randrange(256)
        with contextlib.suppress(plainpage.Error):
            plainpage.convert(bytes(data)).to_dict()
