"""Amounts of money, as data states them and as pages show them."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.layout import SEAM, Run
from plainpage.formats.html.notation import Numeral, decimal_mark, numerals_in
from plainpage.formats.html.scan import Scan
from plainpage.model.lazy import lazy, pattern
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
    ":-": "SEK",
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
_BEFORE = pattern(rf"({_CURRENCY}) ?$")
# In "Pack of 2 $10" the sign is the next number's. In "29€90" that number is the cents.
_AFTER = pattern(
    rf"(?:(?=€\.?(?P<cents>\d\d)(?![.,]?\d| ?[a-z%€]))| (?!{_CURRENCY}\d))?"
    rf"(?P<sign>{_CURRENCY}|:-)(?(cents)\.?\d\d)"
)
_RANGE = pattern(rf" ?[-–] ?\d[\d.,]* ?({_CURRENCY})")
_CODE = pattern(rf" ?({'|'.join(sorted(_ISO))})\b(?! ?\d)")
_SIGN, _WORD = pattern(rf"[{_SIGNS}]|:-(?<=\d:-)"), pattern(r"[^\W\d]+")
_MACHINE = pattern(r"(?!\d{1,3}\.\d{3}$)\d{1,12}(?:\.\d{1,20})?")
_WHOLE = pattern(r"(?<![\d.,])\d+(?:[., ]\d{3})*$")
_CENT_DIGITS = pattern(r"\d\d")
_LAST_CENTS = pattern(rf"\d\d ?{_CURRENCY}?\W*")
_DECLARED = pattern(r"""urrency(?:_?[cC]ode)?\W{1,8}(?:(?:content|active)\W{1,8})?([A-Z]{3})\b""")
_CENT = Decimal("0.01")


class Amount(NamedTuple):
    value: Decimal | None
    """None if it may be thousands or thousandths."""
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


def declared_in(source: str) -> set[str]:
    """The currencies that a page's markup and scripts name."""
    return set(_DECLARED.findall(source))


def currency_of(sign: str, declared: set[str]) -> str | None:
    """A sign such as $ stands for many, of which the page may declare just one."""
    codes = set(codes_of(sign)) if sign else declared
    codes = codes if len(codes) == 1 else codes & declared
    return min(codes) if len(codes) == 1 else None


def amounts_in(text: str, mark: Callable[[], str]) -> Iterator[Amount]:
    """The numbers that have a currency. The page's decimal mark is asked for only in a doubt."""
    used = 0
    for numeral in numerals_in(text):
        start, end = numeral.start, numeral.end
        if start < used:
            continue
        if before := _BEFORE.search(text, max(used, start - 7), start):
            code = _CODE.match(text, end)
            sign, start, end = (code or before)[1], before.start(), code.end() if code else end
        elif after := _AFTER.match(text, end):
            sign, end = after["sign"], after.end()
            if cents := after["cents"]:
                numeral = Numeral(numeral.number + int(cents) * _CENT, "", start, end)
        elif not start and (after := _RANGE.match(text, end)):
            sign = after[1]
        else:
            continue
        yield Amount(_value(numeral, sign, mark), sign, start, used := end)


def _value(numeral: Numeral, sign: str, mark: Callable[[], str]) -> Decimal | None:
    number = abs(numeral.number)
    if numeral.doubtful and numeral.doubtful == mark():
        code = next(iter(codes_of(sign)), "?")
        if code not in _WITHOUT_CENTS:
            return number.scaleb(-3) if code in _THOUSANDTHS else None
    # More places than those of cents are two numbers that have run together.
    if number >= 10**15 or (number >= 1 and number % _CENT):
        return None
    return number.quantize(_CENT) if number.as_tuple().exponent == -1 else number


class Money:
    """Reads the amounts of one page, whose other prices say what 1.299 and 1,299 mean."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def amounts(self, text: str) -> list[Amount]:
        return [found for found in amounts_in(text, lambda: self._mark) if found.value is not None]

    def bare(self, text: str, sign: str = "") -> Decimal | None:
        for numeral in numerals_in(text) if text[:1].isdigit() else ():
            if (numeral.start, numeral.end) == (0, len(text)):
                return _value(numeral, sign, lambda: self._mark)
        return None

    def stated(self, value: object, currency: str = "") -> Decimal | None:
        """A price in structured data. Zero is a placeholder, and shops write 1.299 for 1299 too."""
        text = tidy(str(value))[:100] if isinstance(value, str | int | float) else ""
        if _MACHINE.fullmatch(text):
            exact = Decimal(text)
            return (exact.quantize(_CENT) if exact >= 1 else round(exact, 4)) or None
        values = {amount.value for amount in self.amounts(text)}
        return (values.pop() if len(values) == 1 else self.bare(text, currency)) or None

    def text_of(self, run: Run) -> str:
        """With "was" before what is struck through, and with a point before cents that are set apart."""
        text, was_struck, layout = "", 0, self._scan.layout
        for index in range(run.start, run.end):
            piece, marks = layout.texts[index], layout.styles[index][0]
            if (is_struck := marks & STRIKE) != was_struck and piece.strip():
                text, was_struck = text + (" was " if is_struck else " ; "), is_struck
            if marks & SUPERSCRIPT and _CENT_DIGITS.fullmatch(piece.strip()):
                text = f"{text.rstrip().rstrip('.,')}.{piece.strip()}"
            elif marks & SEAM and text[-1:].isdigit():
                # Two elements, such as a price and a count of bids, are not one number.
                rest = range(index + 1, min(index + 6, run.end))
                following = "".join([layout.texts[at] for at in rest])
                is_alike = all(layout.styles[at][0] & STRIKE == was_struck for at in rest)
                is_cents = _LAST_CENTS.fullmatch(following) and _WHOLE.search(text[-20:])
                text += "." if is_alike and is_cents else " " * (following[:1] not in ".,")
            else:
                text += piece
        return tidy(text)

    @lazy
    def _mark(self) -> str:
        lines = [run.text[:200] for run in self._scan.layout.runs if mentions_money(run.text[:200])]
        prices = [line[a.start : a.end] for line in lines for a in amounts_in(line, str)]
        text, lang = "; ".join(prices), self._scan.head.lang
        # No shop has a run of prices in thousandths, and none in hundredths.
        is_grouped = len({*re.findall(r"\d+\.\d{3}", text)}) > 2
        is_grouped &= not re.search(r"\.\d\d?\b", text)
        return "," if is_grouped and not lang else decimal_mark(text, lang)
