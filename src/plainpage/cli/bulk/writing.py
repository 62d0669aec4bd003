"""A page as a file's content, or as a line of JSON."""

from dataclasses import replace

from plainpage.cli.bulk.job import Job, Output
from plainpage.cli.output import Format, as_json, chunk_lines
from plainpage.cli.page_file import PageFile
from plainpage.model.document import metadata_of
from plainpage.page import Page

SUFFIXES = {
    Format.MARKDOWN: ".md",
    Format.TEXT: ".txt",
    Format.HTML: ".html",
    Format.JSON: ".json",
    Format.CHUNKS: ".jsonl",
}


def output_of(page: Page, source: str, job: Job, stamp: str) -> Output:
    if page.truncated:
        # No cursor is given: nothing keeps the rest of each page.
        note = f"This is only a part: the whole has {page.total_chars:,} characters."
        page = replace(page, warnings=[*page.warnings, note], next_cursor=None)
    return Output(_written(page, source, job).encode(errors="replace"), page.warnings, stamp)


def _written(page: Page, source: str, job: Job) -> str:
    if job.chunk_size:
        return chunk_lines(page.chunks(job.chunk_size), source=source)
    known = {"success": True, "source": source}
    if job.format is Format.JSON:
        return as_json(known | page.to_dict(), indent=2 if job.to_files else None) + "\n"
    content: str = getattr(page, job.format)
    if not job.to_files:
        return as_json(known | metadata_of(page) | {job.format: content}) + "\n"
    if job.format is Format.MARKDOWN:
        return PageFile.of(page, content, source=source).encode().decode()
    return content + "\n"
