"""Amounts of money, as data states them and as pages show them."""

import re
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.layout import SEAM, Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan
from plainpage.model.lazy import lazy
from plainpage.model.tree import STRIKE, SUPERSCRIPT
from plainpage.model.words import tidy

_OF_ONE_SIGN = (
    "€ EUR Euro EUR Euros EUR £ GBP ₹ INR ₽ RUB руб RUB р RUB ₺ TRY TL TRY ₴ UAH грн UAH ₪ ILS ₩ KRW "
    "원 KRW ₫ VND đ VND ₱ PHP ₦ NGN ₸ KZT тг KZT ฿ THB 円 JPY zł PLN Kč CZK Ft HUF Lei RON Rp IDR "
    "RM MYR лв BGN US$ USD CA$ CAD C$ CAD AU$ AUD A$ AUD NZ$ NZD S$ SGD HK$ HKD NT$ TWD R$ BRL"
)
CODES = dict(re.findall(r"(\S+) (\S+)", _OF_ONE_SIGN)) | {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
    "Kr": "SEK NOK DKK ISK",
    "Rs": "INR PKR LKR NPR",
    "元": "CNY TWD",
    **dict.fromkeys("¥￥", "JPY CNY"),
}
"""The currencies that each sign or word may stand for."""
_THOUSANDTHS = "KWD BHD OMR JOD TND"
_WITHOUT_CENTS = "IDR VND CLP COP JPY KRW HUF ISK KZT"
_ISO = {*" ".join(CODES.values()).split(), *_THOUSANDTHS.split()}
_ISO |= {"CHF", "ZAR", "AED", "SAR", "QAR", "EGP", "KES", "RSD", "PEN", "MAD", "BDT"}
_SIGNS = "".join(sign for sign in CODES if len(sign) == 1 and sign not in "рđ")
_WORDS = {*_ISO, *filter(str.isalpha, CODES), "kr", "lei", "euro", "euros"} - {*_SIGNS}
_NAMES = "|".join(sorted(_WORDS))
_CURRENCY = rf"(?:(?:\b[A-Z]{{1,2}} ?)?\$|[{_SIGNS}]|(?<![^\W\d])(?:{_NAMES})(?![^\W\d])\.?)"
_NUMBER = r"(?:\d{1,3}(?:[., '’]\d{3}|,\d\d(?=,\d{3})){1,4}|\d{1,9})(?:[.,]\d\d?)?(?![.,]?\d)"
_AMOUNT = pattern(
    rf"(?P<sign>{_CURRENCY}) ?(?P<after>{_NUMBER})(?: ?(?P<code>[A-Z]{{3}})\b(?! ?\d))?"
    rf"|(?<![\d.,])(?P<before>{_NUMBER})(?:[.,][-–])? ?(?P<unit>{_CURRENCY})"
)
_SIGN, _WORD = pattern(f"[{_SIGNS}]"), pattern(r"[^\W\d]+")
_BARE = pattern(_NUMBER)
_MACHINE = pattern(r"\d{1,12}(?:\.\d{1,20})?")
_THREE_PLACES = pattern(r"\d{1,3}([.,])\d{3}")
_CENTS = pattern(r"(.*)[.,](\d\d?)")
_CENT_DIGITS = pattern(r"\d\d")
_CENT = Decimal("0.01")


class Amount(NamedTuple):
    value: Decimal
    sign: str
    start: int
    end: int


def mentions_money(text: str) -> bool:
    return _SIGN.search(text) is not None or not _WORDS.isdisjoint(_WORD.findall(text))


def codes_of(sign: str) -> list[str]:
    """The currencies that a sign or a code may stand for."""
    sign = sign.rstrip(".").replace(" ", "")
    known = CODES.get(sign) or CODES.get(sign.title()) or (CODES["$"] if "$" in sign else sign)
    return [code for code in known.split() if re.fullmatch("[A-Z]{3}", code)]


class Money:
    """Reads the amounts of one page, whose other prices say what 1.299 and 1,299 mean."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def amounts(self, text: str) -> list[Amount]:
        found = []
        for match in _AMOUNT.finditer(text):
            sign, end = match["sign"] or match["unit"], match.end()
            if code := match["code"]:
                sign, end = (code, end) if code in _ISO else (sign, match.end("after"))
            if (value := self._value(match["after"] or match["before"], sign)) is not None:
                found.append(Amount(value, sign, match.start(), end))
        return found

    def bare(self, text: str, sign: str = "") -> Decimal | None:
        return self._value(text, sign) if _BARE.fullmatch(text) else None

    def stated(self, value: object, currency: str = "") -> Decimal | None:
        """A price in structured data. Zero is a placeholder, and shops write 1.299 for 1299 too."""
        text = tidy(str(value)) if isinstance(value, str | int | float) else ""
        if _THREE_PLACES.fullmatch(text):
            return self._value(text, currency) or None
        if _MACHINE.fullmatch(text):
            exact = Decimal(text)
            return (exact.quantize(_CENT) if exact >= 1 else round(exact, 4)) or None
        values = {amount.value for amount in self.amounts(text[:100])}
        return (values.pop() if len(values) == 1 else self.bare(text)) or None

    def text_of(self, run: Run) -> str:
        """With "was" before what is struck through, and with raised cents after a point."""
        text, was_struck, layout = "", 0, self._scan.layout
        for index in range(run.start, run.end):
            piece, marks = layout.texts[index], layout.styles[index][0]
            if (is_struck := marks & STRIKE) != was_struck and piece.strip():
                text, was_struck = text + (" was " if is_struck else " ; "), is_struck
            if marks & SUPERSCRIPT and _CENT_DIGITS.fullmatch(piece.strip()):
                text = f"{text.rstrip().rstrip('.,')}.{piece.strip()}"
            elif marks & SEAM and text[-1:].isdigit():
                # Two elements, such as a price and a count of bids, are not one number.
                following = "".join(layout.texts[index + 1 : index + 3])
                text += " " * (following[:1] not in ".,")
            else:
                text += piece
        return tidy(text)

    def _value(self, number: str, sign: str) -> Decimal | None:
        """None if it may be thousands or thousandths. One or two digits after a mark are cents."""
        if doubtful := _THREE_PLACES.fullmatch(number):
            code = next(iter(codes_of(sign)), "?")
            if number[0] == "0" or (code in _THOUSANDTHS and doubtful[1] == self._mark):
                return Decimal(number.replace(",", "."))
            if code not in _WITHOUT_CENTS and doubtful[1] == self._mark:
                return None
        if cents := _CENTS.fullmatch(number):
            return Decimal(f"{''.join(filter(str.isdigit, cents[1]))}.{cents[2]:0<2}")
        return Decimal("".join(filter(str.isdigit, number)))

    @lazy
    def _mark(self) -> str:
        from plainpage.model.numerals import decimal_mark

        lines = (run.text for run in self._scan.layout.runs if mentions_money(run.text[:200]))
        prices = [match[0] for line in lines for match in _AMOUNT.finditer(line[:200])]
        text, lang = "; ".join(prices), self._scan.head.lang
        # No shop has a run of prices in thousandths, and none in hundredths.
        is_grouped = len({*re.findall(r"\d+\.\d{3}", text)}) > 2 and not re.search(
            r"\.\d\d?\b", text
        )
        return "," if is_grouped and not lang else decimal_mark(text, lang)


def write_amount(value: Decimal) -> str:
    """Without thousands marks, which readers of different countries take differently."""
    if value == value.quantize(_CENT):
        return f"{value:.2f}".removesuffix(".00")
    return f"{value.normalize():f}"
