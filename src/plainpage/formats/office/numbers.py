"""Numbers, dates and durations as a cell's number format shows them."""

import decimal
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from fractions import Fraction
from functools import lru_cache, partial
from math import inf, isfinite
from operator import eq, ge, gt, le, lt, ne

_DAY = "yyyy-mm-dd"
_BUILT_IN = {1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"}
_BUILT_IN |= {12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 20: "h:mm"}
_BUILT_IN |= {18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0"}
# The others follow each reader's own locale, so they are written in the way that nobody misreads.
_BUILT_IN |= dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], _DAY) | {22: f"{_DAY} h:mm"}
_BUILT_IN |= dict.fromkeys([21, 32, 33, 34, 35], "h:mm:ss") | {48: "##0.0E+0"}
_BUILT_IN |= dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)")
_BUILT_IN |= dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)")
_MAX_CODE_CHARS = 255
# Literal text, a currency's code, a space, and what shows nothing, such as a colour.
_LITERAL = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|([{}])|(_).|\*.|\[(?![<=>]|[hmsHMS]+])[^]]*]'
)
_INERT = {code: 0xF0000 + code for code in range(33, 128)}  # literal text, while a code is applied
_RESTORED = {inert: code for code, inert in _INERT.items()}
_CONDITION = re.compile(r"\[(<>|[<>]=?|=) *(-?\d*\.?\d+)]")
_TESTS = {"<": lt, "<=": le, "=": eq, "<>": ne, ">": gt, ">=": ge}
_MINUS_ZERO = re.compile(r"-[^1-9]*")

_PLACE = re.compile("([#0?])")
_THOUSANDS = re.compile("(?<=[#0?]),+(?![#0?,])")
_GROUPED = re.compile("[#0?][#0? ]*,[#0?,]+")
_FRACTION = re.compile(r"(?:([#0?,]+) +)?[#0?]+ */ *([#?0]+|\d+)")
_PADDING = {"0": "0", "?": " ", "#": ""}
_EXACT = decimal.Context(prec=999, rounding=decimal.ROUND_HALF_UP)

_FIELD = re.compile(r"(am/pm|a/p|\[(?:h+|m+|s+)]|y+|m+|d+|h+|s+|(?<=[s\]])\.0{1,3})", re.I | re.A)
# By their first letter and length, with "n" for minutes. `_date_writer` lists the arguments.
_FIELDS = {
    "y": ["{0:%y}", "{0:%y}", "{0.year}"],
    "m": ["{0.month}", "{0.month:02}", "{1:.3}", "{1}"],
    "d": ["{0.day}", "{0.day:02}", "{2:.3}", "{2}"],
    "h": ["{3}", "{3:02}"],
    "n": ["{0.minute}", "{0.minute:02}"],
    "s": ["{0.second}", "{0.second:02}"],
    "a": ["{4}"],
    ".": [".{5}"],
}
# Not from `calendar`, whose names follow the process's locale.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_Writer = Callable[[float], str | None]
_Section = tuple[Callable[[float, float], bool], float, _Writer, bool]
"""A test and its limit, what writes a number's size, and whether that shows it to be negative."""


@lru_cache(4096)
def show_number(value: float, code: str | int, counts_from_1904: bool = False) -> str:
    """`code` is one such as "0.0%", or the id of a built-in format."""
    for test, limit, write, is_signed in _sections(code, counts_from_1904):
        if isfinite(value) and test(value, limit) and (text := write(value)) is not None:
            text = ("-" if value < 0 and not is_signed else "") + text
            text = text if text.isascii() else text.translate(_RESTORED)
            return text[1:] if value < 0 and _MINUS_ZERO.fullmatch(text) and "0" in text else text
    return _general(value)


@lru_cache(256)
def _sections(code: str | int, counts_from_1904: bool) -> list[_Section]:
    code = _BUILT_IN.get(code, "@") if isinstance(code, int) else code[:_MAX_CODE_CHARS]
    code = _LITERAL.sub(_inert, code)
    parts = [part for part in code.split(";")[:3] if "@" not in part]
    sections: list[_Section] = []
    for at, part in enumerate(parts):
        # Without conditions, they are for what is positive, negative and zero.
        is_signed = at == 1 and not _CONDITION.search(code)
        test, limit = (gt if parts[2:] else ge, 0.0) if not at else (lt, 0.0)
        if stated := _CONDITION.search(part):
            test, limit, part = _TESTS[stated[1]], float(stated[2]), _CONDITION.sub("", part)
            is_signed = test is lt and limit <= 0
        elif at == len(parts) - 1:
            test, limit = lt, inf
        if re.search("(?i)general", part):
            write: _Writer = partial(_within, re.split("(?i)general", part))
        elif _FIELD.search(part) and not _PLACE.search(_FIELD.sub("", part)):
            write = _date_writer(_DAY if re.search("[GgEe]", part) else part, counts_from_1904)
        else:
            write = _number_writer(part)
        sections.append((test, limit, write, is_signed))
    return sections


