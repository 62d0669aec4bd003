"""The library's own calls: what `convert` takes, the blocking calls, folders and batches."""

import asyncio
import inspect
import io
import json
import subprocess
import sys
import threading

import psutil
import pytest

import plainpage
from tests.bulk.making import headlines, save
from tests.crawling import Mirror, add_pages
from tests.helpers import fails
from tests.origin import PROSE, article


def test_convert_takes_a_path_an_open_file_and_a_name(tmp_path):
    (file := tmp_path / "notes.md").write_text(text := f"Tides\n=====\n\n{PROSE}\n")
    with file.open("rb") as binary, file.open() as textual:
        pages = [plainpage.convert(given) for given in (file, binary, textual)]
    pages.append(plainpage.convert(io.BytesIO(text.encode()), name="a.md"))
    assert {(page.title, page.content_type) for page in pages} == {("Tides", "text/markdown")}
    with fails("FILE_ERROR", "No such file"):
        plainpage.convert(tmp_path / "gone.pdf")
    with fails("RESPONSE_TOO_LARGE"):
        plainpage.convert(file, max_bytes=10)
    with fails("FILE_ERROR", '"rb"'):
        plainpage.convert(io.TextIOWrapper(io.BytesIO(b"%PDF-\xff"), "utf-8"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("https://example.com/a?b=c\n", "plainpage.fetch"),
        ("docs/a.pdf", "pathlib.Path"),
        ("C:\\My documents\\Report 2.DOCX", "pathlib.Path"),
    ],
)
def test_a_string_that_only_names_a_document_is_refused(text, advice):
    with fails("INVALID_PARAM", advice):
        plainpage.convert(text)
    assert plainpage.convert(text, content_type="text/plain").text == text.strip()


def test_the_blocking_calls_work_inside_a_running_loop(origin):
    add_pages(origin, home="/a /gone", a="")
    origin.add("/search", json.dumps({"results": [{"url": f"{origin.url}/a", "title": "A"}]}))
    settings = plainpage.Settings(allow=[origin.authority], host_rate=10**6, searxng_url=origin.url)

    async def notebook():
        crawl = plainpage.crawl(origin.url, settings)
        assert [bool(result.page) for result in crawl] == [True, True, False]
        assert crawl.stopped == "complete"
        assert len(plainpage.map(origin.url, settings)) == 2
        assert plainpage.search("tide", settings, fetch=True)[0].page.title == "a"
        assert [r.page.title for r in plainpage.fetch_many([origin.url], None, settings)] == [
            "home"
        ]

    asyncio.run(notebook())


def test_leaving_a_crawl_early_ends_it(origin, settings):
    add_pages(origin, home="/a", a="/b", b="")
    for _ in plainpage.crawl(origin.url, settings):
        break
    assert "/b" not in origin.paths
    assert "plainpage" not in [thread.name for thread in threading.enumerate()]


def test_mirror_makes_a_folder_and_refreshes_it(origin, settings, tmp_path):
    def files(pages):
        return [page["file"] for page in pages]

    site = Mirror(origin, tmp_path)
    site.page("/", "/a", "/b", "/c")
    for path in ("/a", "/b", "/c"):
        site.page(path)
    report = plainpage.mirror(origin.url, tmp_path, settings, exclude_paths="^/c")
    assert files(report.added) == ["a.md", "b.md", "index.md"]
    site.page("/a", saying="News.")
    origin.add("/b", "", 404)
    report = plainpage.mirror(origin.url, str(tmp_path), settings)
    assert (report.added, files(report.changed), files(report.removed)) == ([], ["a.md"], ["b.md"])
    assert files(plainpage.undo(tmp_path).added) == ["b.md"]
    with fails("INVALID_PARAM", "no option 'exlude'"):
        plainpage.mirror(origin.url, tmp_path / "other", settings, exlude="nav")
    assert not (tmp_path / "other").exists()


def test_convert_many_from_a_plain_script(tmp_path):
    save(tmp_path, {"in/a.html": "A", "in/b.pdf": b"%PDF-1.4\n", "in/c.png": b"\x89PNG"})
    (tmp_path / "script.py").write_text(
        "import plainpage\n"
        "batch = plainpage.convert_many('in', 'out')\n"
        "print(sorted((r.source, r.page.title if r.page else str(r.error.code)) for r in batch))\n"
        "print(list(batch.skipped), batch.report.added[0]['file'])\n"
    )
    said = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert said == "[('in/a.html', 'A'), ('in/b.pdf', 'UNREADABLE_PDF')]\n['in/c.png'] a.md\n"
    assert headlines(tmp_path / "out") == {"a.md": "A"}


def test_a_batch_leaves_no_process_behind(tmp_path):
    save(tmp_path, {f"{name}.html": name for name in "abcd"})
    before = {*psutil.Process().children()}
    assert len(list(plainpage.convert_many(tmp_path, workers=2))) == 4
    assert {*psutil.Process().children()} <= before


def test_fetch_many_gives_pages_and_errors_and_writes_chunks(origin, settings, tmp_path):
    urls = (url for url in [origin.add("/a", article("A")), f"{origin.url}/gone", "nonsense"])
    batch = plainpage.fetch_many(urls, tmp_path, settings, save_as="chunks", workers=1)
    results = {result.source.removeprefix(origin.url): result for result in batch}
    assert results["/a"].page.read(focus="tide").markdown.endswith(PROSE)
    assert (results["/gone"].error.status_code, results["nonsense"].error.code) == (
        404,
        "INVALID_URL",
    )
    assert json.loads((tmp_path / batch.report.added[0]["file"]).read_text())["headings"] == ["A"]


@pytest.mark.parametrize("name", [name for name in plainpage.__all__ if name.islower()])
def test_help_has_a_sentence_for_every_argument(name):
    call = getattr(plainpage, name)
    described = {
        argument.strip()
        for line in inspect.getdoc(call).splitlines()
        for argument in line.partition(": ")[0].split(",")
    }
    assert inspect.signature(call).parameters.keys() <= described


def test_a_fresh_question_downloads_its_pages_again(origin, settings):
    origin.add("/", article("Tides"))
    for fresh, downloads in [(False, 1), (False, 1), (True, 2)]:
        assert plainpage.find(origin.url, "tide", settings, fresh=fresh, render="never").passages
        assert origin.paths.count("/") == downloads
