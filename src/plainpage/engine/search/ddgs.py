"""The engines of the ddgs package, which scrape public search sites and need no set-up.

We drive the engines ourselves. `DDGS()` would percent-decode result URLs, report a 429 as "no
results", and let Bing's "3 hours ago" become three days.
"""

import asyncio
import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote

from ddgs.engines import ENGINES
from ddgs.engines.bing_news import BingNews
from ddgs.results import BaseResult

from plainpage.engine.search.api import Batch, failure, joined
from plainpage.engine.search.query import Hit, Query
from plainpage.model.errors import Error
from plainpage.model.settings import DIRECT

_ENGINE_SECONDS = 5
# They look a title up, and would pass for a whole search.
_ENCYCLOPEDIAS = ("wikipedia", "grokipedia")
# fmt: off
_DUCKDUCKGO_REGIONS = {
    "jp-ja": "jp-jp", "kr-ko": "kr-kr", "tw-zh": "tw-tzh", "hk-zh": "hk-tzh", "si-sl": "sl-sl",
    "no-nb": "no-no", "us-es": "ue-es", "es-ca": "ct-ca", "sa-ar": "xa-ar", "ae-ar": "xa-ar",
    "sa-en": "xa-en", "ae-en": "xa-en",
}
# fmt: on
_BING_INTERVALS = {"d": 'interval="7"', "w": 'interval="8"', "m": 'interval="9"'}
_AGE = re.compile(r"(\d{1,4}) ?([^\W\d]+)")
_UNITS = {
    "minutes": r"m|mins?|minut\w*",
    "hours": r"h|hours?|hrs?|std|stunden?|heures?|horas?|or[ae]|uur|tim\w*",
    "days": r"d|days?|tag\w*|jours?|giorn[oi]|d[ií]as?|dag\w*",
    "weeks": r"w|weeks?|wochen?|semaines?|semanas?",
}
# Not the loop's executor: asyncio.run would wait for a stuck engine past our deadline.
_THREADS = ThreadPoolExecutor(16, thread_name_prefix=__name__)
_STOCK = BaseResult._normalizers


def _kept(url: str) -> str:
    """Every engine's results decode their URLs. A program's own use of ddgs still gets that."""
    return url if threading.current_thread().name.startswith(__name__) else _STOCK["url"](url)


BaseResult._normalizers = {**_STOCK, "href": _kept, "url": _kept}


class Ddgs:
    """One search. It remembers which page each engine has reached."""

    def __init__(self, routes: Sequence[str]) -> None:
        self._routes = routes
        self._next_pages: dict[Any, int] = {}
        self._errors: list[Error] = []

    async def page(self, query: Query, number: int) -> Batch:
        """Ask one engine after another, and sooner if one is slow, until one has hits."""
        if number == 1:
            self._next_pages, self._errors = dict.fromkeys(_engines(query), 1), []
        waiting = sorted(self._next_pages, key=lambda engine: -self._next_pages[engine])
        loop = asyncio.get_running_loop()
        running: dict[asyncio.Future[list[Hit] | Error], Any] = {}
        while waiting or running:
            if waiting:
                engine = waiting.pop(0)
                asking = partial(_ask, engine, query, self._next_pages[engine], self._routes)
                running[loop.run_in_executor(_THREADS, asking)] = engine
            done, _ = await asyncio.wait(running, timeout=1.5, return_when="FIRST_COMPLETED")
            for future in done:
                engine, outcome = running.pop(future), future.result()
                if isinstance(outcome, Error):
                    self._errors.append(outcome)
                elif outcome:
                    self._next_pages[engine] += 1
                    is_exact = query.is_whole_period and _has_period(engine, query)
                    return Batch(outcome, is_in_period=is_exact)
                del self._next_pages[engine]
        # A scraper cannot tell "nothing found" from a block page, so any failure outweighs it.
        if self._errors:
            raise joined(self._errors, "")
        return Batch([])


