"""When the page was published."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from plainpage.formats.html.fields.author import is_elsewhere
from plainpage.formats.html.layout import Run
from plainpage.formats.html.patterns import pattern
from plainpage.formats.html.scan import Scan

# fmt: off
_PUBLISHED_TAGS = (
    "article:published_time", "og:published_time", "og:article:published_time", "datepublished",
    "article:published", "published_time", "publish_date", "publish-date", "publishdate", "pubdate",
    "publication_date", "citation_publication_date", "citation_date", "parsely-pub-date",
    "sailthru.date", "dcterms.issued", "dc.date.issued", "dcterms.created", "dcterms.date",
    "dc.date", "date", "datecreated",
)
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
# fmt: on
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# Each language shortens its names, as in "fév." and "июн". Only "jui" may be two months.
_SHORT_MONTHS = {name[:size]: n for name, n in _MONTHS.items() for size in (3, 4, 5)} | {"jui": 0}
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
_PUBLISHED = pattern(r"(?:Published|Posted|Date|Veröffentlicht|Publié|Publicado)\b.{,60}$")
_OTHER_DATE = pattern(
    r"\D*(?:updat|modif|edit|review|joined|registered|aktualis|geändert|mis à jour|actualiz)", re.I
)
_EARLIEST_YEAR = 1900


def find_published(scan: Scan, byline: list[Run]) -> str | None:
    """ISO 8601: the day, and the time too if the page states it in that form."""
    candidates = filter(None, _candidates(scan, [run.text for run in byline]))
    return next(filter(None, (parse_date(text, scan.head.lang) for text in candidates)), None)


def _candidates(scan: Scan, byline: list[str]) -> Iterator[str | None]:
    head, graph, root, classes = scan.head, scan.graph, scan.root, scan.classes
    yield graph.first("datePublished")
    yield from head.all(*_PUBLISHED_TAGS)
    yield graph.first("dateCreated")
    for element in root.select('[itemprop~="datePublished"], time[pubdate], time.published')[:3]:
        yield element.attr("datetime") or element.attr("content") or element.text
    yield from (line for line in byline if not _OTHER_DATE.match(line))
    yield (head.canonical or head.base or "").partition("?")[0]
    for element in root.select("time")[:5]:
        if not is_elsewhere(element):
            yield element.attr("datetime") or element.text
    yield from byline
    for element in classes.containing("date", "publish", "posted")[:10]:
        if len(text := element.text.strip()) < 100 and not is_elsewhere(element):
            yield text
    yield from (run.text for run in scan.layout.runs if _PUBLISHED.match(run.text))
    yield from (day for thing in graph.things if isinstance(day := thing.get("datePublished"), str))
    yield graph.first("dateModified")
    yield from head.all("article:modified_time", "og:updated_time", "datemodified")


def parse_date(text: str, lang: str | None = None) -> str | None:
    text = " ".join(text[:400].split())
    if not _HAS_YEAR.search(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        day = next(days_in(text, lang), None)
        return day.isoformat() if day else None
    if moment.year < _EARLIEST_YEAR or moment.date() == date(1970, 1, 1):
        return None
    return moment.isoformat(timespec="seconds") if ":" in text else moment.date().isoformat()


def days_in(text: str, lang: str | None) -> Iterator[date]:
    lang = (lang or "").lower().replace("_", "-")
    months = _MONTHS if lang[:2] in ("", "en") else _SHORT_MONTHS | _MONTHS
    found = [
        (m.start(), m["year"], months.get(m["month"].lower(), m["month"]), m["day"])
        for form in _FORMS
        for m in form.finditer(text)
    ]
    for match in _SLASHED.finditer(text):
        first, second = int(match[1]), int(match[2])
        # Is 01/02 in January? Only the numbers or the page's language can say; else do not guess.
        if second > 12 or (first <= 12 and lang == "en-us"):
            found.append((match.start(), match["year"], first, match[2]))
        elif first > 12 or first == second or lang not in ("", "en"):
            found.append((match.start(), match["year"], second, match[1]))
    for _, year, month, day in sorted(found, key=lambda parts: parts[0]):
        with suppress(ValueError):
            yield date(int(year), int(month), int(day))
