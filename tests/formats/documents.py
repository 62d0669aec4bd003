"""Small documents of each kind, written by their specifications."""

import struct
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter

from plainpage.formats.office.compound import write_compound

OOXML = "http://schemas.openxmlformats.org"
RELATED = f"{OOXML}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{OOXML}/wordprocessingml/2006/main" xmlns:p="{OOXML}/presentationml/2006/main" '
    f'xmlns:a="{OOXML}/drawingml/2006/main" xmlns:c="{OOXML}/drawingml/2006/chart" '
    f'xmlns:m="{OOXML}/officeDocument/2006/math" xmlns:r="{RELATED}" '
    f'xmlns:wp="{OOXML}/drawingml/2006/wordprocessingDrawing"'
)
DUBLIN_CORE = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'
ODF_NAMESPACES = f'{DUBLIN_CORE} xmlns:xlink="http://www.w3.org/1999/xlink" ' + " ".join(
    f'xmlns:{name.removesuffix("ing")}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style", "drawing", "presentation", "meta")
)


def zipped(parts):
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            if content is not None:
                archive.writestr(name, content)
    return packed.getvalue()


def changed(data, name, change):
    """A ZIP document with one part passed through `change`. None removes the part."""
    with ZipFile(BytesIO(data)) as archive:
        parts = {entry: archive.read(entry) for entry in archive.namelist()}
    return zipped(parts | {name: change(parts.get(name))})


def relations(**by_id):
    entries = "".join(
        f'<Relationship Id="{key}" Type="{RELATED}/{kind}" Target="{target}" '
        f'TargetMode="{"External" if kind == "hyperlink" else "Internal"}"/>'
        for key, (kind, target) in by_id.items()
    )
    return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{entries}</Relationships>'


def part(tag, content):
    return f"<{tag} {NAMESPACES}>{content}</{tag}>"


def package(main, parts, title=""):
    core = (
        f"<core {DUBLIN_CORE}><dc:title>{title}</dc:title><dc:creator>Ann Lee</dc:creator>"
        "<dc:created>2024-03-05T10:00:00Z</dc:created></core>"
    )
    root = relations(a=("officeDocument", main), b=("core-properties", "docProps/core.xml"))
    return zipped({"_rels/.rels": root, "docProps/core.xml": core} | parts)


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(content, style=""):
    return f"<w:p><w:pPr>{style}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def docx(body, links=(), title="", **others):
    """`others` are the contents of parts such as styles and footnotes."""
    related = {kind: (kind, f"{kind}.xml") for kind in others}
    related |= {f"link{at}": ("hyperlink", url) for at, url in enumerate(links)}
    parts = {f"word/{kind}.xml": part(f"w:{kind}", content) for kind, content in others.items()}
    parts["word/document.xml"] = part("w:document", f"<w:body>{body}</w:body>")
    parts["word/_rels/document.xml.rels"] = relations(**related)
    return package("word/document.xml", parts, title)


def shape(text, kind="body"):
    runs = text if "<" in text else f"<a:r><a:t>{text}</a:t></a:r>"
    return (
        f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr>'
        f"<p:txBody><a:p>{runs}</a:p></p:txBody></p:sp>"
    )


def pptx(*slides, notes=None, chart=None):
    def page(tag, shapes):
        return part(tag, f"<p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>")

    listed = "".join(f'<p:sldId id="{256 + at}" r:id="s{at}"/>' for at in range(len(slides)))
    related = {f"s{at}": ("slide", f"s{at}.xml") for at in range(len(slides))}
    parts = {f"ppt/s{at}.xml": page("p:sld", shapes) for at, shapes in enumerate(slides)}
    parts["ppt/presentation.xml"] = part("p:presentation", f"<p:sldIdLst>{listed}</p:sldIdLst>")
    parts["ppt/_rels/presentation.xml.rels"] = relations(**related)
    if notes:
        parts["ppt/notes.xml"] = page("p:notes", shape(notes))
        parts["ppt/_rels/s0.xml.rels"] = relations(n=("notesSlide", "notes.xml"))
    if chart:
        parts["ppt/chart.xml"] = part("c:chartSpace", chart)
        parts["ppt/_rels/s0.xml.rels"] = relations(chart=("chart", "chart.xml"))
    return package("ppt/presentation.xml", parts, "PowerPoint Presentation")


def xlsx(fill, **options):
    """`fill` is given the workbook and its first sheet."""
    saved = BytesIO()
    with xlsxwriter.Workbook(saved, {"in_memory": True, **options}) as book:
        fill(book, book.add_worksheet("Tides"))
    return saved.getvalue()


def xlsx_of(*rows):
    return xlsx(lambda _, sheet: [sheet.write_row(at, 0, row) for at, row in enumerate(rows)])


def odf(kind, body, styles=""):
    content = (
        f"<office:document-content {ODF_NAMESPACES}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
        "</office:body></office:document-content>"
    )
    meta = (
        f"<office:meta {ODF_NAMESPACES}><meta:initial-creator>Ann Lee</meta:initial-creator>"
        "<dc:creator>Bo</dc:creator><meta:creation-date>2024-03-05T10:00</meta:creation-date>"
        "<dc:date>2025-01-01</dc:date></office:meta>"
    )
    stated = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": stated, "content.xml": content, "meta.xml": meta})


