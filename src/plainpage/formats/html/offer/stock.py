"""Whether a product can be had, as data states it and as pages word it."""

import re
from itertools import chain

from turbohtml import Element

from plainpage.formats.html.patterns import pattern

IN_STOCK, OUT_OF_STOCK = "In stock", "Out of stock"
_SOME_IN_STOCK = "Some variants in stock"
_STATED = {
    **dict.fromkeys(("instock", "limitedavailability", "onlineonly"), IN_STOCK),
    **dict.fromkeys(("outofstock", "soldout", "oos"), OUT_OF_STOCK),
    **dict.fromkeys(("preorder", "presale"), "On pre-order"),
    "backorder": "On back order",
    "madetoorder": "Made to order",
    "instoreonly": "In stores only",
    "discontinued": "Discontinued",
}
_OUT = pattern(
    r"out of stock|not in stock|sold out|(?:currently|temporarily) unavailable|no longer available"
    r"|ausverkauft|nicht (?:mehr )?(?:auf lager|lieferbar|verfügbar|vorrätig)|rupture de stock|épuisé"
    r"|indisponible|agotado|sin stock|esgotado|indisponível|esaurito|non disponibile|uitverkocht"
    r"|niet op voorraad|niedostępny|stoc epuizat|нет в наличии|slut i lager|在庫切れ|在庫なし|缺货|품절"
)
_IN = pattern(
    r"\b(?:in stock|auf lager|sofort lieferbar|vorrätig|en stock|em stock|em estoque|op voorraad"
    r"|disponibilità immediata|w magazynie|[iî]n stoc|skladem|в наличии|[ip]å? lager)\b|在庫あり|有货"
    r"|^(?:\w+: ?|subito )?(?:available|dispon[ií][bv]i?l?el?|lieferbar|verfügbar)$"
)
_BUY = pattern(
    r"\W*(?:add(?: \w+)? to (?:my |shopping )?(?:cart|bag|basket|trolley)|buy(?: it)?(?: now|$)"
    r"|(?:place|submit) bid|in den (?:warenkorb|einkaufswagen)|(?:jetzt )?kaufen|ajouter au panier|acheter"
    r"|(?:añadir|agregar|adicionar|aggiungi) a\w?(?: la)? (?:carr|cest)|comprar|acquista|in winkel"
    r"|(?:dodaj )?do koszyka|do košíku|kosárba|adaug. .n co|sepete ekle|l[äæe]gg? i (?:varu|handle)?k"
    r"|köp|(?:добавить )?в корзину|купит[ьи]|カートに|加入购物车|장바구니)"
)
_MAX_BUTTONS = 300
# An offer to write when it is back, a question, a filter or a negation is no statement.
_UNSURE = pattern(
    r"\b(?:when|if|back|notify|e-?mail|check|pick ?up|stores?|wenn|not|no|non|pas|plus|не)\b|\?"
)


def stated_stock(values: list[str]) -> str | None:
    """For all of a product's variants together."""
    names = (re.sub(r"[\s_-]", "", re.split("[/:]", value)[-1]).lower() for value in {*values})
    states = {_STATED[name] for name in names if name in _STATED}
    if len(states) > 1:
        return _SOME_IN_STOCK if IN_STOCK in states else None
    return next(iter(states), None)


def can_be_had(state: str | None) -> bool | None:
    return state in (IN_STOCK, _SOME_IN_STOCK, "Made to order", "In stores only") if state else None


def offered_by(buttons: list[Element], lines: list[str]) -> str | None:
    """What the first button for buying says, or else a short line that may be one.

    It is empty for a button that is switched off, as many are until a size is chosen.
    """
    # Those that were shown have been taken out of the page singly.
    shown = (b for b in buttons[:_MAX_BUTTONS] if b.parent is None and b.attr("hidden") is None)
    labels = ((button.text.strip()[:40], button.attr("disabled") is None) for button in shown)
    for label, is_on in chain(labels, ((line, True) for line in lines)):
        if _BUY.match(label := label.lower()):
            return IN_STOCK if is_on else ""
        if not is_on and _OUT.match(label):
            return OUT_OF_STOCK
    return None


def shown_stock(text: str) -> str | None:
    text = text.lower().partition(". ")[0]
    rest, is_out = _OUT.subn("", text)
    is_in = _IN.search(rest) is not None
    if bool(is_out) == is_in or _UNSURE.search(rest):
        return None
    return IN_STOCK if is_in else OUT_OF_STOCK
