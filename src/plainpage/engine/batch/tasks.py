"""What a batch's converter processes do."""

import re
from dataclasses import replace
from typing import NamedTuple

from plainpage.engine.conversion import page_of, read_file
from plainpage.engine.folder.contents import Contents, contents_of
from plainpage.engine.folder.records import sha256
from plainpage.formats.file import File
from plainpage.model.document import ROW_FORMATS, chunk_lines, metadata_of
from plainpage.model.errors import Code, Error, Notice, codes_of
from plainpage.model.options import Options
from plainpage.model.request import Request
from plainpage.model.version import VERSION
from plainpage.model.words import as_json
from plainpage.page import Page

_ASSET = re.compile(r"(?:image|audio|video|font)/.*|text/css|.*(?:java|ecma)script")


class SkippedError(Error):
    """The input is no document. That is reported, but is no failure."""


def skipped(reason: str) -> SkippedError:
    return SkippedError(Code.CONTENT_TYPE_NOT_ALLOWED, reason)


def skip_asset(media_type: str) -> None:
    """What a saved site holds beside its pages."""
    if _ASSET.fullmatch(media_type):
        raise skipped(f"It is {media_type}, not a document.")


class Job(NamedTuple):
    """What is wanted of every input."""

    options: Options
    save_as: str
    chunk_size: int | None
    to_files: bool
    is_printed: bool
    """Sending a page between processes is slow, so one that is only printed goes as its JSON."""

    @property
    def prints_pages(self) -> bool:
        """Among chunks or rows, a line for a page that failed would have no place."""
        return not (self.to_files or self.chunk_size or self.save_as in ROW_FORMATS)

    def stamp(self, *facts: object, body: bytes = b"") -> str:
        """Equal for two inputs that give the same file."""
        return sha256(ascii((VERSION, self[:3], facts)).encode() + body)[:32]


class Output(NamedTuple):
    url: str | None
    warnings: list[Notice]
    stamp: str
    digest: str
    """The hash of the input's bytes, if it is a file."""
    contents: Contents | None
    page: Page | None
    line: str


def convert_file(
    job: Job, max_bytes: int, source: str, url: str | None, body: bytes | None, earlier: str | None
) -> Output | None:
    """None if the `earlier` stamp still holds. `body` is given for a pipe, which we cannot open."""
    body = read_file(source, max_bytes + 1) if body is None else body
    digest = sha256(body)
    if (stamp := job.stamp(source, url, digest)) == earlier:
        return None
    file = replace(File.given(body, None, url, max_bytes, job.options), name=source)
    return output_of(page_of(file, Request(options=job.options)), source, job, stamp, digest)


def output_of(page: Page, source: str, job: Job, stamp: str = "", digest: str = "") -> Output:
    if page.truncated:
        # No cursor is given: nothing keeps the rest of each page.
        note = f"This is only a part: the whole has {page.total_chars:,} characters."
        page = replace(page, warnings=[*page.warnings, Notice("TRUNCATED", note)], next_cursor=None)
    contents, line = None, ""
    if job.to_files:
        contents = contents_of(page, job.save_as, job.chunk_size, source=source)
    elif job.is_printed:
        line = _line_of(page, source, job)
    whole = None if job.is_printed else page
    return Output(page.final_url, page.warnings, stamp, digest, contents, whole, line)


def _line_of(page: Page, source: str, job: Job) -> str:
    if job.chunk_size:
        return chunk_lines(page.chunks(job.chunk_size), source=source)
    if job.save_as in ROW_FORMATS:
        return page._write_rows(job.save_as, source, is_one_of_many=True)
    if job.save_as == "json":
        fields = page.to_dict()
    else:
        codes = {"warning_codes": codes_of(page.warnings)}
        fields = metadata_of(page) | codes | {job.save_as: getattr(page, job.save_as)}
    return as_json({"success": True, "source": source, **fields}) + "\n"
