"""JSON Feed 1.0 and 1.1, as the elements that an Atom feed would have."""

import json
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from plainpage.formats.feed.xml_tree import MAX_ENTRIES, BrokenFeedError
from plainpage.model.words import strip_controls

_TAGS = {"title": "title", "url": "link", "home_page_url": "link", "id": "id"}
_TAGS |= {"date_published": "published", "date_modified": "updated", "language": "language"}
_TAGS |= {"content_text": "body", "summary": "summary", "description": "subtitle"}
_LINKS = {"next_url": "next", "external_url": "enclosure"}


def parse_json(text: str) -> Element | None:
    """None if the JSON only mentions a feed."""
    try:
        feed = json.loads(text, strict=False)
    except json.JSONDecodeError as problem:
        raise BrokenFeedError(f"its JSON breaks on line {problem.lineno:,}") from None
    except (RecursionError, ValueError):
        raise BrokenFeedError("its JSON is nested too deeply or has a huge number") from None
    if "jsonfeed.org" not in str(feed.get("version")):
        return None
    items = feed.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise BrokenFeedError("its items are not a list of objects")
    root = _element("feed", feed)
    root.extend([_element("entry", item) for item in items[: MAX_ENTRIES + 1]])
    return root


def _element(tag: str, holder: dict[str, Any]) -> Element:
    element = Element(tag)
    for key, value in holder.items():
        text = strip_controls(str(value)).strip() if type(value) in (str, int, float) else ""
        if key in _LINKS:
            SubElement(element, "link", rel=_LINKS[key], href=text)
        elif key == "content_html":
            SubElement(element, "content", type="html").text = text
        elif key in _TAGS:
            SubElement(element, _TAGS[key]).text = text
    for person in _objects(holder, "authors") or _objects(holder, "author"):
        SubElement(element, "author").text = strip_controls(str(person.get("name") or ""))
    for file in _objects(holder, "attachments"):
        SubElement(element, "link", rel="enclosure", href=str(file.get("url") or ""))
    return element


def _objects(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = holder.get(key)
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
