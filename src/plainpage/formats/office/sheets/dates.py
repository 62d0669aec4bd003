"""Dates, times and durations as their cells show them. anydoc would ignore the cell's format."""

import re
from datetime import datetime, timedelta
from functools import lru_cache

# Not from `calendar`, whose names follow the process's locale.
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^]]*]|AM/PM|A/P|General|e[+-]|\.0{1,3}|y+|m+|d+|h+|s+|g+|e+|.', re.I | re.S
)
_ELAPSED = {"h": 3600, "m": 60, "s": 1}
_FIELD = re.compile(r"[ymdhs]+|\[(?:h+|m+|s+)]", re.I)
_DAY = "yyyy-mm-dd"
_SECONDS_A_DAY = 86_400
_DAYS_TO_YEAR_9999 = 2_957_000
_FIRST_OF_MARCH_1900 = 61

BUILT_IN: dict[int, str] = {15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM"}
BUILT_IN |= {19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss", 46: "[h]:mm:ss"}
BUILT_IN |= {47: "mm:ss.0"}
# These follow each reader's own locale, so they are written in the way that nobody misreads.
BUILT_IN |= dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], _DAY)
BUILT_IN |= dict.fromkeys(range(32, 36), "h:mm:ss") | {22: f"{_DAY} h:mm"}


def show_date(days: float, code: str, counts_from_1904: bool) -> str | None:
    """None if the code is not that of a date or time, or the number cannot be one."""
    tokens = _tokens(code)
    if not tokens or not abs(days) < _DAYS_TO_YEAR_9999:
        return None
    if days < 1 - counts_from_1904 and any(token[0] in "yd" for token in tokens):
        return None
    decimals = max((len(token) - 1 for token in tokens if token[0] == "."), default=0)
    seconds, fraction = divmod(round(abs(days) * _SECONDS_A_DAY * 10**decimals), 10**decimals)
    # Excel counts a 29 February 1900, which never was.
    epoch = datetime(1899, 12, 30 if days >= _FIRST_OF_MARCH_1900 else 31)
    moment = (datetime(1904, 1, 1) if counts_from_1904 else epoch) + timedelta(seconds=seconds)
    hour = (moment.hour % 12 or 12) if "am/pm" in tokens else moment.hour
    numbers = {"y": moment.year % 100, "m": moment.month, "d": moment.day}
    numbers |= {"h": hour, "n": moment.minute, "s": moment.second}
    text = "-" if days < 0 else ""
    for token in tokens:
        letter, size = token[0], len(token)
        if letter == '"':
            text += token[1:]
        elif letter == "[":
            text += f"{seconds // _ELAPSED[token[1]]:0{size - 2}}"
        elif letter == ".":
            text += f".{fraction:0{decimals}}"
        elif letter == "a":
            text += "AM" if moment.hour < 12 else "PM"
        elif letter == "y" and size > 2:
            text += str(moment.year)
        elif letter in "md" and size > 2:
            names, at = (_MONTHS, moment.month - 1) if letter == "m" else (_DAYS, moment.weekday())
            text += names.split()[at][: 3 if size == 3 else None]
        else:
            text += f"{numbers[letter]:0{2 if letter == 'y' else min(size, 2)}}"
    return text


@lru_cache(256)
def _tokens(code: str) -> tuple[str, ...]:
    """Fields in lower case, with "n" for minutes, and literal text after a double quote."""
    tokens: list[str] = []
    for token in _TOKEN.findall(code):
        lower = token.lower()
        if token == ";":
            break
        if lower in ("general", "0", "#", "?", "@", "e+", "e-"):
            return ()
        if lower[0] in "ge":  # the year of an era, in another calendar
            return _tokens(_DAY)
        if _FIELD.fullmatch(token) or token.startswith(".0"):
            tokens.append(lower)
        elif lower in ("am/pm", "a/p"):
            tokens.append("am/pm")
        elif token[0] in '"\\':
            tokens.append('"' + token[1:].removesuffix('"' if token[0] == '"' else ""))
        elif token[0] not in "[*":
            tokens.append('" ' if token[0] == "_" else f'"{token}')
    fields = [at for at, token in enumerate(tokens) if _FIELD.fullmatch(token)]
    letters = " " + "".join(tokens[at].lstrip("[")[0] for at in fields) + " "
    for rank, at in enumerate(fields, 1):
        if tokens[at] in ("m", "mm") and (letters[rank - 1] == "h" or letters[rank + 1] == "s"):
            tokens[at] = "n" * len(tokens[at])
    return tuple(tokens) if fields else ()