def epub(*chapters, css=""):
    items = "".join(f'<item id="c{at}" href="c{at}.xhtml"/>' for at in range(len(chapters)))
    spine = "".join(f'<itemref idref="c{at}"/>' for at in range(len(chapters)))
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
        "book/a.opf": f"<package {DUBLIN_CORE}><metadata><dc:title>Tides</dc:title>"
        "<dc:creator>Ann Lee</dc:creator><dc:language>en</dc:language></metadata><manifest>"
        f'{items}<item id="css" href="a.css"/></manifest><spine>{spine}</spine></package>',
        "book/a.css": css,
    }
    for at, body in enumerate(chapters):
        html = f'<html xmlns="http://www.w3.org/1999/xhtml"><body>{body}</body></html>'
        parts[f"book/c{at}.xhtml"] = html
    return zipped(parts)


def doc(*runs, text_box="", encoding="utf-16-le", flags=0, summary=b""):
    """Each run is its text and the bytes of its properties."""
    start, styles_page = 1024, 7
    texts = [text.encode(encoding) for text, _ in runs]
    stream = bytearray(4000)
    struct.pack_into("<HH6xH", stream, 0, 0xA5EC, 0xC1, flags)
    chars = sum(len(text) for text, _ in runs)
    struct.pack_into("<7I", stream, 0x4C, chars, 0, 0, 0, 0, 0, len(text_box))
    whole = b"".join(texts) + text_box.encode(encoding)
    stream[start : start + len(whole)] = whole
    edges = [start + sum(map(len, texts[:at])) for at in range(len(runs) + 1)]
    page = bytearray(struct.pack(f"<{len(edges)}I", *edges).ljust(511, b"\0") + bytes([len(runs)]))
    for at, (_, properties) in enumerate(runs):
        page[4 * len(edges) + at] = (place := 256 + 16 * at) // 2
        page[place : place + 1 + len(properties)] = bytes([len(properties)]) + properties
    stream[styles_page * 512 :] = page
    where = start if encoding == "utf-16-le" else 2 * start | 1 << 30
    pieces = struct.pack("<BIII2xI2x", 2, 16, 0, chars + len(text_box), where)
    struct.pack_into("<II", stream, 0x1A2, 0, len(pieces))
    struct.pack_into("<II", stream, 0xFA, len(pieces), 12)
    table = pieces + struct.pack("<3I", start, edges[-1], styles_page)
    return write_compound(
        {"WordDocument": bytes(stream), "0Table": table, "\5SummaryInformation": summary}
    )


def record(kind, *content, instance=0):
    body = b"".join(struct.pack("<I", piece) if type(piece) is int else piece for piece in content)
    return struct.pack("<HHI", instance << 4, kind, len(body)) + body


def ppt_text(text, kind=4, *more):
    return record(0x0F9F, kind) + record(0x0FA0, text.encode("utf-16-le")) + b"".join(more)


def ppt_shape(text, corners=()):
    return record(0xF004, record(0xF00F, *corners), record(0xF00D, text))


def ppt(
    *slides, notes=b"", link="", token=0xE391C05F, fonts=(), background=b"", more=b"", master=b""
):
    """Each slide is its texts in the outline, and its shapes. The notes are the last slide's."""

    def drawing(shapes):
        return record(0x040C, record(0xF002, record(0xF003, shapes), background))

    count, about = len(slides), record(0x03EF, 0, 0, 0, 9, 0, 0)
    listed = [record(0x03F3, 3 + at, 0, 0, 256 + at) + text for at, (text, _) in enumerate(slides)]
    target = record(0x0FBA, link.encode("utf-16-le"), instance=1)
    names = [record(0x0FB7, name.encode("utf-16-le").ljust(68, b"\0")) for name in fonts]
    objects = [
        record(
            0x03E8,
            record(0x0409, record(0x0FD7, record(0x0FD3, 7), target)),
            record(0x03F2, record(0x07D5, *names)),
            record(0x0FF0, *listed),
            record(0x0FF0, record(0x03F3, 3 + count, 0, 0, 9), instance=1),
            record(0x0FF0, record(0x03F3, 2, 0, 0, 0), instance=2),
        ),
        record(0x03F0, record(0x03F1, 255 + count), drawing(notes)),
        *(record(0x03EE, about, drawing(shapes), more) for _, shapes in slides),
        record(0x03F8, master),
    ]
    places = [sum(map(len, objects[:at])) for at in range(len(objects))]
    stream = b"".join(objects)
    directory = record(0x1772, len(objects) << 20 | 1, *places)
    edit = record(0x0FF5, 0, 0, 0, len(stream), 1)
    user = record(0x0FF6, 20, token, len(stream + directory))
    return write_compound({"PowerPoint Document": stream + directory + edit, "Current User": user})
