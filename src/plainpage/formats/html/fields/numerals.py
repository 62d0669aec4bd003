"""Numbers as people write them, with the separators of their own country."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from plainpage.formats.html.patterns import pattern

_COMMA_LANGUAGES = (
    "af az be bg bs ca cs da de el es et eu fi fr gl hr hu id is it kk lt lv mk nb nl nn no pl pt ro "
    "ru sk sl sq sr sv tr uk vi"
)
_POINT_REGIONS = ("ch", "li", "mx", "us", "pe", "do", "gt", "pa", "pr")
# One or two digits after a mark cannot be a group of thousands. A date has two such marks.
_FRACTION = r"(?<![\d.,])\d[\d.,]*?(?<!{0}\d)(?<!{0}\d\d){0}{1}(?![.,]?\d)"
_MYRIADS = dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8)
_SCALES = {
    -2: "%|percent",
    3: "k|thousand|tsd|тыс",
    6: "m|mn|mio|mln|millions?|millionen|millones|milioni|млн|mill?[oó]n",
    9: "b|bn|billion|mrd|milliards?|milliarden?|млрд",
}
_SCALE = pattern("|".join(rf"( ?(?:{words})(?!\w))" for words in _SCALES.values()), re.I)
_NUMBER = pattern(
    r"""(?<![\d^_]) (?<!\d[.,:]) (?P<minus> (?<![\w)%]) [-−–] (?=[^\w\s]?\d) [^\w\s]? )?
    (?P<digits>
        (?P<myriads> (?:\d{1,4} (?:,\d{3}|\.\d{1,4})? [万萬만億亿억]){1,2}+ (?:\d,\d{3}|\d{1,4})?+ )
            (?![千百천])
      | (?!0)\d{1,3} (?P<group>[.,'’ \u00a0\u202f]) (?:\d\d,){0,5}? \d{3} (?:(?P=group)\d{3}){0,5}
            (?:(?!(?P=group))[.,]\d{1,20})?
      | \d{1,20} (?:[.,]\d{1,20})?
      | (?<![\w.)]) \.\d{1,20}
    ) (?![.,:]?\d) (?!\^) (?P<no_cents> [.,][-–—]{1,2} (?!\d) )?""",
    re.X,
)
_IN_THOUSANDS = pattern(r"(?!0)\d{1,3}([.,])\d{3}")


class Numeral(NamedTuple):
    number: Decimal
    """With 1.299 and 1,299 both read as over a thousand."""
    doubtful: str
    """The mark of such a number, which may be a decimal mark."""
    start: int
    end: int

    def value(self, mark: str) -> Decimal:
        return self.number.scaleb(-3) if self.doubtful == mark else self.number


def decimal_mark(text: str, lang: str | None) -> str:
    """The one that the text's unambiguous numbers use, or else the one of its language."""
    language, _, region = (lang or "").lower().replace("_", "-").partition("-")
    is_comma_usual = language in _COMMA_LANGUAGES.split() and region not in _POINT_REGIONS
    # Versions and sections are numbered with points in every language, as in USB 3.0.
    points = len(re.findall(_FRACTION.format(r"\.", r"\d\d" if is_comma_usual else r"\d\d?"), text))
    commas = len(re.findall(_FRACTION.format(",", r"\d\d?"), text))
    is_comma = (commas or not points) if is_comma_usual else commas > points
    return "," if is_comma else "."


def numerals_in(text: str) -> Iterator[Numeral]:
    """Parts of times, versions and powers are none."""
    for found in _NUMBER.finditer(text.replace("\u066b", ".").replace("\u066c", ",")):  # Arabic's
        digits = found["digits"]
        if found["myriads"]:
            parts = re.findall(r"([\d.]+)(\D?)", digits.replace(",", ""))
            number = sum((Decimal(part) * _MYRIADS.get(unit, 1) for part, unit in parts), Decimal())
        else:
            number = Decimal(digits.replace(found["group"] or " ", "").replace(",", "."))
        doubt = None if found["no_cents"] else _IN_THOUSANDS.fullmatch(digits)
        number = -number if found["minus"] else number
        yield Numeral(number, doubt[1] if doubt else "", found.start("digits"), found.end())


def scale_at(text: str, at: int) -> tuple[str, int]:
    """The word that follows a number and may multiply it, and by which power of ten."""
    found = _SCALE.match(text, at)
    return (found[0], [*_SCALES][(found.lastindex or 0) - 1]) if found else ("", 0)
