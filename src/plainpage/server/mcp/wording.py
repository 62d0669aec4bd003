"""Results and errors as a model reads them."""

import re
import time
from collections.abc import Iterable
from functools import partial

from plainpage.engine.result import Result
from plainpage.engine.search.query import Found, Hit
from plainpage.model.document import Omitted
from plainpage.model.errors import Code, Error
from plainpage.reading.cursors import Cursor

_PREVIEW_CHARS = 50
_MAX_NAMED = 10
_SIGNS = re.compile(r"[!-&(-+./:-@\[-`{-~“”]")
_ADVICE = {
    Code.INVALID_URL: "Use the full URL of a public page.",
    Code.INVALID_PARAM: "Correct that argument and call again.",
    Code.INSUFFICIENT_CREDITS: "Tell the user; calling again will not help.",
    Code.CONTENT_TYPE_NOT_ALLOWED: "Look for an HTML or PDF version.",
    Code.RESPONSE_TOO_LARGE: "Look for a smaller, more specific page.",
    Code.NO_MATCH: "Call fetch without it, or with outline=true, to see what is there.",
    Code.NO_LD_JSON: "The fetch tool gives that. For a product, posts, items or tables, set data.",
    Code.UNREADABLE_PDF: "Look for another copy, or an HTML version.",
    Code.UNREADABLE_DOCUMENT: "Look for another copy, or an HTML version.",
    Code.CONVERSION_FAILED: "Try another source.",
    Code.UPSTREAM_BLOCKED: "Do not retry: find another source with search_web.",
    Code.UPSTREAM_ERROR: "Check the URL or the query, retry once, or try another source.",
}


def failure(error: Error) -> str:
    advice = _ADVICE.get(error.code, "")
    if error.status_code in (404, 410):
        advice = "Check the URL, or find the page with search_web."
    if error.code.status in (429, 503):
        advice = f"Wait {max(1, round(error.retry_after or 5))} seconds before calling again."
    return f"{error.code}: {error.message} {advice}".rstrip()


def ignored(arguments: list[str], known: set[str]) -> str:
    names = ", ".join(re.sub(r"\W", "", name)[:_PREVIEW_CHARS] for name in arguments[:_MAX_NAMED])
    return f"[Note: This tool ignored {names}. It takes {', '.join(sorted(known)) or 'nothing'}.]"


def notes(warnings: Iterable[str]) -> list[str]:
    return [f"[Note: {warning}]" for warning in warnings]


def _source(result: Result, is_named: bool) -> str:
    """Where the URL has been given already, only what it does not tell."""
    is_moved = (result.final_url or "").rstrip("/") != (result.url or "").rstrip("/")
    page = f"#page={result.first_page}" if result.first_page else ""
    url = f"{result.final_url}{page}" if is_moved or page or not is_named else None
    date = f"published {result.published[:10]}" if result.published else None
    facts = [
        f"{url} (redirected there from the URL that you gave)" if is_moved else url,
        date or (None if is_named else time.strftime("undated, read %Y-%m-%d", time.gmtime())),
        f"cached {max(1, round(result.age / 60))} min ago" if result.age else None,
    ]
    return f"[Source: {' | '.join(filter(None, facts))}]" if any(facts) else ""


def page(result: Result, tool: str, *, is_named: bool = False) -> str:
    # Programs parse the structured data, so it has a source only if that is a surprise.
    is_data = tool == "fetch_structured_data" and result.final_url == result.url
    lines = [] if is_data else [_source(result, is_named)]
    lines += notes(result.warnings)
    if result.doubtful:
        parts = " or ".join(map(_section, result.doubtful))
        lines.append(f"[Left out, but may be content. To read it, call fetch with {parts}]")
    total = result.total_chars or 0
    if result.next_cursor:
        cursor = Cursor.parse(result.next_cursor)
        left = max(1, total * (cursor.length - cursor.offset) // cursor.length)
        lines.append(
            f"[Cut: about {left:,} of {total:,} characters are left. "
            f'To go on, call {tool} with the same url and cursor="{cursor}"]'
        )
    elif result.truncated:
        lines.append(
            f"[Cut: these are passages from {total:,} characters. For more, call fetch without focus.]"
        )
    return "\n\n".join(filter(None, [result.content, *lines]))


named_page = partial(page, tool="fetch", is_named=True)
"""One of several, which stands below its URL."""


def _section(part: Omitted) -> str:
    """Its preview has no sign that could end our line, or be read as markup or as an argument."""
    words = " ".join(_SIGNS.sub(" ", part.preview).split())[:_PREVIEW_CHARS].rstrip()
    return f'section="{part.id}" ({part.chars:,} characters: {words}…)'


def hits(found: Found[tuple[Hit, Result | Error | None]]) -> str:
    entries = []
    for number, (hit, read) in enumerate(found, 1):
        dated = f" ({hit.source}, {hit.published})" if hit.published else ""
        lines = [f"{number}. {hit.title}{dated}", hit.url, hit.snippet]
        if isinstance(read, Error):
            lines.append(f"[Not read. {failure(read)}]")
        elif read:
            lines.append(named_page(read))
        entries.append("\n".join(filter(None, lines)))
    entries = entries or ["No results. Try fewer or different words."]
    return "\n\n".join([*entries, *notes(found.warnings)])