def _engines(query: Query) -> list[Any]:
    """Those that cannot apply the query's period come last."""
    known = ENGINES.get("news" if query.is_news else "text", {})
    engines = [engine for name, engine in known.items() if name not in _ENCYCLOPEDIAS]
    if not engines:
        raise failure("ddgs", "has no engine for this search")
    return sorted(engines, key=lambda engine: not _has_period(engine, query))


def _has_period(engine_class: Any, query: Query) -> bool:
    return not (issubclass(engine_class, BingNews) and query.period == "year")


def _ask(engine_class: Any, query: Query, number: int, routes: Sequence[str]) -> list[Hit] | Error:
    name = f"ddgs ({engine_class.name})"
    region = f"{'uk' if query.country == 'GB' else query.country.lower()}-{query.lang}"
    if engine_class.name == "duckduckgo":
        region = _DUCKDUCKGO_REGIONS.get(region, region)
    text, period = f"{query.text} {query.operators}".rstrip(), query.period and query.period[0]
    for route in routes:
        try:
            proxy = None if route == DIRECT else route
            engine = _mended(engine_class, name)(proxy=proxy, timeout=_ENGINE_SECONDS)
            if not proxy:
                engine.http_client.client.proxy = None  # only this makes it ignore HTTP_PROXY
            results = engine.search(text, region=region, timelimit=period, page=number) or []
            return [_hit(vars(result)) for result in results]
        except Error as error:
            last = error
        except Exception as problem:  # scrapers fail in every way, and the next may still work
            last = failure(name, f"failed ({type(problem).__name__})")
    return last


def _hit(found: dict[str, Any]) -> Hit:
    url = found.get("href") or found.get("url") or ""
    # What DuckDuckGo's redirect named is still percent-encoded whole.
    url = url if "://" in url else unquote(url)
    title, body = found.get("title") or "", found.get("body") or ""
    return Hit(title, url, body, found.get("date") or None, found.get("source") or None)


def _mended(engine_class: Any, name: str) -> Any:
    class Mended(engine_class):  # type: ignore[misc]
        def build_payload(self, *, timelimit: str | None, page: int, **rest: Any) -> Any:
            if not issubclass(engine_class, BingNews):
                return super().build_payload(timelimit=timelimit, page=page, **rest)
            # ddgs skips Bing's first page, and asks it for shorter periods than those named.
            payload = super().build_payload(timelimit=None, page=page, **rest)
            payload |= {"first": str(page * 10 - 9), "SFX": str(page - 1)}
            interval = _BING_INTERVALS.get(timelimit or "")
            return payload | {"qft": interval} if interval else payload

        def request(self, *arguments: Any, **keywords: Any) -> Any:
            response = self.http_client.request(*arguments, **keywords)
            if response.status_code != 200:
                raise failure(name, f"answered {response.status_code}", response.status_code)
            return response.text

        def post_extract_results(self, results: Any) -> Any:
            dates = {id(result): _date(getattr(result, "date", "")) for result in results}
            results = super().post_extract_results(results)
            for result in results:
                if (date := dates.get(id(result))) is not None:
                    vars(result)["date"] = date
            return results

    return Mended


def _date(shown: object) -> str | None:
    """A time for "3 hours ago"; "" for an age in an unknown unit; None for what is no age."""
    if not isinstance(shown, str) or re.search(r"\d{4}", shown) or not (age := _AGE.search(shown)):
        return None
    for unit, names in _UNITS.items():
        if re.fullmatch(names, age[2], re.I):
            return (datetime.now(UTC) - timedelta(**{unit: int(age[1])})).isoformat()
    months = {"mon": 1, "mes": 1, "moi": 1, "yea": 12, "y": 12}.get(age[2][:3].lower())
    return (datetime.now(UTC) - timedelta(30 * months * int(age[1]))).isoformat() if months else ""
