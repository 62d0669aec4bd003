"""Shop pages, and their score."""

import gzip
import json
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

# Thousands may be set apart by a space, a stop, a comma or an apostrophe.
_AMOUNT = re.compile(r"(?<!\d)(\d{1,3}(?:[\s.,']\d{3})+|\d+)(?:[.,](\d{1,2}))?(?!\d)")


@dataclass(frozen=True)
class ProductPage:
    name: str
    url: str
    html: str
    prices: list[str]
    """Any one of them is right."""

    @property
    def host(self) -> str:
        return (urlsplit(self.url).hostname or self.name).removeprefix("www.")


def load_products(folder: Path) -> list[ProductPage]:
    return [
        ProductPage(
            name,
            label["url"],
            gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()).decode(),
            label.get("price") or [],
        )
        for name, label in json.loads((folder / "labels.json").read_bytes()).items()
    ]


def states_price(page: ProductPage, output: str) -> bool:
    amounts = {
        float(f"{re.sub('[^0-9]', '', whole) or 0}.{cents or 0}")
        for whole, cents in _AMOUNT.findall(output)
    }
    return any(float(price) in amounts for price in page.prices)