def _inert(literal: re.Match[str]) -> str:
    return " " if literal[5] else "".join(literal.groups("")).translate(_INERT)


def _general(value: float) -> str:
    """At the 15 digits that a sheet keeps."""
    digits = f"{value:.15g}"
    return f"{decimal.Decimal(digits):f}" if "e" in digits else digits


def _within(texts: list[str], value: float) -> str:
    return _general(abs(value)).join(texts)


def _number_writer(code: str) -> _Writer:
    if fraction := _FRACTION.search(code):
        return lambda value: code.replace(fraction[0], _fraction(abs(value), *fraction.groups()))
    code, *power = re.split("[Ee]([+-])", code, maxsplit=1)
    before, point, after = _THOUSANDS.sub("", code).partition(".")
    scale = 2 * code.count("%") - 3 * len("".join(_THOUSANDS.findall(code)))
    width, places = len(_PLACE.findall(before)), len(_PLACE.findall(after))
    whole, decimals = _filler(before + "#" * (places and not width)), _filler(after[::-1])
    step, digits = decimal.Decimal(1).scaleb(-places), decimal.Context(width + places or 1)

    def write(value: float) -> str:
        exact, tail = decimal.Decimal(f"{abs(value):.15g}").scaleb(scale), ""
        if power:
            exponent = digits.plus(exact).adjusted()
            exponent -= exponent % width if "#" in before else (width - 1) * bool(exact)
            sign, exact = "-" if exponent < 0 else power[0].strip("-"), exact.scaleb(-exponent)
            tail = f"E{sign}{_filler(power[1])(str(abs(exponent)))}"
        left, _, right = f"{_EXACT.quantize(exact, step):f}".partition(".")
        return whole(left.lstrip("0")) + point + decimals(right.rstrip("0")[::-1])[::-1] + tail

    return write


def _filler(code: str) -> Callable[[str], str]:
    """What puts digits in the code's places, from the right. The first takes those that are left."""
    grouped, parts = _GROUPED.search(code), _PLACE.split(code)

    def fill(digits: str) -> str:
        filled = parts[:]
        for at in range(len(parts) - 2, 0, -2):
            filled[at] = (digits if at == 1 else digits[-1:]) or _PADDING[parts[at]]
            digits = digits[:-1]
        return "".join(filled)

    if not grouped:
        return fill
    head, tail, zeros = code[: grouped.start()], code[grouped.end() :], grouped[0].count("0")
    form = f"0{zeros + (zeros - 1) // 3}," if zeros else ","
    return lambda digits: head + (format(int(digits or 0), form) if digits or zeros else "") + tail


def _fraction(value: float, whole_code: str | None, below_code: str) -> str:
    whole, rest = divmod(Fraction(value), 1) if whole_code else (0, Fraction(value))
    nearest = rest.limit_denominator(10 ** len(below_code) - 1)
    below = int(below_code.strip("#?") or 0) or nearest.denominator
    above = int(rest * below + Fraction(1, 2))
    if whole_code and not above % below:
        return str(whole + above // below)
    return f"{whole} {above}/{below}" if whole else f"{above}/{below}"


def _date_writer(code: str, counts_from_1904: bool) -> _Writer:
    """It gives None for a number that cannot be a date."""
    parts = _FIELD.split(code)
    fields = [field.lower() for field in parts[1::2]]
    letters = f" {''.join(field.lstrip('[')[0] for field in fields)} "
    for at, field in enumerate(fields):
        is_minute = field in ("m", "mm") and (letters[at] == "h" or letters[at + 2] == "s")
        forms = _FIELDS.get("n" if is_minute else field[0], [f"{{{field[1:2]}:0{len(field) - 2}}}"])
        parts[2 * at + 1] = forms[min(len(field), len(forms)) - 1]
    template, months, days = "".join(parts), _MONTHS.split(), _DAYS.split()
    decimals = max((len(field) - 1 for field in fields if field[0] == "."), default=0)
    least = 1 - counts_from_1904 if "y" in letters or "d" in letters else -2_957_000

    def write(value: float) -> str | None:
        if not least <= value < 2_957_000:  # the year 9999
            return show_number(value, "hh:mm:ss") if "h" in letters and 0 <= value < 1 else None
        seconds, fraction = divmod(round(abs(value) * 86_400 * 10**decimals), 10**decimals)
        # Excel counts a 29 February 1900, which never was.
        epoch = datetime(1904, 1, 1) if counts_from_1904 else datetime(1899, 12, 30 + (value < 61))
        moment = epoch + timedelta(seconds=seconds)
        hour = (moment.hour % 12 or 12) if "a" in letters else moment.hour
        names = months[moment.month - 1], days[moment.weekday()]
        clock = hour, ("AM", "PM")[moment.hour // 12], str(fraction).zfill(decimals)
        elapsed = {"h": seconds // 3600, "m": seconds // 60, "s": seconds}
        return template.format(moment, *names, *clock, **elapsed)

    return write
