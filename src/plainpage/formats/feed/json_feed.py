"""JSON Feed 1.0 and 1.1."""

import json
from typing import Any

from plainpage.formats.feed.model import BrokenFeedError, Entry, Feed, Text, check_count
from plainpage.model.words import strip_controls


def parse_json_feed(text: str) -> Feed | None:
    """None if the JSON only mentions a feed."""
    try:
        feed = json.loads(text, strict=False)
    except json.JSONDecodeError as problem:
        raise BrokenFeedError(f"its JSON breaks on line {problem.lineno:,}") from None
    except (RecursionError, ValueError):
        raise BrokenFeedError("its JSON is nested too deeply or has a huge number") from None
    if "jsonfeed.org" not in _string(feed, "version"):
        return None
    items = feed.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BrokenFeedError("its items are not a list of objects")
    check_count(len(items))
    about = Entry(
        title=Text(_string(feed, "title")),
        link=_string(feed, "home_page_url"),
        date="",
        author=_authors(feed),
        body=Text(_string(feed, "description")),
        attachments=[],
    )
    return Feed(
        about, list(map(_entry, items)), _string(feed, "language"), _string(feed, "next_url")
    )


def _entry(item: dict[str, Any]) -> Entry:
    html, identity = _string(item, "content_html"), _string(item, "id")
    link = _string(item, "url") or (identity if identity.startswith("http") else "")
    attachments = [_string(attachment, "url") for attachment in _objects(item, "attachments")]
    return Entry(
        title=Text(_string(item, "title")),
        link=link,
        date=_string(item, "date_published", "date_modified"),
        author=_authors(item),
        body=Text(html, True) if html else Text(_string(item, "content_text", "summary")),
        attachments=[_string(item, "external_url"), *attachments],
    )


def _authors(holder: dict[str, Any]) -> str:
    people = _objects(holder, "authors") or _objects(holder, "author")
    return ", ".join(filter(None, (_string(person, "name") for person in people)))


def _objects(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = holder.get(key)
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def _string(holder: dict[str, Any], *keys: str) -> str:
    values = (str(value) for key in keys if type(value := holder.get(key)) in (str, int, float))
    return strip_controls(next(filter(None, values), "")).strip()
