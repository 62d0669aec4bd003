"""A worker's conversions of saved documents. None says that the earlier output still holds."""

from dataclasses import replace
from pathlib import Path

from plainpage import formats
from plainpage.cli.bulk.job import Job, Output, skipped, unreadable
from plainpage.cli.bulk.writing import output_of
from plainpage.formats.file import File
from plainpage.formats.warc import Record
from plainpage.model.errors import Code, Error
from plainpage.page import Page
from plainpage.reading import excerpt


def convert_file(
    job: Job, max_bytes: int, source: str, url: str | None, body: bytes | None, earlier: str | None
) -> Output | None:
    """`body` is given for a pipe, which only the command's own process can read."""
    path = Path(source)
    if body is None:
        try:
            with path.open("rb") as stream:
                body = stream.read(max_bytes + 1)
        except OSError as failure:
            raise unreadable(failure) from None
    file = replace(File.given(body, None, url, max_bytes, job.options), name=path.name)
    if (stamp := job.stamp(source, url, body=body)) == earlier:
        return None
    return output_of(_read(file, job), source, job, stamp)


def convert_record(
    job: Job, max_bytes: int, source: str, record: Record, earlier: str | None
) -> Output | None:
    from plainpage.cli.bulk.captures import captured

    if record.is_corrupt():
        raise Error(Code.UNREADABLE_DOCUMENT, "The record is damaged: it fails its own digest.")
    facts = source, record.url, record.content_type, record.is_partial
    if (stamp := job.stamp(*facts, body=record.block)) == earlier:
        return None
    file, warnings = captured(record, max_bytes)
    if file.is_blank():
        raise skipped("It is empty.")
    page = _read(file, job)
    return output_of(replace(page, warnings=page.warnings + warnings), source, job, stamp)


def _read(file: File, job: Job) -> Page:
    return Page._of(excerpt(formats.read(file, job.options), job.options).page)
