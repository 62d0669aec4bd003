"""Firecrawl's formats of data: `json` and `attributes`, which are both extractions, and `product`."""

import re
from typing import Any

from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.engine.extract.schema import SELECTOR
from plainpage.engine.result import Result
from plainpage.model.options import invalid
from plainpage.model.request import Request
from plainpage.server.http.calls import present

_NONE = "There is no product: the page does not sell exactly one."
_UNKNOWN = "The page does not say whether the product is in stock, so inStock is only assumed."
EXTRACTIONS = ("json", "attributes")


def with_extractions(request: Request, formats: dict[str, dict[str, Any]]) -> Request:
    """`formats` has the fields of each format that was asked for."""
    wanted = {}
    if (given := formats.get("json")) is not None:
        if not (given.get("schema") or given.get("prompt")):
            raise invalid("formats", "has json without a schema or a prompt")
        schema = given.get("schema") or {"type": "object"}
        wanted["json"] = Wanted.checked(schema, given.get("prompt"))
    if (given := formats.get("attributes")) is not None:
        try:
            picks = [f"{one['selector']}::attr({one['attribute']})" for one in given["selectors"]]
        except (KeyError, TypeError):
            raise invalid("formats", "needs selectors, each with selector and attribute") from None
        lists = {pick: {"type": "array", SELECTOR: pick} for pick in picks}
        wanted["attributes"] = Wanted.checked({"properties": lists})._replace(resolves_urls=False)
    return extracting(request, **wanted)


def extracted(result: Result) -> tuple[dict[str, Any], dict[str, Any]]:
    """For a document, and for its metadata, which is where the SDK keeps what it does not know."""
    found, fields, metadata = result.extraction or {}, {}, {}
    if "json" in found:
        fields["json"], metadata["evidence"] = found["json"]["data"], found["json"]["evidence"]
    if "attributes" in found:
        lists = found["attributes"]["data"].items()
        picks = [(re.split(r"::attr\((?=[^(]*$)", pick[:-1]), values) for pick, values in lists]
        fields["attributes"] = metadata["attributes"] = [
            {"selector": selector, "attribute": attribute, "values": values}
            for (selector, attribute), values in picks
        ]
    return fields, metadata


def product_of(result: Result) -> tuple[dict[str, Any] | None, str | None]:
    """If it was asked for, with a warning. Theirs always has a variant, and always has `inStock`."""
    if not result.data or "product" not in result.data:
        return None, None
    if not (product := result.data["product"]):
        return None, _NONE
    forms = product["variants"] or [product]
    own = {"title": product["name"] or "", "url": result.final_url or "", "brand": product["brand"]}
    variants = [_variant(form, product, result.image) for form in forms]
    profile = present(own | {"description": result.description, "variants": variants})
    return profile, _UNKNOWN if any(form["in_stock"] is None for form in forms) else None


def _variant(form: dict[str, Any], product: dict[str, Any], image: str | None) -> dict[str, Any]:
    def money(amount: float | None) -> dict[str, Any] | None:
        return None if amount is None else present({"amount": amount, "currency": form["currency"]})

    earlier = money(product["earlier_price"] if form["price"] == product["price"] else None)
    words = "Unknown" if form["in_stock"] is None else form.get("availability")
    return present(
        {
            "sku": form["sku"],
            "title": form["name"],
            "price": money(form["price"]),
            "sale": earlier and {"originalPrice": earlier},
            "availability": present({"inStock": form["in_stock"] is not False, "text": words}),
            "images": image and [{"url": image}],
        }
    )
