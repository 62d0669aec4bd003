"""A converter process: reads tasks on stdin and answers on stdout, until stdin closes."""

import json
import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from plainpage import formats, media
from plainpage.crawl.plan import fingerprint
from plainpage.document.model import Verbatim
from plainpage.errors import Code, Error
from plainpage.formats.file import Extent, File
from plainpage.page import Download, Page, metadata_of
from plainpage.reading import Excerpt, excerpt, next_part
from plainpage.reading.cursors import freeze, thaw
from plainpage.service import heap
from plainpage.service.tasks import Done, Frozen, Reading, Task, Upload, Wanted

_MAX_MEMORY_BYTES = 2 << 30


def perform(task: Task) -> Done:
    subject, wanted, earlier = task
    if isinstance(subject, Frozen):
        whole = thaw(subject.page, subject.url)
        part = next_part(whole, wanted.options)
    else:
        is_usable = wanted.content == "page" and not wanted.options.select
        whole = thaw(earlier, subject.url) if earlier and is_usable else _read(subject, wanted)
        part = Excerpt(whole) if wanted.content == "none" else excerpt(whole, wanted.options)
    page = part.page
    content: str = getattr(page, wanted.options.format)
    fields = metadata_of(page) | _extras(task, whole, page)
    if page.total_chars is None:
        fields["total_chars"] = len(content)
    fields["source_bytes"] = 0 if isinstance(subject, Frozen) else len(subject.body)
    if wanted.omit_content:
        fields["content_omitted"], content = True, ""
    is_read_pdf = whole.content_type == media.PDF and wanted.content == "page"
    is_new_pdf = is_read_pdf and isinstance(subject, Download) and not earlier
    return Done(
        Reading(fields, content).pack(),
        freeze(part.rest) if part.rest else None,
        freeze(whole) if is_new_pdf else None,
    )


def _read(subject: Download | Upload, wanted: Wanted) -> Page:
    if isinstance(subject, Upload):
        return formats.read(
            File.given(*subject, wanted.options), wanted.options, Extent(wanted.content == "page")
        )
    if wanted.content in ("source", "jsonld") and _is_pdf(subject):
        raise Error(
            Code.CONTENT_TYPE_NOT_ALLOWED, "The URL is a PDF, which has no HTML. Ask for Markdown."
        )
    page = formats.read(
        File.downloaded(subject),
        wanted.options,
        Extent((wanted.content == "page") * (1 + ("doubtful" in wanted.extras))),
    )
    if wanted.content == "source":
        return replace(page, _blocks=[Verbatim(_source(subject))], _original=None)
    if wanted.content == "jsonld":
        if not page.jsonld:
            raise Error(Code.NO_LD_JSON, "The page has no JSON-LD. Ask for Markdown instead.")
        data = json.dumps(page.jsonld, ensure_ascii=False)
        return replace(page, _blocks=[Verbatim(data)], _original=None)
    return page


def _is_pdf(download: Download) -> bool:
    return media.sniff(download.body, download.content_type) == media.PDF


def _source(download: Download) -> str:
    return (
        ""
        if _is_pdf(download)
        else media.decode(download.body, download.content_type, download.final_url)
    )


def _extras(task: Task, whole: Page, part: Page) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    if "links" in task.wanted.extras:
        extras["links"] = [{"url": link.url, "text": link.text} for link in whole.links]
    if "omitted" in task.wanted.extras:
        extras["omitted"] = [asdict(omitted) for omitted in whole.omitted]
    if "doubtful" in task.wanted.extras:
        extras["doubtful"] = [asdict(omitted) for omitted in whole._doubtful]
    if "html" in task.wanted.extras:
        extras["html"] = part.html
    if "source" in task.wanted.extras and isinstance(task.subject, Download):
        extras["source"] = _source(task.subject)
    if "fingerprint" in task.wanted.extras:
        extras["fingerprint"] = fingerprint(whole.text)
    return extras


def main(seconds: int) -> None:
    # Answers get a descriptor of their own, where no library's printing can corrupt them.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # The server ends us by closing stdin, once the requests in flight are done.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        os.nice(5)  # a cache hit should not wait for a core behind a conversion
        with suppress(ValueError):  # the operator's own limit is lower already
            resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    heap.settle()
    # Should the server be killed while we hang, this ends us.
    alarm = getattr(signal, "alarm", int)
    tasks = os.fdopen(0, "rb")
    while tasks.peek(1):
        task = pickle.load(tasks)
        alarm(seconds)
        outcome: Done | Error
        try:
            outcome = perform(task)
        except Error as error:
            outcome = error
        alarm(0)
        answer = pickle.dumps(outcome)
        answers.write(len(answer).to_bytes(8) + answer)
        answers.flush()


if __name__ == "__main__":
    main(int(sys.argv[1]))
