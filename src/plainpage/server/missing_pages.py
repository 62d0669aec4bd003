"""Firecrawl's clients expect a page that does not exist to be a document with its status."""

from plainpage.engine.result import Result
from plainpage.model.errors import Error, Notice
from plainpage.model.request import Request

MISSING = (404, 410)


def missing_page(url: str, request: Request, error: Error) -> Result | None:
    """None for any other failure. The site's error page is not content, so there is none."""
    if not request.allows_empty or error.status_code not in MISSING:
        return None
    return Result(
        url=url,
        status_code=error.status_code,
        content_type="",
        warnings=[Notice("PAGE_MISSING", error.message)],
        content="",
        content_omitted=request.omit_content,
        links=[] if "links" in request.extras else None,
        html="" if "html" in request.extras else None,
        source="" if "source" in request.extras else None,
    )
