"""Numbers as people write them, with the separators of their own country."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

_COMMA_LANGUAGES = (
    "af az be bg bs ca cs da de el es et eu fi fr gl hr hu id is it kk lt lv mk nb nl nn no pl pt ro "
    "ru sk sl sq sr sv tr uk vi"
)
_POINT_REGIONS = ("ch", "li", "mx", "us", "pe", "do", "gt", "pa", "pr")
# One or two digits after a mark cannot be a group of thousands. A date has two such marks.
_FRACTION = r"(?<![\d.,])\d[\d.,]*?(?<!{0}\d)(?<!{0}\d\d){0}\d\d?(?![.,]?\d)"
_NUMBER = re.compile(
    r"""(?<![\d^_]) (?<!\d[.,:]) (?P<sign> (?<![\w)%]) [-−] (?=[^\w\s]?\d) [^\w\s]? )?
    (?P<digits>
        [1-9]\d{0,2} (?P<group>[.,'’ \u00a0\u202f]) (?:\d\d,)*? \d{3} (?:(?P=group)\d{3}){0,5}
            (?:(?!(?P=group))[.,]\d{1,20})?
      | \d{1,20} (?:[.,]\d{1,20})?
      | (?<![\w.)]) \.\d{1,20}
    ) (?![.,:]?\d) (?!\^)""",
    re.X,
)


class Numeral(NamedTuple):
    value: Decimal
    start: int
    end: int


def decimal_mark(text: str, lang: str | None) -> str:
    """The one that the text's unambiguous numbers use, or else the one of its language."""
    points, commas = (len(re.findall(_FRACTION.format(mark), text)) for mark in (r"\.", ","))
    language, _, region = (lang or "").lower().replace("_", "-").partition("-")
    is_comma_usual = language in _COMMA_LANGUAGES.split() and region not in _POINT_REGIONS
    # Versions and sections are numbered with points in every language.
    is_comma = (commas or not points) if is_comma_usual else commas > points
    return "," if is_comma else "."


def numerals_in(text: str, mark: str) -> Iterator[Numeral]:
    """`mark` decides only what 1.299 and 1,299 mean. Parts of times, versions and powers are none."""
    for found in _NUMBER.finditer(text):
        digits, group = found["digits"], found["group"]
        is_one_mark = group and sum(not char.isdigit() for char in digits) == 1
        if group and not (is_one_mark and group == mark):
            digits = digits.replace(group, "")
        value = Decimal(digits.replace(",", "."))
        yield Numeral(-value if found["sign"] else value, *found.span())
