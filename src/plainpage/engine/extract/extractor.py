"""The steps from a page and a schema to data.

`evidence` and `selectors` are imported where they are used, since they would slow a server's start.
"""

import asyncio
import json
import re
from base64 import b64decode
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

from plainpage.engine.extract.model import Model, TooLongError, tokens_in
from plainpage.engine.extract.schema import (
    Evidence,
    Schema,
    below,
    has_selector,
    misfits,
    parts_of,
    plain_schema,
    types_of,
)
from plainpage.engine.pool import Pool
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error
from plainpage.model.options import MAX_CHARS, MAX_TEXT_OPTION, MIN_CHARS, invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.model.warnings import Notice, codes_of
from plainpage.page import Page
from plainpage.reading.cursors import thaw

Run = Callable[[Callable[[], Any]], Awaitable[Any]]
"""Makes a call that is all computing, in a thread or in a process of the pool."""

MAX_REQUESTS = 16
_MIN_PART_CHARS = 1000
_WRAPPER = "items"
_LINK = re.compile(r"!?\[((?:\\.|[^\\\[\]])*+)\]\(\S+\)")
_WANTS_LINKS = re.compile("ur[li]|link|href|image|photo|picture|website", re.I)


@dataclass(frozen=True, slots=True)
class Extraction:
    """Data from a page, and for each value whether the page states it."""

    data: Any
    """In the shape of the schema, or an instance of the Pydantic model. What is missing is None."""
    evidence: dict[str, Evidence]
    """By JSON pointer, such as "/fees/0/amount"."""
    warnings: list[Notice] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Every field, as values that JSON can hold."""
        is_model = hasattr(self.data, "model_dump")
        return {
            "data": self.data.model_dump(mode="json", by_alias=True) if is_model else self.data,
            "evidence": {at: asdict(evidence) for at, evidence in self.evidence.items()},
            "warnings": self.warnings,
            "warning_codes": codes_of(self.warnings),
        }

    def as_model(self, model: Any) -> Self:
        """Where the model takes no None, its default stands in."""
        from pydantic import ValidationError

        data = deepcopy(self.data)
        while True:
            try:
                return replace(self, data=model.model_validate_json(json.dumps(data)))
            except ValidationError as failure:
                problems = failure.errors()
            if not [problem for problem in problems if _drop_none(data, *problem["loc"])]:
                at = "".join([below("", name) for name in problems[0]["loc"]])
                message = f"{at} does not fit {model.__name__}: {problems[0]['msg']}."
                if problems[0]["type"] == "missing":
                    message = f"The page does not state {at}. To get the rest, let it be None."
                raise Error(Code.NO_MATCH, message)


def _drop_none(data: Any, name: Any = None, *path: object) -> bool:
    with suppress(LookupError, TypeError):
        if data[name] is not None:
            return bool(path) and _drop_none(data[name], *path)
        if isinstance(data, dict):
            del data[name]
            return True
    return False


def _is_filled(data: Any) -> bool:
    return all(map(_is_filled, data.values())) if isinstance(data, dict) else data is not None


class Wanted(NamedTuple):
    """A job keeps it as JSON, so only add to it."""

    schema: Schema
    prompt: str = ""
    resolves_urls: bool = True

    @classmethod
    def checked(cls, schema: object, prompt: object = None) -> Self:
        if not isinstance(prompt := prompt or "", str) or len(prompt) > MAX_TEXT_OPTION:
            raise invalid("prompt", f"must be text of at most {MAX_TEXT_OPTION:,} characters")
        return cls(plain_schema(schema), prompt)

    @property
    def for_model(self) -> Schema | None:
        """Endpoints take only an object at the top."""
        from plainpage.engine.extract.selectors import remainder

        rest = remainder(deepcopy(self.schema))
        for part in parts_of(rest or {}):
            part.pop("minItems", None)  # a part of the page may have too few
        if rest is None or types_of(rest) == ["object"]:
            return rest
        return {"type": "object", "properties": {_WRAPPER: rest}, "required": [_WRAPPER]}


def extracting(request: Request, **wanted: Wanted) -> Request:
    """For a server, whose cache and jobs know only requests. The result has them by these names."""
    if wanted and request.options.cursor:
        raise invalid("cursor", "cannot be combined with a schema")
    extras = (*request.extras, "frozen")
    return replace(request, extraction=json.dumps(wanted), extras=extras) if wanted else request


def wanted_by(request: Request) -> dict[str, Wanted]:
    stored = json.loads(request.extraction) if request.extraction else {}
    return {name: Wanted(*one) for name, one in stored.items()}


class Extractor:
    def __init__(self, settings: Settings) -> None:
        self._model = Model(settings)

    def permit(self, wanted: Wanted) -> int:
        """Refuse what cannot be done, before any download. Returns the tokens left for the page."""
        return self._model.room(schema, wanted.prompt) if (schema := wanted.for_model) else 0

    async def extract(
        self, page: Page | bytes, wanted: Wanted, run: Run = asyncio.to_thread, owner: int = 0
    ) -> Extraction:
        """A server has the page frozen, and only its converters open it."""
        room = self.permit(wanted)
        picked, texts = await run(partial(_prepare, page, wanted, room))
        told, warnings = await self._ask(texts, wanted, owner)
        if _WRAPPER in (told or ()) and types_of(wanted.schema) != ["object"]:
            told = told[_WRAPPER]
        found: Extraction = await run(partial(_conclude, page, wanted, _merged(picked, told)))
        own = page.warnings if isinstance(page, Page) else []
        return replace(found, warnings=[*own, *warnings, *found.warnings])

    async def complete(self, request: Request, result: Result, pool: Pool) -> Result:
        """A server's result, with the extractions that its request asks for."""
        if not (request.extraction and result.frozen):
            return result
        page, extraction = b64decode(result.frozen), {}
        run = partial(pool.run, owner=request.owner, waits=request.is_background)
        for name, wanted in wanted_by(request).items():
            found = await self.extract(page, wanted, run, request.owner)
            result = result.warning(*found.warnings)
            fields = found.to_dict()
            extraction[name] = {"data": fields["data"], "evidence": fields["evidence"]}
        return replace(result, frozen=None, extraction=extraction)

    async def _ask(self, texts: list[str], wanted: Wanted, owner: int) -> tuple[Any, list[Notice]]:
        """A list may go on in any part. Without one, reading stops when every value is there."""
        schema, waiting, data, requests, answers = wanted.for_model, deque(texts), None, 0, 0
        while schema and waiting and requests < MAX_REQUESTS:
            text, requests = waiting.popleft(), requests + 1
            try:
                data = _merged(data, await self._model.ask(text, schema, wanted.prompt, owner))
            except TooLongError:
                if len(text) < _MIN_PART_CHARS or (requests == MAX_REQUESTS and not answers):
                    raise
                waiting.extendleft(reversed(_halves(text)))
                continue
            answers += 1
            if not _is_open_ended(schema) and _is_filled(data):
                break
        if answers + len(waiting) < 2:
            return data, []
        long = "The page is longer than the model's context, so the model read"
        if not waiting:
            return data, [Notice("READ_IN_PARTS", f"{long} it in {answers} parts.")]
        share = f"only {answers} of its {answers + len(waiting)} parts"
        advice = "Use section, focus or pages to choose what it reads."
        return data, [Notice("READ_IN_PART", f"{long} {share}. {advice}")]


