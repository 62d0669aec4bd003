"""Jina's replies: blocks of plain text, JSON, or one server-sent event."""

import json
from typing import Any

from fastapi import Response

from plainpage.engine.result import Result
from plainpage.model import media
from plainpage.model.document import Link
from plainpage.model.errors import Code, Error
from plainpage.model.tree import Item, ItemList, Paragraph, Span
from plainpage.model.words import tidy
from plainpage.model.writers.markdown import write_markdown
from plainpage.server.http.calls import json_reply
from plainpage.server.http.dialect import SITE_FAILURES
from plainpage.server.http.dialects.jina.requests import NAMES, JinaOptions
from plainpage.server.http.fields import Described, about, spelt
from plainpage.server.http.replies import Foreign, WarnedInOneText
from plainpage.server.http.unmet import renamed

EVENTS = "text/event-stream"
STATUSES = dict.fromkeys((*SITE_FAILURES, Code.NO_MATCH), 422)
"""Jina's for a page that it cannot read."""


class JinaFailure(Foreign):
    data: None = about("Always null.")
    http_status: int = about("The HTTP status.", alias="code")
    status: int = about("The HTTP status times 100.")
    code: Code = spelt("name", ...)
    error: str = spelt("message", ...)
    readable: str = about("The code and the message together.", alias="readableMessage")


class JinaPage(WarnedInOneText):
    title: str
    description: str
    url: str
    content: str | None = about("The Markdown, for the formats `content` and `markdown`.", None)
    html: str | None = about("The HTML, for that format.", None)
    text: str | None = about("The plain text, for that format.", None)
    published: str | None = spelt("publishedTime")
    links: dict[str, str] | list[list[str]] | None = about(
        "With `X-With-Links-Summary`, each link's words and URL.", None
    )


class JinaReply(Described):
    code: int = about("Always 200.")
    status: int = about("Always 20000.")
    data: JinaPage = about("The page.")


def failure(error: Error) -> dict[str, Any]:
    status, message = STATUSES.get(error.code, error.code.status), renamed(error, NAMES)
    return {
        "data": None,
        "code": status,
        "status": status * 100,
        "name": error.code,
        "message": message,
        "readableMessage": f"{error.code}: {message}",
    }


def reply(result: Result, asked: JinaOptions, accept: str) -> Response:
    data = _data(result, asked)
    if EVENTS in accept:
        return Response(f"event: data\ndata: {json.dumps(data)}\n\n", media_type=EVENTS)
    # Some HTTP libraries accept both by default, so that is no wish for JSON.
    if "/json" in accept and media.PLAIN not in accept:
        return json_reply({"code": 200, "status": 20000, "data": data})
    blocks = [result.content]
    if "content" in data:
        heads = {
            "Title": _escaped(data["title"]),
            "URL Source": data["url"],
            "Published Time": data.get("publishedTime"),
            "Warning": _escaped(data["warning"]) if "warning" in data else None,
        }
        blocks = [f"{label}: {text}" for label, text in heads.items() if text is not None]
        blocks.append(f"Markdown Content:\n{result.content}")
    if result.links is not None:
        blocks.append(f"Links/Buttons:\n{_listed(result.links)}")
    text = "\n\n".join(blocks) + "\n" * ("content" in data)
    return Response(text.encode(errors="replace"), media_type=media.PLAIN)


def _escaped(text: str) -> str:
    """The reply is Markdown, in which a page's words must stay text. These begin no line."""
    return write_markdown([Paragraph([Span(f"x {tidy(text)}")])])[2:]


def _data(result: Result, asked: JinaOptions) -> dict[str, Any]:
    key = asked.respond_with if asked.respond_with in ("html", "text") else "content"
    data: dict[str, Any] = {
        "title": result.title or "",
        "description": result.description or "",
        "url": result.url or "",
        key: result.content,
    }
    if result.published:
        data["publishedTime"] = result.published
    if result.links is not None:
        pairs = [(link.text, link.url) for link in result.links]
        data["links"] = pairs if asked.with_links_summary == "all" else _by_text(pairs)
    if result.warnings:
        data["warning"] = " ".join(result.warnings)
    return data


def _by_text(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """A link whose words are missing or taken goes under its URL, so that none is lost."""
    links: dict[str, str] = {}
    for text, url in pairs:
        links[text if text and text not in links else url] = url
    return links


def _listed(links: list[Link]) -> str:
    spans = (Span(link.text or link.url, link=link.url) for link in links)
    items = [Item(None, [Paragraph([span])]) for span in spans]
    return write_markdown([ItemList(items)]) if items else ""
