"""Where the page of a URL goes in the output folder."""

from plainpage.cli.bulk.out_folder import Place
from plainpage.cli.folder import relative_path
from plainpage.model.urls import parse_target

_NO_SITE = "none.invalid"


def place_of(url: str, key: str) -> Place:
    """As in a crawl's folder, but always below the host's name and any unusual port."""
    host, _, path = relative_path(url, _NO_SITE).as_posix().removesuffix(".md").partition("/")
    port = parse_target(url).port
    return Place(key, f"{host}/{path}" if port in (80, 443) else f"{host}_{port}/{path}")