def _opened(page: Page | bytes) -> Page:
    document = thaw(page) if isinstance(page, bytes) else page._document
    assert document  # it was frozen by this version
    return page if isinstance(page, Page) else Page._of(document)


def _prepare(given: Page | bytes, wanted: Wanted, room: int) -> tuple[Any, list[str]]:
    """What the selectors pick, and the texts for the model."""
    from plainpage.engine.extract.selectors import Picker

    page, picked = _opened(given), None
    if has_selector(wanted.schema):
        if not (originals := page._document.originals):
            message = f"x-css needs HTML, and this is {page.content_type}."
            raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
        for original in originals:  # `max_pages` joins several
            picker = Picker(original, resolves_urls=wanted.resolves_urls)
            picked = _merged(picked, picker.pick(wanted.schema))
    return picked, _texts(page, wanted, room) if room else []


def _texts(page: Page, wanted: Wanted, room: int) -> list[str]:
    """Each fits the model's context. If one may do, the passages that match the schema come first."""
    from plainpage.engine.extract.evidence import declared

    schema = wanted.for_model or {}
    names = [
        " ".join([*part.get("properties", ()), part.get("description", "")])
        for part in parts_of(schema)
    ]
    query = " ".join([wanted.prompt, *names]).replace("_", " ")[:MAX_TEXT_OPTION].strip()
    has_links = _WANTS_LINKS.search(query)
    head = "".join([f"{line[:100]}\n" for line in declared(page)])
    room = max(room - tokens_in(head), room // 2)

    def sent(markdown: str) -> str:
        return markdown if has_links else _LINK.sub(r"\1", markdown)

    def length(markdown: str) -> int:
        return tokens_in(sent(markdown))

    if length(page.markdown) <= room:
        return [f"{head}\n{sent(page.markdown)}"]
    parts = [""]
    for chunk in page.chunks(room, length):
        joined = f"{parts[-1]}\n\n{chunk.text}"
        parts[-1:] = [joined] if length(joined) <= room else [parts[-1], chunk.text]
    if query and not _is_open_ended(schema):
        most = min(max(min(map(len, parts[:-1]), default=0), MIN_CHARS), MAX_CHARS)
        if length(best := page.read(focus=query, max=most).markdown) <= room:
            parts.insert(0, best)
    first, *rest = map(sent, filter(None, parts))
    return [f"{head}\n{first}", *rest]


def _halves(text: str) -> list[str]:
    middle = max(text.rfind("\n", len(text) // 4, len(text) // 2), 0) or len(text) // 2
    return [text[:middle], text[middle:]]


def _is_open_ended(schema: Schema) -> bool:
    return any(
        "array" in (kinds := types_of(part)) or ("object" in kinds and "properties" not in part)
        for part in parts_of(schema)
    )


def _merged(first: Any, second: Any) -> Any:
    """Lists are joined, with each name once, and otherwise the first value stands."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _merged(first.get(name), second.get(name)) for name in first | second}
    if isinstance(first, list) and isinstance(second, list):
        return first + [item for item in second if not (isinstance(item, str) and item in first)]
    return second if first is None else first


def _conclude(given: Page | bytes, wanted: Wanted, found: Any) -> Extraction:
    from plainpage.engine.extract.evidence import Witness

    witness = Witness(_opened(given))
    data = witness.check(found, wanted.schema)
    unsupported = [at for at, evidence in witness.evidence.items() if not evidence.supported]
    wrong = [f"{place} ({why})" for place, why in misfits(data, wanted.schema)]
    notices = {
        "VALUE_UNSUPPORTED": ("The page was not found to state", unsupported),
        "SCHEMA_MISFIT": ("The data does not fit the schema at", wrong),
    }
    warnings = [
        Notice(code, f"{words} {_listed(places)}.")
        for code, (words, places) in notices.items()
        if places
    ]
    return Extraction(data, witness.evidence, warnings)


def _listed(places: list[str]) -> str:
    more = f" and {len(places) - 10:,} more" if len(places) > 10 else ""
    return ", ".join([place or "the value" for place in places[:10]]) + more
