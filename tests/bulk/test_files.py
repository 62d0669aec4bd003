"""`plainpage convert` of many files."""

import asyncio
import json
import os
import pty
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import pytest
import yaml

import plainpage
from plainpage.engine.batch.identity import identity_of
from plainpage.engine.pool import Pool
from tests.bulk.making import headlines, lines, resave, save, started, summary, written
from tests.helpers import fails, run_cli
from tests.origin import PROSE, article, long_article


def test_names_that_collide_and_files_that_are_not_ours(tmp_path):
    odd = os.fsdecode(b"one/caf\xe9.html")
    pages = {"one/a.htm": "First", "one/a.html": "Second", "two/a.html": "Third", odd: "Odd"}
    save(tmp_path, pages | {"one/b.html": "Small", "one/B.html": "Big", "one/mine.html": "Mine"})
    save(tmp_path, {"one/a.md/c.html": "Below", "out/one/mine.md": b"\n# My notes\n"})
    result = run_cli("convert", "one", "two", "two/a.html", "--out", "out")
    assert summary(result) == (0, "8 read, 0 failed, 1 skipped.")
    assert headlines(tmp_path / "out") == {
        "one/a.md": "First",
        "one/a.html.md": "Second",
        "two/a.md": "Third",
        "one/B.md": "Big",
        "one/b.html.md": "Small",
        "one/caf.md": "Odd",
        "one/mine.md": "My notes",
        "one/mine.html.md": "Mine",
        "one/a.md_/c.md": "Below",
    }
    _, front, content = (tmp_path / "out/two/a.md").read_text().split("---\n")
    assert yaml.safe_load(front).items() >= {"source": "two/a.html", "title": "Third"}.items()
    assert content == f"\n# Third\n\n{PROSE}\n"


def test_converting_in_place_keeps_the_inputs_and_does_not_read_its_outputs(tmp_path):
    save(tmp_path, {"in/a.html": "Page"})
    command = "convert", "in", "--out", "in", "--format", "html"
    assert summary(run_cli(*command)) == (0, "1 read, 0 failed, 0 skipped.")
    assert summary(run_cli(*command)) == (0, "0 read, 1 done earlier, 0 failed, 0 skipped.")
    files = written(tmp_path / "in")
    assert files.keys() == {"a.html", "a.html.html"} and files["a.html"] == article("Page")
    assert "is an output" in run_cli("convert", "in/a.html.html", "--out", "in").stderr


def test_only_what_changed_is_done_again(tmp_path):
    save(tmp_path, {f"in/{name}.html": name for name in ("same", "old", "lost", "edited", "bad")})
    run_cli("convert", "in", "--out", "out")
    same, before = (tmp_path / "out/same.md").stat(), (tmp_path / "in/old.html").stat()
    save(tmp_path, {"in/old.html": "new", "in/bad.html": b" ", "out/edited.md": b"\n# By hand"})
    os.utime(tmp_path / "in/old.html", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "out/lost.md").unlink()
    result = run_cli("convert", "in", "--out", "out")
    assert summary(result) == (1, "2 read, 1 done earlier, 2 failed, 0 skipped.")
    assert "out/bad.md is from an earlier run" in result.stderr
    assert "out/edited.md was changed by someone else" in result.stderr
    titles = headlines(tmp_path / "out")
    assert (titles["old.md"], titles["lost.md"], titles["edited.md"]) == ("new", "lost", "By hand")
    assert (tmp_path / "out/same.md").stat().st_ino == same.st_ino
    run_cli("convert", "in", "--out", "out", "--select", "p")
    assert (tmp_path / "out/same.md").read_text().endswith(f"---\n\n{PROSE}\n")


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("save_as", ["markdown", "text", "chunks", "tables.csv"])
def test_other_line_ends_and_a_byte_order_mark_are_no_edit(tmp_path, save_as, line_end):
    def converted(port):
        # The name puts a line end and quotes in a cell of the CSV.
        save(tmp_path, {'in/"a"\nb.csv': f"Port,Tide\n{port},6.7\nCork,4.1\n".encode()})
        batch = plainpage.convert_many("in", "out", save_as=save_as, workers=1)
        return [result.error for result in batch]

    converted("Dover")
    resave(tmp_path / "out", line_end)
    assert converted("Dover") == [] and converted("Brest") == [None]
    (text,) = written(tmp_path / "out").values()
    assert "Brest" in text


