"""What a caller should know about a result that is not an error."""

from collections.abc import Iterator

from plainpage.formats.html.missing import Lack
from plainpage.formats.html.scan import Scan
from plainpage.model.warnings import Notice

_CODES = {Lack.ALL: "JAVASCRIPT_SHELL", Lack.PART: "PLACEHOLDER"}
_STILL = "The browser ran the page's scripts, but {}. This is not cached: try wait or wait_for."
_LACKS = {
    (Lack.ALL, False): "This page is a JavaScript shell: "
    "its content is built in the browser and is not in the HTML.",
    (Lack.PART, False): "The main content has a placeholder, such as a loading notice or an empty "
    "table, so a part that scripts bring may be missing.",
    (Lack.ALL, True): _STILL.format("the page is still empty"),
    (Lack.PART, True): _STILL.format("the main content still has a placeholder"),
}
_BASE_REFUSED = "The page's base URL is too long, so relative links and images are not resolved."
_BASE_IGNORED = (
    "The page's <base href> is no web address and was ignored, "
    "so relative links and images may point to the wrong place."
)
_URLS_LOST = "The page repeats very long URLs, so some links lost their targets or some images were left out."


def warnings_for(
    scan: Scan, lack: Lack | None, rendered: bool, next_page: str | None, lost_urls: int
) -> Iterator[Notice]:
    if lack:
        yield Notice(_CODES[lack], _LACKS[lack, rendered])
    elif not any(run.text for run in scan.layout.runs):
        yield Notice("NO_TEXT", "No readable text was found.")
    if carrier := scan.recovered_from:
        message = f"The visible page lacks its content, so it was recovered from {carrier}."
        yield Notice("CONTENT_RECOVERED", message)
    if next_page:
        yield Notice("NEXT_PAGE", f"The content continues on the next page: {next_page}")
    if scan.head.is_base_refused or scan.head.is_base_ignored:
        yield Notice(
            "BASE_URL_IGNORED", _BASE_REFUSED if scan.head.is_base_refused else _BASE_IGNORED
        )
    if lost_urls:
        yield Notice("URLS_LEFT_OUT", _URLS_LOST)
    if count := scan.broken_jsonld:
        blocks = "block was" if count == 1 else "blocks were"
        yield Notice("JSONLD_UNREADABLE", f"{count} JSON-LD {blocks} unreadable.")
