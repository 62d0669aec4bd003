"""The engines of the ddgs package, which scrape public search sites and need no set-up.

We drive the engines ourselves. `DDGS()` would percent-decode result URLs, report a 429 as "no
results", and let Bing's "3 hours ago" become three days.
"""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote

from ddgs.engines import ENGINES

from plainpage.errors import Error
from plainpage.search.provider import failure
from plainpage.search.query import Hit, Query

_ENGINE_SECONDS = 5
# They look a title up, and would pass for a whole search.
_ENCYCLOPEDIAS = ("wikipedia", "grokipedia")
_AGE = re.compile(r"(\d{1,4}) ?([^\W\d]+)")
_UNITS = {
    "minutes": r"m|mins?|minut\w*",
    "hours": r"h|hours?|hrs?|std|stunden?|heures?|horas?|or[ae]|uur|tim\w*",
    "days": r"d|days?|tag\w*|jours?|giorn[oi]|d[ií]as?|dag\w*",
    "weeks": r"w|weeks?|wochen?|semaines?|semanas?",
}
# Not the loop's executor: asyncio.run would wait for a stuck engine past our deadline.
_THREADS = ThreadPoolExecutor(16, thread_name_prefix="plainpage-ddgs")


class Ddgs:
    name = "ddgs"

    async def page(self, query: Query, number: int) -> list[Hit]:
        """Ask one engine after another, and sooner if one is slow, until one has hits."""
        engines = ENGINES.get("news" if query.is_news else "text", {})
        waiting = [engine for name, engine in engines.items() if name not in _ENCYCLOPEDIAS]
        loop = asyncio.get_running_loop()
        running: set[asyncio.Future[list[Hit] | Error]] = set()
        errors: list[Error] = []
        has_answered = False
        while waiting or running:
            if waiting:
                running.add(loop.run_in_executor(_THREADS, _ask, waiting.pop(0), query, number))
            done, running = await asyncio.wait(running, timeout=1.5, return_when="FIRST_COMPLETED")
            for outcome in (future.result() for future in done):
                if isinstance(outcome, Error):
                    errors.append(outcome)
                elif outcome:
                    return outcome
                else:
                    has_answered = True
        # A scraper cannot tell "nothing found" from a block page, so any failure outweighs it.
        if errors and (number == 1 or not has_answered):
            raise Error(errors[0].code, " ".join(error.message for error in errors))
        if not has_answered:
            raise failure(self.name, "has no engine for this search")
        return []


def _ask(engine_class: Any, query: Query, number: int) -> list[Hit] | Error:
    name = f"ddgs ({engine_class.name})"
    region = f"{'uk' if query.country == 'GB' else query.country.lower()}-{query.lang}"
    try:
        engine = _mended(engine_class, name)(timeout=_ENGINE_SECONDS)
        period = query.period and query.period[0]
        results = engine.search(query.text, region=region, timelimit=period, page=number) or []
    except Error as error:
        return error
    except Exception as problem:  # scrapers fail in every way, and the next may still work
        return failure(name, f"failed ({type(problem).__name__})")
    return [
        Hit(
            title=found.get("title") or "",
            url=found.get("href") or found.get("url") or "",
            snippet=found.get("body") or "",
            published=found.get("date") or None,
            source=found.get("source") or None,
        )
        for found in map(vars, results)
    ]


def _mended(engine_class: Any, name: str) -> Any:
    class Mended(engine_class):  # type: ignore[misc]
        @property
        def result_type(self) -> type:
            stock = super().result_type
            kept = {k: v for k, v in stock._normalizers.items() if k not in ("href", "url")}
            return type(stock.__name__, (stock,), {"_normalizers": kept})

        def request(self, *arguments: Any, **keywords: Any) -> Any:
            response = self.http_client.request(*arguments, **keywords)
            if response.status_code != 200:
                raise failure(name, f"answered {response.status_code}", response.status_code)
            return response.text

        def extract_results(self, html_text: str) -> Any:
            results = super().extract_results(html_text)
            # The JSON engines build their results themselves, past `result_type`.
            written = {_decoded(url): url for url in _json_urls(html_text)}
            for result in results:
                if (url := getattr(result, "url", None)) in written:
                    result.__dict__["url"] = written[url]
            return results

        def post_extract_results(self, results: Any) -> Any:
            dates = {id(result): _date(getattr(result, "date", "")) for result in results}
            results = super().post_extract_results(results)
            for result in results:
                if (date := dates.get(id(result))) is not None:
                    vars(result)["date"] = date
            return results

    return Mended


def _json_urls(text: str) -> list[str]:
    return (
        [json.loads(url) for url in re.findall(r'"url":\s*("(?:[^"\\]|\\.)*")', text)]
        if text[:1] == "{"
        else []
    )


def _decoded(url: str) -> str:
    return unquote(url).replace(" ", "+")


def _date(shown: object) -> str | None:
    """A time for "3 hours ago"; "" for an age in an unknown unit; None for what is no age."""
    if not isinstance(shown, str) or re.search(r"\d{4}", shown) or not (age := _AGE.search(shown)):
        return None
    for unit, names in _UNITS.items():
        if re.fullmatch(names, age[2], re.I):
            return (datetime.now(UTC) - timedelta(**{unit: int(age[1])})).isoformat()
    months = {"mon": 1, "mes": 1, "moi": 1, "yea": 12, "y": 12}.get(age[2][:3].lower())
    return (datetime.now(UTC) - timedelta(30 * months * int(age[1]))).isoformat() if months else ""