def test_each_bad_input_is_reported_and_the_rest_is_read(tmp_path):
    page = article(body=f"<p>{PROSE} <a href=b>More</a>").encode()
    save(tmp_path, {"in/x y/a.html": page, "in/Node.js": "Node", "in/.git/c.html": "Hidden"})
    save(tmp_path, {"in/a.css": b"p {}", "in/a.bin": bytes(99), "named.bin": bytes(99)})
    save(tmp_path, {"in/cut.pdf": b"%PDF-1.4\n", "in/big.txt": b"a" * 2000})
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    os.mkfifo(tmp_path / "in/pipe")
    result = run_cli("convert", "in", "gone", "named.bin", "-", "--max-bytes", 999, stdin="<p>Hi")
    assert summary(result) == (1, "3 read, 4 failed, 5 skipped.")
    assert "in/loop: It is a link to a folder." in result.stderr
    assert {source: row.get("code") for source, row in lines(result).items()} == {
        "in/x y/a.html": None,
        "in/Node.js": None,
        "-": None,
        "in/cut.pdf": "UNREADABLE_PDF",
        "in/big.txt": "RESPONSE_TOO_LARGE",
        "gone": "FILE_ERROR",
        "named.bin": "CONTENT_TYPE_NOT_ALLOWED",
    }
    based = lines(run_cli("convert", "in", "--url", "a.test/docs"))["in/x y/a.html"]
    assert "[More](https://a.test/docs/x%20y/b)" in based["markdown"]


def test_options_give_what_they_give_for_one_file(tmp_path):
    save(tmp_path, {"a.html": long_article().encode()})
    options = "convert", "a.html", "--format", "json", "--max", 600, "--exclude", "h2"
    alone = json.loads(run_cli(*options).stdout)
    row = lines(run_cli(*options, "--workers", 1))["a.html"]
    assert "only a part" in row["warnings"][-1]
    differences = {"success": True, "source": "a.html", "next_cursor": None}
    assert row == alone | differences | {
        name: row[name] for name in row if name.startswith("warning")
    }


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--cursor", "x"], "INVALID_PARAM: cursor"),
        (["--explain"], "INVALID_PARAM: --explain"),
        (["--omitted"], "INVALID_PARAM: --omitted"),
        (["in", "--url", "a.test"], "INVALID_PARAM: url"),
        (["--out", "/dev/null/out"], "FILE_ERROR: Cannot write"),
        ([], "EMPTY_INPUT"),
    ],
)
def test_refusals(tmp_path, arguments, said):
    (tmp_path / "in").mkdir()
    result = run_cli("convert", "in", *arguments)
    assert result.returncode == 1 and said in result.stderr and result.stderr.count("\n") == 1


def test_progress_is_shown_on_a_terminal_and_stays_out_of_the_output(tmp_path):
    save(tmp_path, {"in/a.html": "A", "in/b.html": "B"})
    screen, terminal = pty.openpty()
    with started("convert", "in", "--workers", 1, stderr=terminal, TERM="xterm") as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", 0) as stream:
            while piece := stream.read(4096):
                shown += piece
        assert [json.loads(line)["title"] for line in process.stdout] == ["A", "B"]
    assert b"2/2" in shown


def test_the_default_number_of_workers_follows_the_affinity():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from plainpage.engine.pool import usable_cores; print(usable_cores())"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


def test_a_worker_that_crashes_hangs_or_raises_costs_one_call():
    async def check():
        pool = Pool(1, 1)
        for call, code, said in [
            (partial(os._exit, 3), "CONVERSION_FAILED", "crashed on it, with status 3"),
            (partial(time.sleep, 600), "CONVERSION_FAILED", "more than 1 s"),
            (partial(int, "x"), "INTERNAL_ERROR", "ValueError"),
        ]:
            with fails(code, said):
                await pool.run(call)
        assert await pool.run(partial(int, "7")) == 7
        await pool.close()

    asyncio.run(check())


def test_two_documents_on_stdin_get_two_files(tmp_path):
    for title in ("One", "Two", "One"):
        run_cli("convert", "-", "--out", "out", stdin=article(title))
    assert sorted(headlines(tmp_path / "out").values()) == ["One", "Two"]


def test_outputs_follow_a_renamed_folder_and_an_orphan_is_named(tmp_path):
    save(tmp_path, {"old/a.html": "Before", "old/gone.html": "Gone"})
    run_cli("convert", "old", "--out", "out")
    (tmp_path / "old").rename(tmp_path / "new")
    (tmp_path / "new/gone.html").unlink()
    save(tmp_path, {"new/a.html": b"<h1>After</h1><p>All of it is new."})
    assert "kept: gone.md: Its input is gone" in run_cli("convert", "new", "--out", "out").stderr
    assert headlines(tmp_path / "out") == {"a.md": "After", "gone.md": "Gone"}


def test_an_index_can_follow_the_reports(tmp_path):
    command = "convert", "in", "--out", "out", "--workers", 1

    def changes():
        report = json.loads(run_cli(*command).stdout)
        names = "added", "changed", "removed", "kept", "failed"
        return {name: [page["source"] for page in report[name]] for name in names if report[name]}

    save(tmp_path, {"in/a.html": "A", "in/b.html": "B"})
    screen, terminal = pty.openpty()
    with started(*command, stdout=terminal) as process:  # there, no report is printed or used up
        assert process.wait() == 0
    os.close(terminal)
    os.close(screen)
    assert changes() == {"added": ["in/a.html", "in/b.html"]}
    save(tmp_path, {"in/a.html": "News"})
    (tmp_path / "in/b.html").unlink()
    assert changes() == {"changed": ["in/a.html"], "kept": ["in/b.html"]}
    (tmp_path / "out/b.md").unlink()
    save(tmp_path, {"in/c.html": b" "})
    assert changes() == {"removed": ["in/b.html"], "failed": ["in/c.html"]}
    assert changes() == {"failed": ["in/c.html"]}


