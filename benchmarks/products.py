"""Shop pages, and their score."""

import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpora import CorpusPage, read_labelled

# Thousands may be set apart by a space, a stop, a comma or an apostrophe.
_AMOUNT = re.compile(r"(?<!\d)(\d{1,3}(?:[\s.,']\d{3})+|\d+)(?:[.,](\d{1,2}))?(?!\d)")


@dataclass(frozen=True)
class ProductPage(CorpusPage):
    prices: list[str]
    """Any one of them is right."""


def load_products(folder: Path) -> list[ProductPage]:
    return [
        ProductPage(name, label["url"], html, label.get("price") or [])
        for name, html, label in read_labelled(folder)
    ]


def states_price(page: ProductPage, output: str) -> bool:
    amounts = {
        float(f"{re.sub('[^0-9]', '', whole) or 0}.{cents or 0}")
        for whole, cents in _AMOUNT.findall(output)
    }
    return any(float(price) in amounts for price in page.prices)
