"""llms.txt: a Markdown list of the pages that a site recommends to language models."""

import re
from io import StringIO

from plainpage.concurrency.timeslice import Timeslice
from plainpage.model.markup import is_html_document
from plainpage.model.media import decode_text
from plainpage.model.urls import MAX_URL_BYTES, Target, web_url
from plainpage.web.sitemap_file import FullError, Sitemap

_NAME = "llms.txt"
_HEAD_CHARS = 16_384
_LABEL_CHARS = 400
_MAX_LINE_CHARS = 200_000
_URL = rf"(?:[^\s()<>]|\([^\s()<>]{{0,200}}+\)){{1,{MAX_URL_BYTES}}}+"
_LINK = re.compile(
    rf"`[^`]*+`|!\[[^\[\]]*+\]\({_URL}|\]\(<?(?P<linked>{_URL})|(?P<bare>https?://{_URL})"
)
_FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)(?!.*`)")
_MARKDOWN_ENDING = re.compile(r"(?:/index)?(?:\.html?)?(?:\.md)?/?$")


def is_llms_txt(url: str) -> bool:
    return url.partition("?")[0].lower().endswith(f"/{_NAME}")


def llms_urls(site: Target) -> list[str]:
    """It belongs at the root, but a manual often has its own in its first folder."""
    first, slash, _ = site.path.partition("?")[0][1:].partition("/")
    folders = [f"/{first}/"] if slash or (first and "." not in first) else []
    return [f"{site.origin}{folder}{_NAME}" for folder in [*folders, "/"]]


def page_of(url: str) -> str:
    """Equal for a page and for its Markdown twin, which llms.txt usually names in its place."""
    return url[:-20] + _MARKDOWN_ENDING.sub("", url[-20:])


async def parse_llms(body: bytes, url: str) -> Sitemap:
    """The links outside code. Many sites answer any path with a web page, which lists nothing."""
    text, listed = decode_text(body), Sitemap()
    if is_html_document(text[:_HEAD_CHARS]):
        return listed
    timeslice, fence = Timeslice(), ""
    try:
        for line in StringIO(text):
            await timeslice.share()
            if len(line) > _MAX_LINE_CHARS:  # other tasks would wait for the search in it
                listed.add(None)
                continue
            mark = _FENCE.match(line)
            if mark and mark[1].startswith(fence):
                fence = "" if fence else mark[1]
            for found in () if fence else _LINK.finditer(line):
                await timeslice.share()
                written = found["linked"] or (found["bare"] or "").rstrip(".,:;!?'\"*_]")
                if page := web_url(url, written.partition("#")[0]):
                    listed.add(page)
                    listed.labels[page] = line[:_LABEL_CHARS].replace(written, "")
    except FullError as full:
        listed.faults.append(str(full))
    return listed
