"""Our product in the shape of Firecrawl's format `product`."""

from typing import Any

from plainpage.engine.result import Result
from plainpage.server.http.calls import present

_NONE = "There is no product: the page does not sell exactly one."
_UNKNOWN = "The page does not say whether the product is in stock, so inStock is only assumed."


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
