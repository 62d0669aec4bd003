"""Dates and numbers as people write them, in the notation of their own country."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from plainpage.model.lazy import pattern

# English, German, French, Spanish, Italian, Portuguese, Dutch, Nordic, Polish and Russian.
_MONTH_NAMES = (
    "january jan januar jänner janvier janv ene enero gennaio janeiro januari stycznia января",
    "february feb februar février févr febrero febbraio fevereiro februari lutego февраля",
    "march mar märz mär mars marzo março maart marts marca марта",
    "april apr avril abr abril aprile kwietnia апреля",
    "may mai mayo maggio maio mei maj maja мая",
    "june jun juni juin junio giugno junho czerwca июня",
    "july jul juli juillet julio luglio julho lipca июля",
    "august aug ago août agosto augustus augusti sierpnia августа",
    "september sep sept septembre septiembre settembre setembro września сентября",
    "october oct oktober okt octobre octubre ottobre outubro października октября",
    "november nov novembre noviembre novembro listopada ноября",
    "december dec dezember dez décembre déc dic diciembre dicembre dezembro desember grudnia декабря",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# Each language shortens its names, as in "fév." and "июн". Only "jui" may be two months.
_SHORT_MONTHS = {name[:size]: n for name, n in _MONTHS.items() for size in (3, 4, 5)} | {"jui": 0}
# Hours east of Greenwich, for the names that mail's own list lacks and that have one meaning.
ZONES = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2}
ZONES |= {"EEST": 3, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er)?"
_NAME = r"(?P<month>[^\W\d](?-i:[^\W\dA-Z]{2,11}|[A-Z]{2,11}))"
_FORMS = [
    pattern(rf"(?<!\d){form}(?!\d)", re.I)
    for form in (
        rf"{_YEAR}\s?[-/.年년]\s?(?P<month>[01]?\d)\s?[-/.月월]\s?{_DAY}",
        rf"{_NAME}\.? {_DAY}[,.]? ?{_YEAR}",
        rf"{_DAY}[.,]?[ -](?:de |of )?{_NAME}[.,]?[ -](?:de )?{_YEAR}",
        rf"{_DAY}\. ?(?P<month>[01]?\d)\. ?{_YEAR}",
    )
]
_SLASHED = pattern(rf"(?<!\d)(\d\d?)[/-](\d\d?)[/-]{_YEAR}(?!\d)")
_HAS_YEAR = pattern(r"(?:19|20)\d\d")
_EARLIEST_YEAR = 1900

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\b\.?"
_LOOSE_DAY = (
    r"(?!\d\d?\.\d\d?\.\d\b)"  # 3.6.1 is a version or a section
    rf"\d{{1,4}}[-/.]\d\d?[-/.](?:(?:19|20)\d\d|\d\d?)|(?:\d{{4}} ?年 ?)?\d\d? ?月 ?\d\d? ?日"
    rf"|\d\d?(?:st|nd|rd|th|er|\.)?[ -](?:de )?(?:[^\W\d]{{3,10}}\.?,?[ -](?:de )?(?:19|20)\d\d"
    rf"|{_MONTH}(?:[ -]'?\d\d(?![\d:]))?)"
    rf"|{_MONTH},? (?:\d\d?(?:st|nd|rd|th)?(?!\d)(?:,? (?:(?:19|20)\d\d|'\d\d))?|(?:19|20)\d\d)"
    r"|\d\d?/\d\d?(?= ?\.|$)|today|yesterday|heute|gestern|aujourd.hui|сегодня|вчера|[今昨][天日]"
    r"|(?:hier|hoy|ayer|oggi|ieri|hoje|ontem|vandaag|gisteren|dzisiaj|wczoraj)(?=\W{1,3}(?:\w+ ){0,2}\d\d?[:h]\d)"
)
_CLOCK = r"\d\d?[:h]\d\d(?::\d\d)?(?: ?[ap]\.? ?m\b)?"
_AGO = (
    r"(?:\d+ (?:year|month|week|jahr|monat|woche)\w{0,2} )?"
    r"(?:\d+ ?|an? )[^\W\d]{1,10}(?:, \d+ \w+)? (?:ago|her|fa|geleden|atrás|temu|назад)\b|\d+ ?\w{1,2}前"
    r"|(?:vor|hace|il y a|há) (?:\d+|eine[mr]|una?|une) \w+|\d\d? ?(?:yr|mo|(?-i:[hdwy]))$"
)
_WEEKDAY = r"(?:last )?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? "
LOOSE_DATE = pattern(
    rf"(?<![a-z\d#])(?:(?:{_WEEKDAY})?(?:{_LOOSE_DAY})(?:\W{{0,3}}(?:\w{{1,3}} )?{_CLOCK})?|{_AGO}"
    rf"|(?:{_WEEKDAY}(?:at )?)?{_CLOCK}(?:\W{{1,3}}(?:{_LOOSE_DAY}))?)",
    re.I,
)
"""A date as a post shows it, which may lack its year, or be only an hour or an age."""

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
    2: "hundred",
    3: "k|thousands?|tausend|tsd|tys|tis|tusen|duizend|mila|ribu|rb|nghìn|тыс(?:яч[аи]?)?|тис|ألف|हज़ार",
    5: "lakhs?|lacs?|लाख",
    6: "m|mn|mio|mln|mill?[ijy]?[oó]e?n(?:e[nrs]?|[siy]|ów)?|milh(?:ão|ões)|juta|jt|triệu|млн"
    "|миллион(?:а|ов)?|مليون",
    7: "crores?|करोड़",
    9: "b|bn|billions?|bilh(?:ão|ões)|mrd|mld|mds?(?= ?[€$]| d)|mill?[ijy]ard?(?:e[nr]?|[siy]|ów)?|tỷ|млрд"
    "|миллиард(?:а|ов)?|مليار",
    12: "trn|trillions?|billionen|bill[oó]n(?:es)?|трлн",
}
_SCALE = pattern(
    "|".join(rf"((?: |-(?=\w{{4}}))?(?:{words})(?!\w))" for words in _SCALES.values()), re.I
)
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


def parse_date(text: str, lang: str | None = None) -> str | None:
    """ISO 8601: the day, and the time too if the text states it in that form."""
    text = " ".join(text[:400].split())
    if not _HAS_YEAR.search(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        day = next(days_in(text, lang), None)
        return day.date.isoformat() if day else None
    if moment.year < _EARLIEST_YEAR or moment.date() == date(1970, 1, 1):
        return None
    return moment.isoformat(timespec="seconds") if ":" in text else moment.date().isoformat()


class Day(NamedTuple):
    date: date
    start: int
    end: int


def is_month(word: str) -> bool:
    return word.lower() in _MONTHS


def days_in(text: str, lang: str | None) -> Iterator[Day]:
    lang = (lang or "").lower().replace("_", "-")
    months = _MONTHS if lang[:2] in ("", "en") else _SHORT_MONTHS | _MONTHS
    found = [
        (m.span(), m["year"], months.get(m["month"].lower(), m["month"]), m["day"])
        for form in _FORMS
        for m in form.finditer(text)
    ]
    for match in _SLASHED.finditer(text):
        first, second = int(match[1]), int(match[2])
        # Is 01/02 in January? Only the numbers or the page's language can say; else do not guess.
        if second > 12 or (first <= 12 and lang == "en-us"):
            found.append((match.span(), match["year"], first, match[2]))
        elif first > 12 or first == second or lang not in ("", "en"):
            found.append((match.span(), match["year"], second, match[1]))
    for span, year, month, day in sorted(found, key=lambda parts: parts[0][0]):
        with suppress(ValueError):
            yield Day(date(int(year), int(month), int(day)), *span)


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