def test_another_document_of_the_same_name_takes_no_orphans_file(tmp_path):
    save(
        tmp_path,
        {"jan/a.html": b"<p>The first month was cold.", "feb/a.html": b"<p>Then it rained."},
    )
    run_cli("convert", "jan", "--out", "out")
    (tmp_path / "jan").rename(tmp_path / "archived")
    run_cli("convert", "feb", "--out", "out")
    files = written(tmp_path / "out")
    assert "cold" in files["a.md"] and "rained" in files["a.html.md"]


def invoice(customer):
    return article("Invoice", f"<p>To {customer}.<p>{PROSE}").encode()


@pytest.mark.parametrize("save_as", ["markdown", "chunks"])
def test_documents_of_one_template_keep_their_own_files(tmp_path, save_as):
    """Each new folder is likely to get the inode of the one that was just deleted."""
    for month, customer in {"jan": "Ann", "feb": "Bob", "mar": "Cy"}.items():
        save(tmp_path / month, {"invoice.html": invoice(customer), "terms.html": "Terms"})
        list(plainpage.convert_many(month, "out", save_as=save_as, workers=1))
        shutil.rmtree(tmp_path / month)
    texts = written(tmp_path / "out").values()
    counts = [sum(word in text for text in texts) for word in ("Ann", "Bob", "Cy", "Terms")]
    assert counts == [1, 1, 1, 1]


def test_a_new_folder_is_not_the_one_whose_inode_it_has(tmp_path):
    (tmp_path / "a").mkdir()
    first = identity_of(tmp_path / "a")
    (tmp_path / "a").rename(tmp_path / "b")
    save(tmp_path, {"b/new.html": "New"})
    assert identity_of(tmp_path / "b") == first
    shutil.rmtree(tmp_path / "b")
    time.sleep(0.02)  # a tick of the file system's clock
    (tmp_path / "b").mkdir()
    assert identity_of(tmp_path / "b") != first and identity_of(tmp_path / "a") == ""


def test_a_copy_takes_over_the_file_of_an_input_with_its_bytes_and_no_other(tmp_path):
    save(tmp_path, {"old/same.html": invoice("Ann"), "old/other.html": invoice("Ann")})
    run_cli("convert", "old", "--out", "out")
    save(tmp_path, {"new/same.html": invoice("Ann"), "new/other.html": invoice("Bob")})
    shutil.rmtree(tmp_path / "old")
    assert "kept: other.md" in run_cli("convert", "new", "--out", "out", "--select", "p").stderr
    assert written(tmp_path / "out").keys() == {"same.md", "other.md", "other.html.md"}


def test_output_folders_within_the_input_are_not_read(tmp_path):
    save(tmp_path, {"a.html": "Page"})
    for out in ("one", "two", "one"):
        run_cli("convert", ".", "--out", out, "--workers", 1)
    assert [*written(tmp_path / "one")] == [*written(tmp_path / "two")] == ["a.md"]


def test_a_files_name_stays_text(tmp_path):
    save(tmp_path, {"in/a\x81b.html": "Page", "in/c\n9 read.html": b" "})
    said = run_cli("convert", "in", "--out", "out", "--workers", 1).stderr
    assert len(said.splitlines()) == 2 and "c\\n9 read" in said
    (text,) = written(tmp_path / "out").values()
    assert yaml.safe_load(text.split("---\n")[1])["source"] == "in/a\x81b.html"


def test_the_same_section_of_two_files_has_two_ids(tmp_path):
    save(tmp_path, {"a.html": "Same", "b.html": "Same"})
    assert len(lines(run_cli("convert", ".", "--format", "chunks"), "id")) == 2


def test_no_link_leads_a_write_to_another_file(tmp_path):
    save(tmp_path, {"in/a.html": "A", "in/docs/b.html": "B", "else/notes.txt": b"Mine"})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/docs").symlink_to(tmp_path / "else")
    (tmp_path / "out/.plainpage.tmp").symlink_to(tmp_path / "else/notes.txt")
    result = run_cli("convert", "in", "--out", "out", "--workers", 1)
    assert (
        summary(result) == (1, "1 read, 1 failed, 0 skipped.") and "symbolic link" in result.stderr
    )
    assert written(tmp_path / "else") == {"notes.txt": "Mine"}


def test_one_relative_path_in_two_working_folders_is_two_inputs(tmp_path, monkeypatch):
    save(tmp_path, {"one/docs/a.html": "First", "two/docs/a.html": "Second"})
    for name in ("one", "two"):
        monkeypatch.chdir(tmp_path / name)
        list(plainpage.convert_many("docs", tmp_path / "out", workers=1))
    assert headlines(tmp_path / "out") == {"a.md": "First", "a.html.md": "Second"}
