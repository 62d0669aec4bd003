"""The day and the time that a text states, with all that stands around them and may change them."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta, timezone

from plainpage.formats.html.notation import ZONES, days_in, is_month, parse_date

# CST and IST are left out, since each names several zones.
_ZONES = ZONES | {"Z": 0, "UTC": 0, "GMT": 0, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6}
_ZONES |= {"MST": -7, "PDT": -7, "PST": -8}
_MACHINE = re.compile(r"\d{4}-?\d\d-?\d\d(?:T[\d:.,+Z-]+)?")
_HALF = r"(?i:\ ?(?P<half>[ap])\.?\ ?m\b\.?)"
_HOUR_WORD = r"(?i:\ ?(?:[ap]\.?\ ?m|uhr|uur)\b)"
_CLOCK = re.compile(
    rf"""(?:(?P<early>午前|上午|오전)|(?P<late>午後|下午|오후)|(?P<at>\b(?:at|klo?\.?|ore)\ ))?\ ?
    (?<![\d:+]) (?<!\d\.) (?P<hour>[01]?\d|2[0-3])
    (?: (?:[:h時时]|\ h\ |시\ ?|\.(?(at)|(?=\d\d{_HOUR_WORD}))) (?P<minute>[0-5]\d) [分분]?
        (?::(?P<second>[0-5]\d)(?:\.\d+)?)? (?!\d)
      | (?={_HOUR_WORD}) | [時时시](?![間间간半]) )
    (?:{_HALF}|\ (?:Uhr|uur|h)\b)?
    (?:,?\ ?\(?(?P<zone>{"|".join(_ZONES)})(?![^\W\d]))?
    # After bare minutes, -11:00 is the end of a range, and +1 is the next day.
    (?:(?:(?<=GMT|UTC) | (?(second)|(?=\ ?\+\d\d:?\d\d|\ -\d{{4}})))
        \ ?(?P<sign>[-+−]) (?P<hours>0?\d|1[0-4]) (?::?(?P<minutes>00|30|45))? (?![\d:])
        (?:\ \([A-Za-z ]+\))? )?""",
    re.X,
)
_DAY_READ, _CLOCK_READ = "\0", "\1"
# A number of something, as in "5 min read", has no bearing on the date.
_COUNT = re.compile(
    r"(?<![\d.,])\d+(?:[.,]\d{3})*+(?:(?:[.,]\d)?[kK])? (?![A-Z]{3,4}\b(?<=[TCZK]))"
    r"(?!(?:[au]nd|bis|till?|until|thr\w+|tot|och|hasta|até|heures?|horas|hrs)\b)([^\W\d]{3,})"
)
_OTHER_DAY = re.compile(
    r"(?<![\d#:.a-zA-Z])\d\d?(?:st|nd|rd|th|er|\.\d\d?\.)?(?![\d:a-zA-Z]|\.\d)"
    rf"(?! ?(?:[-–]|to|bis) ?{_CLOCK_READ})"
)
_OTHER_TIME = re.compile(r"(?<![a-z\d.])\d|\b(?:noon|midnight|midi|minuit)\b", re.I)
# A zone or a half of the day that was not read with the clock.
_SHIFT = re.compile(
    rf"""{_CLOCK_READ}[\ ,(]*(?:[A-ZА-Я]{{2,5}}|[a-z][sd]t|[ace]e[sd]t|[ecmp]t)\b
    | (?<!更新|发布|發布)(?:時間|时间)(?![:：]) | [晚夜]
    | \b(?:[A-Z][SD]T|[ECMP]T|{"|".join(_ZONES)}|[A-Z][a-z]+/[A-Z]\w+)\b
    | (?i:\b(?:night|afternoon|evening|soir|tarde|noche|noite|abends|вечера|дня|p\.?m
        |(?<!reading\ )(?<!read\ )time|\w*zeit|heure|hora
        |eastern|central|mountain|pacific|мск|utc|gmt)\b(?!:))""",
    re.X,
)
_MAX_CHARS = 2000


def moment_in(text: str, lang: str | None, *, with_time: bool) -> str | None:
    """ISO 8601, if that accounts for the whole text. A text without a time gives only its day."""
    text = " ".join(text.split())
    if len(text) > _MAX_CHARS or not (stamp := parse_date(text, lang)):
        return None
    if _MACHINE.fullmatch(text) and (not with_time or ("T" in stamp) == ("T" in text)):
        return stamp if with_time else stamp[:10]
    days = [*days_in(text, lang)]
    if len({day.date for day in days}) != 1:
        return None
    for day in days:
        text = text[: day.start] + _DAY_READ * (day.end - day.start) + text[day.end :]
    clocks = {*clocks_in(text)}
    rest = _COUNT.sub(lambda m: m[0] if is_month(m[1]) else "", _CLOCK.sub(_CLOCK_READ, text))
    if _OTHER_DAY.search(rest) or (with_time and _OTHER_TIME.search(rest)):
        return None
    if not (with_time and clocks):
        return days[0].date.isoformat()
    if len(clocks) > 1 or _SHIFT.search(rest):
        return None
    return datetime.combine(days[0].date, clocks.pop()).isoformat()


def clocks_in(text: str) -> Iterator[time]:
    for found in _CLOCK.finditer(text):
        hour, half = int(found["hour"]), (found["half"] or "").lower()
        if hour <= 12 and (half or found["early"] or found["late"]):
            hour = hour % 12 + (12 if half == "p" or found["late"] else 0)
        zone = None
        if found["sign"]:
            offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
            zone = timezone(offset if found["sign"] == "+" else -offset)
        elif found["zone"]:
            zone = timezone(timedelta(hours=_ZONES[found["zone"]]))
        yield time(hour, int(found["minute"] or 0), int(found["second"] or 0), tzinfo=zone)
