"""Where a page states a value, if it does. The model is not asked, since it would invent that too."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from textwrap import wrap
from typing import Any

from plainpage.engine.extract.moments import clocks_in
from plainpage.engine.extract.quantities import quantities_in
from plainpage.engine.extract.schema import Evidence as Evidence
from plainpage.engine.extract.schema import Schema, below
from plainpage.engine.extract.selectors import STRUCK, Picked
from plainpage.formats.html.notation import days_in, decimal_mark, scale_at
from plainpage.formats.html.offer.money import CODES
from plainpage.model.lazy import lazy
from plainpage.model.words import tidy
from plainpage.page import Page
from plainpage.reading.quotes import MAX_QUOTE_CHARS
from plainpage.reading.quotes.flat import Directive
from plainpage.reading.quotes.meaning import NEGATED

_SENTENCE_END = re.compile(r"(?<=[^\W\d]{4}[.!?])\s+(?=[^a-z\d])|(?<=[。！？])|\n")
# Their parts are not quantities.
_CODED = re.compile(
    r"(?<=\d{4})(?:[-/]\d\d?){2}|(?:\d\d?[-/]){2}(?=\d{4})|\[\d+\]|^\s*(?:\d+\.|-) |\S+://\S+"
)
_WORD = re.compile(r"[^\W\d_][^\W\dA-Z_]*|\d+")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d).*)?")
_COUNTS = "two three four five six seven eight nine ten eleven twelve"
_COUNT = re.compile(rf"(?<![\w-])(?:{_COUNTS.replace(' ', '|')})(?![\w-])")
_DENIAL = re.compile(r"\b(?:no|not|never|false|without)\b|n['’]t\b|[✗✘❌☐]", re.I)
_MONEY = re.compile("price|fee|cost|amount|total|salary", re.I)
_PUNCTUATION = r"\s()\[\],;:'\"‘’“”„"
_UNPUNCTUATED = re.compile(rf"(?:[^{_PUNCTUATION}]|(?<=\d)[,:](?=\d))+")
_LINKED_WORDS = 60
_MAX_CHARS = 1000
_NEAR = 3
"""How many sentences away a value's name, or another value of its record, still counts."""


def declared(page: Page) -> list[str]:
    """What a page says about itself may stand nowhere in its text."""
    facts = {"Title": page.title, "Author": page.author, "Published": page.published}
    if product := page.product:
        price = product.price and f"{product.price} {product.currency or ''}"
        facts |= {"Brand": product.brand, "SKU": product.sku, "Price": price or None}
    return [f"{name}: {value}" for name, value in facts.items() if value]


def _states_time(sentence: str, stamp: str) -> bool:
    """To the minute, and in the same zone or in none."""
    try:
        wanted = datetime.fromisoformat(stamp).timetz().replace(second=0, microsecond=0)
    except ValueError:
        return False
    return any(clock.replace(second=0) == wanted for clock in clocks_in(sentence))


