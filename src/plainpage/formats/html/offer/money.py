"""Amounts of money, as data states them and as pages show them."""

from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.layout import SEAM, Layout, Run
from plainpage.formats.html.patterns import pattern
from plainpage.model.tree import STRIKE, SUPERSCRIPT
from plainpage.model.words import tidy

_SIGNS = "$€£¥￥₹₽₺₴₪₩₫₱₦₸฿円元원"
_NAMES = (
    "USD|EUR|GBP|CAD|AUD|NZD|CHF|SEK|NOK|DKK|PLN|CZK|HUF|RON|BGN|RUB|UAH|TRY|INR|JPY|CNY|KRW|BRL|MXN"
    "|ARS|CLP|COP|ZAR|AED|SAR|KWD|EGP|ILS|SGD|HKD|TWD|MYR|IDR|THB|VND|PHP|PKR|NGN|KES|KZT|RSD"
    "|[Kk]r|zł|Kč|Ft|[Ll]ei|TL|Rs|Rp|RM|руб|грн|лв|тг|р|đ|[Ee]uros?"
)
_CURRENCY = rf"(?:(?:[A-Z]{{1,2}} ?)?\$|[{_SIGNS}]|(?<![^\W\d])(?:{_NAMES})(?![^\W\d])\.?)"
_NUMBER = r"(?:\d{1,3}(?:[., '’]\d{3}|,\d\d(?=,\d{3})){1,4}|\d{1,9})(?:[.,]\d\d?)?(?![.,]?\d)"
_AMOUNT = pattern(
    rf"{_CURRENCY} ?(?P<after>{_NUMBER})|(?<![\d.,])(?P<before>{_NUMBER})(?:[.,][-–])? ?{_CURRENCY}"
)
_MENTION = pattern(rf"[{_SIGNS}]|\d ?(?:{_NAMES})\b|\b(?:{_NAMES})\.? ?\d")
_CODE = pattern("[A-Z]{3}")
_CODES = {"€": "EUR", "£": "GBP EGP", "$": "USD CAD AUD NZD SGD HKD TWD MXN BRL ARS CLP COP"}
_BARE = pattern(_NUMBER)
_MACHINE = pattern(r"\d{1,12}(?:\.\d{1,20})?")
_THREE_PLACES = pattern(r"[1-9]\d{0,2}\.\d{3}")
_CENTS = pattern(r"(.*)[.,](\d\d?)")
_CENT_DIGITS = pattern(r"\d\d")
_CENT = Decimal("0.01")


class Amount(NamedTuple):
    value: Decimal
    text: str
    """As the page wrote it, with its currency."""
    start: int
    end: int


def mentions_money(text: str) -> bool:
    return _MENTION.search(text) is not None


def amounts_in(text: str) -> list[Amount]:
    return [
        Amount(_value(match["after"] or match["before"]), match[0].rstrip("."), *match.span())
        for match in _AMOUNT.finditer(text)
    ]


def bare_amount(text: str) -> Decimal | None:
    return _value(text) if _BARE.fullmatch(text) else None


def stated_amount(value: object) -> Decimal | None:
    """A price in structured data. Zero is a placeholder, and "1.299" may mean two things."""
    text = tidy(str(value)) if isinstance(value, str | int | float) else ""
    if _THREE_PLACES.fullmatch(text):
        return None
    if _MACHINE.fullmatch(text):
        exact = Decimal(text)
        return (exact.quantize(_CENT) if exact >= 1 else round(exact, 4)) or None
    values = {amount.value for amount in amounts_in(text[:100])}
    return (values.pop() if len(values) == 1 else bare_amount(text)) or None


def contradicts(shown: str, currency: str) -> bool:
    """Whether an amount is shown in a currency other than the one with this code."""
    codes = _CODE.findall(shown) or [c for sign, c in _CODES.items() if sign in shown]
    return bool(codes) and len(currency) == 3 and currency not in " ".join(codes)


def write_amount(value: Decimal) -> str:
    """Without thousands marks, which readers of different countries take differently."""
    if value == value.quantize(_CENT):
        return f"{value:.2f}".removesuffix(".00")
    return f"{value.normalize():f}"


def price_text(layout: Layout, run: Run) -> str:
    """A run's text without what is struck through, and with raised cents after a point."""
    text = ""
    for index in range(run.start, run.end):
        piece, marks = layout.texts[index], layout.styles[index][0]
        if marks & STRIKE:
            text += " "
        elif marks & SUPERSCRIPT and _CENT_DIGITS.fullmatch(piece.strip()):
            text = f"{text.rstrip().rstrip('.,')}.{piece.strip()}"
        elif marks & SEAM and text[-1:].isdigit():
            # Two elements, such as a price and a count of bids, are not one number.
            following = "".join(layout.texts[index + 1 : index + 3])
            text += " " * (following[:1] not in ".,")
        else:
            text += piece
    return tidy(text)


def _value(number: str) -> Decimal:
    """One or two digits after the last mark are cents. Every other mark groups thousands."""
    whole, cents = match.groups() if (match := _CENTS.fullmatch(number)) else (number, "0")
    return Decimal(f"{''.join(filter(str.isdigit, whole))}.{cents}")
