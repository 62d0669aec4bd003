"""The limit on base URLs in documents other than HTML."""

from plainpage.model.urls import ORDINARY_URL_CHARS, SPARE_URL_CHARS
from plainpage.model.warnings import Notice

BASE_TOO_LONG = Notice(
    "LINKS_NOT_RESOLVED",
    "The document's base URL is too long, so relative links and images are not resolved.",
)


def is_affordable(url: str | None, uses: int) -> bool:
    """Each link that is resolved with a URL repeats it, so a long one multiplies the document."""
    return not url or len(url) <= ORDINARY_URL_CHARS or len(url) * uses <= SPARE_URL_CHARS
