"""`tbs`, the time filter that Firecrawl takes from Google: `sbd:1,qdr:w`."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from plainpage.engine.search.query import DAYS
from plainpage.model.options import invalid

_PERIOD = re.compile(r"([hdwmy])([1-9][0-9]{0,2})?")
_FORMS = "must hold qdr:d (or h, w, m, y), cdr:1,cd_min:M/D/YYYY,cd_max:M/D/YYYY, or sbd:1"


class Dates(NamedTuple):
    when: str | None = None
    since: date | None = None
    until: date | None = None
    newest_first: bool = False
    is_widened: bool = False
    """Hours were asked for, and we count in days."""


def read_tbs(tbs: str) -> Dates:
    dates = Dates()
    for part in filter(None, tbs.replace(" ", "").split(",")):
        name, _, value = part.partition(":")
        if name == "qdr" and (period := _PERIOD.fullmatch(value)):
            unit, count = period[1], int(period[2] or 1)
            if unit == "h":
                dates, unit, count = dates._replace(is_widened=True), "d", -(-count // 24)
            since = datetime.now(UTC).date() - timedelta(count * DAYS[unit])
            dates = dates._replace(when=unit) if count == 1 else dates._replace(since=since)
        elif name == "cd_min":
            dates = dates._replace(since=_day(value))
        elif name == "cd_max":
            dates = dates._replace(until=_day(value))
        elif part in ("sbd:0", "sbd:1"):
            dates = dates._replace(newest_first=value == "1")
        elif part != "cdr:1":
            raise invalid("tbs", _FORMS)
    return dates


def _day(text: str) -> date | None:
    try:
        return datetime.strptime(text, "%m/%d/%Y").date() if text else None
    except ValueError:
        raise invalid("tbs", _FORMS) from None
