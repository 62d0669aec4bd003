"""What a written number amounts to, with all that stands around it and may change it."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.notation import numerals_in, scale_at
from plainpage.formats.html.offer.money import amounts_in

_VULGAR = "[¼-¾⅐-⅞]"
_FRACTION = re.compile(
    rf"(?:[ -]|(?={_VULGAR}))(?:{_VULGAR}|([1-9]\d?)[/⁄]([2348]|16|32|64)(?![\d/]))"
)
_BARE_FRACTION = re.compile(r"[/⁄]([2348])(?![\d/]|[.,]\d)")
_EXPONENT = re.compile(r"(?:[eE]| ?[x×·] ?10\^\(?)([-+−]?\d\d?)(?![.,]?\w)\)?")
_OF = r"(?: ?/ ?| (?:of|von|sur|de|su|van|av|z|из) )"
# "4/5" and "2 of 10" may be a day or a page, but "4.5/5" is a rating.
_BEST_RATING = re.compile(
    rf"(?:(?: out of |(?<=[.,]\d){_OF})(?:5|10|100)|(?<=\b5){_OF}5)"
    r"(?![.,/]?\d| ?(?:[mk]?[gml]|[cm]m)\b)"
)
# These scale money. After another number they may be a unit.
_SHORT_SCALES = {"k": 3, "mil": 3, "bin": 3, "l": 5, "m": 6, "mi": 6, "mm": 6, "mn": 6, "cr": 7}
_SHORT_SCALES |= {"b": 9, "bi": 9, "t": 12, "tn": 12}
_SHORT_SCALE = re.compile(rf"( ?)({'|'.join(_SHORT_SCALES)})(?![\w^])( ?[€$£])?", re.I)
_UNIT = re.compile(r"(?: ?(?:mm|mn|t|l|L)| m|m(?! [a-z]+s\b| people)|(?<=\d{4}) ?K|(?<!,\d) ?mi)\b")

_CURRENCY = r"(?:[A-Z]{0,3}[^\w\s()]|[A-Z]{3})"
_DASH = "[-‐-―−－]"
_SIGN_BEFORE = re.compile(
    rf"(?:(?:^|: ){_DASH} |(?<![\w)%]){_DASH}|[−▼▽▲△↓±] ?|\b(?i:minus|negative|moins|menos) )"
    rf"(?:{_CURRENCY} ?)?$"
)
_SIGN_AFTER = re.compile(rf"%?(?:{_DASH}(?!\S)| {_DASH}$| ?D[Rr]\b| below zero)")
# Accounts put a loss in brackets, and shops the count of reviews.
_OPENED, _CLOSED = re.compile(rf"\( ?(?:{_CURRENCY} ?)?$"), re.compile(r" ?%? ?(?:\)|$)")
_COUNT = re.compile(r"(?<![$€£¥₹]\()(?<![$€£¥₹] \()\d+(?:[,. ]\d{3})* ?(?:\)|$)")
# With one of these, the digits are only a part of a number.
_PART_BEFORE = re.compile(r"(?:(?<![\w.)]),|√|\^\(?[-−]?|\d[⁄·])$")
_PART_AFTER = re.compile(
    rf"[⁰¹²³⁴-⁻]|[⁄·]\d| ?(?:{_VULGAR}|[十百万萬亿億兆]|千(?![克米瓦卡])|[x×] ?10\^)"
    r"|[십백천만억조]| (?:dozen|and an? (?:half|third|quarter))\b"
)
_UNIT_POWER = re.compile(r"(?<=[^\W\d])(?:[²³]|\^[23])")
_REACH = 12

Readings = set[Decimal | None]
"""More than one for a number in doubt. None stands for a reading that is not known."""


class Quantity(NamedTuple):
    readings: Readings
    is_money: bool
    start: int
    end: int


def number_in(text: str, mark: str, *, in_table: bool) -> Decimal | None:
    """The one number that accounts for every digit of the text, if there is no doubt of it."""
    text = _BEST_RATING.sub(" stars", text)
    found = [*quantities_in(text, mark, in_table=in_table)]
    readings = {reading for quantity in found for reading in quantity.readings}
    if len(readings) != 1 or (number := readings.pop()) is None:
        return None
    # A price or a rating is often repeated for screen readers, but "1 hr 1 min" is not 1.
    if len(found) > 1 and number == int(number) and not all(q.is_money for q in found):
        return None
    ends, starts = [0, *(q.end for q in found)], [*(q.start for q in found), len(text)]
    rest = " ".join(text[end:start] for end, start in zip(ends, starts, strict=True))
    rest = _UNIT_POWER.sub("", rest).removesuffix(">")  # a link may end with an arrow
    return None if any(c in "<>" or unicodedata.category(c)[0] == "N" for c in rest) else number


def quantities_in(text: str, mark: str, *, in_table: bool) -> Iterator[Quantity]:
    amounts = {at: a for a in amounts_in(text, lambda: mark) for at in range(a.start, a.end)}
    end = 0
    for numeral in numerals_in(text):
        if numeral.start < end:
            continue
        amount = amounts.get(numeral.start)
        value, end = numeral.value(mark), numeral.end
        if not amount and (found := _BARE_FRACTION.match(text, end)) and 0 < value < int(found[1]):
            # 1/2 may also be a page or a day.
            yield Quantity({value / int(found[1]), None}, False, numeral.start, end := found.end())
            continue
        if not amount:
            value, end = _with_fraction(value, text, end)
        readings, end = _with_letter(value, text, end, is_money=bool(amount))
        readings, end = _with_words(readings, text, end, mark)
        if amount and end == numeral.end:
            end = amount.end
            if amount.value:
                readings = {amount.value.copy_sign(value)}
            elif numeral.doubtful:
                readings.add(None)
        before = text[max(0, numeral.start - _REACH) : numeral.start]
        is_count = not (in_table or amount) and _COUNT.match(text, numeral.start)
        is_loss = not is_count and _OPENED.search(before) and _CLOSED.match(text, end)
        if _PART_BEFORE.search(before) or _PART_AFTER.match(text, end):
            readings = {None}
        elif value > 0 and (is_loss or _SIGN_BEFORE.search(before) or _SIGN_AFTER.match(text, end)):
            readings |= {-reading for reading in readings if reading}
        yield Quantity(readings, bool(amount), numeral.start, end)


def _with_fraction(value: Decimal, text: str, at: int) -> tuple[Decimal, int]:
    """With the fraction or the exponent that follows, and where that ends."""
    if found := _EXPONENT.match(text, at):
        return value.scaleb(int(found[1].replace("−", "-"))), found.end()
    if value == int(value) and (found := _FRACTION.match(text, at)):
        above, below = unicodedata.normalize("NFKD", found[0][-1]).partition("⁄")[::2]
        part = Decimal(found[1] or above) / Decimal(found[2] or below)
        if part < 1:
            return value + part.copy_sign(value), found.end()
    return value, at


def _with_letter(value: Decimal, text: str, at: int, *, is_money: bool) -> tuple[Readings, int]:
    """With the short scale that follows, as in 5k, and where that ends."""
    if not (found := _SHORT_SCALE.match(text, at)):
        return {value}, at
    space, word, currency = found.groups()
    if is_money or currency:
        # Not so the size in "$20 L", nor "$5 T-shirts".
        is_scale = currency or not space or word in ("k", "K", "M", "B", "mn", "Cr")
    elif _UNIT.match(text, at):
        return {value}, at
    else:
        is_scale = found[0] == "k" or (found[0] in ("K", "M", "B") and value != int(value))
    scaled = value.scaleb(_SHORT_SCALES[word.lower()])
    return {scaled} if is_scale else {value, scaled}, found.end()


def _with_words(readings: Readings, text: str, at: int, mark: str) -> tuple[Readings, int]:
    """With the scales that follow, which are two in "2 lakh crore", and where they end."""
    for _ in range(2):
        word, power = scale_at(text, at)
        if power <= 0 or word.strip().lower() in _SHORT_SCALES:
            break
        # A German or a French billion is an English trillion.
        is_long = mark == "," and word.strip().lower() in ("billion", "billions")
        powers = (power, 12) if is_long else (power,)
        readings, at = {r and r.scaleb(p) for r in readings for p in powers}, at + len(word)
    return readings, at