class Witness:
    def __init__(self, page: Page) -> None:
        self._page, self._url = page, page.final_url or page.url
        self.evidence: dict[str, Evidence] = {}
        self._last = -_NEAR - 1

    def check(self, value: Any, schema: Schema, at: str = "", name: str = "") -> Any:
        """Record the evidence for each value within, and return the data with plain values."""
        if isinstance(value, dict):
            parts = schema.get("properties", {})
            if parts and not schema.get("additionalProperties"):
                value = {name: value.get(name) for name in parts}  # a model may add its own
            value = dict.fromkeys(parts) | value
            return {k: self.check(v, parts.get(k, {}), below(at, k), k) for k, v in value.items()}
        if isinstance(value, list) and value:
            items = schema.get("items", {})
            return [self.check(v, items, below(at, n), name) for n, v in enumerate(value)]
        if isinstance(value, Picked):
            url = self._link(value.words) if value.is_shown else self._url
            self.evidence[at] = Evidence(value.value is not None, value.words, url)
            return value.value
        self.evidence[at] = self._find(value, name, schema.get("description", ""))
        return value

    def _link(self, words: str) -> str | None:
        """Quickly, since selectors may pick thousands of values."""
        opening = " ".join(re.split(r"[\n\t^~]", words.lstrip("~- "))[0].split()[:8])
        address = (self._url or "").partition("#")[0]
        return f"{address}#:~:{Directive('', opening)}" if opening else self._url

    @lazy
    def _sentences(self) -> list[str]:
        parts = _SENTENCE_END.split(self._page.text)
        return [line for part in parts for line in wrap(part, _MAX_CHARS)] + self._declared

    @lazy
    def _declared(self) -> list[str]:
        return declared(self._page)

    @lazy
    def _standing(self) -> list[str]:
        """The same in lower case, without what is struck out."""
        return [tidy(STRUCK.sub(" ", sentence)).casefold() for sentence in self._sentences]

    @lazy
    def _numbers(self) -> dict[Decimal | str, list[int]]:
        """For each number and each day, the sentences that state it."""
        places, mark = defaultdict(list), decimal_mark(self._page.text, self._page.lang)
        for index, sentence in enumerate(self._sentences):
            for number in self._numbers_in(tidy(STRUCK.sub(" ", sentence)), mark):
                places[number].append(index)
        return places

    def _numbers_in(self, sentence: str, mark: str) -> Iterator[Decimal | str]:
        """Of a number in doubt, each reading counts."""
        for quantity in quantities_in(plain := _CODED.sub(" ", sentence), mark, in_table=True):
            yield from (numbers := [n for n in quantity.readings if n is not None])
            word, power = scale_at(plain, quantity.end)
            if power and word != " m":  # 5% may be 0.05, and 5m five million
                yield from (number.scaleb(power) for number in numbers)
        for count in _COUNT.finditer(lower := sentence.lower()):
            power = max(scale_at(lower, count.end())[1], 0)
            yield Decimal(_COUNTS.split().index(count[0]) + 2).scaleb(power)
        yield from (day.date.isoformat() for day in days_in(lower, self._page.lang))

    def _find(self, value: object, name: str, description: str) -> Evidence:
        if value is None or not any(map(str.isalnum, str(value))):
            return Evidence(False)
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            links = {link.url: link.text for link in self._page.links}
            is_named = value in (self._url, self._page.canonical, self._page.image, *links)
            if is_named or f"({value})" in self._page.markdown:
                return Evidence(True, links.get(value) or value, self._url)
        places = self._places(value, " ".join(_WORD.findall(name)).casefold())
        if isinstance(value, str):
            # It also knows the page's other parts, other spellings, and a quote that drops a "not".
            quote = self._page.find_quote(value[:MAX_QUOTE_CHARS])
            is_exact = quote.match == "exact" and len(value) <= MAX_QUOTE_CHARS
            if not places or NEGATED in quote.warnings:
                return Evidence(is_exact, quote.text, quote.url)
        about = f"{name} {description}"
        terms = {word.casefold()[:5] for word in _WORD.findall(about) if len(word) > 3}
        terms |= {name.casefold(), *("$€£¥₹" if _MONEY.search(about) else ())} - {""}
        shown = {at for at in places if self._sentences[at] not in self._declared}
        needs_name = self._is_commonplace(value)
        fitting = [at for at in places if not needs_name or self._fit(at, terms)]
        if not fitting:
            return Evidence(False, tidy(self._sentences[places[0]]) if places else "")
        self._last = max(fitting, key=lambda at: (at in shown, self._fit(at, terms)))
        sentence = tidy(self._sentences[self._last])
        if self._last not in shown:
            return Evidence(True, sentence, self._url)
        opening = " ".join(sentence.split()[:_LINKED_WORDS])
        return Evidence(True, sentence, self._page.find_quote(opening).url or self._url)

    def _places(self, value: object, name: str) -> list[int]:
        """The sentences that state the value."""
        if isinstance(value, bool):
            # Only its name can stand for it: "In stock", "Not refundable", "Pets allowed: no".
            named = self._with_words(re.sub("^(?:is|has) ", "", name))
            return [at for at in named if bool(_DENIAL.search(self._standing[at])) != value]
        if not isinstance(value, str):
            return self._numbers.get(Decimal(str(value)), [])
        if moment := _MOMENT.fullmatch(value):
            places = self._numbers.get(moment[1], [])
            if moment[2] in (None, "00:00"):
                return places
            return [at for at in places if _states_time(tidy(self._sentences[at]), value)]
        if re.fullmatch(r"-?\d+\.\d+", value) and (places := self._places(float(value), name)):
            return places
        signs = [sign.casefold() for sign, codes in CODES.items() if value in codes.split()]
        signs = [sign for sign in signs if not (sign.isascii() and sign.isalpha())]
        signed = [at for at, text in enumerate(self._standing) if any(s in text for s in signs)]
        return self._with_words(value) or self._with_words(value.replace("_", " ")) or signed

    def _with_words(self, words: str) -> list[int]:
        """They must be whole, and no part of a longer number. Their punctuation may differ."""
        if len(words) > _MAX_CHARS or not (pieces := _UNPUNCTUATED.findall(words.casefold())):
            return []
        spelt = f"[{_PUNCTUATION}]+".join(map(re.escape, pieces))
        whole = re.compile(rf"(?<!\w)(?<!\d[.,]){spelt}(?!\w|[.,^]\d)")
        longest = max(pieces, key=len)
        return [at for at, s in enumerate(self._standing) if longest in s and whole.search(s)]

    def _fit(self, index: int, terms: set[str]) -> float:
        """Above zero if the place is by the value's name, or just after the value before it."""
        here = self._standing[index]
        before = " ".join(self._standing[max(0, index - _NEAR) : index])
        named = sum((term in here) + (term in before) / 2 for term in terms)
        return named + (0 <= index - self._last <= _NEAR)

    def _is_commonplace(self, value: object) -> bool:
        """A page that is full of small numbers has nearly any of them by chance."""
        small = {*range(100)}
        return type(value) is not bool and value in small and len(small & self._numbers.keys()) > 10
