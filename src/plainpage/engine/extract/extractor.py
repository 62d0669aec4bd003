"""The steps from a page and a schema to data.

`evidence` and `selectors` are imported where they are used, since they would slow a server's start.
"""

import asyncio
import json
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

from plainpage.engine.extract import schema as schemas
from plainpage.engine.extract.model import Model, texts_for
from plainpage.engine.extract.schema import Evidence, Schema, below, merged, types_of
from plainpage.engine.pool import Pool
from plainpage.engine.result import Result
from plainpage.model.errors import Code, Error, Notice, codes_of
from plainpage.model.options import MAX_TEXT_OPTION, invalid
from plainpage.model.request import Request
from plainpage.model.settings import Settings
from plainpage.page import Page
from plainpage.reading.cursors import thaw

Run = Callable[[Callable[[], Any]], Awaitable[Any]]
"""Makes a call that is all computing, in a thread or in a process of the pool."""

_WRAPPER = "items"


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
                at = below("", *problems[0]["loc"])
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


class Wanted(NamedTuple):
    """A job keeps it as JSON, so only add to it."""

    schema: Schema
    prompt: str = ""
    resolves_urls: bool = True

    @classmethod
    def checked(cls, schema: object, prompt: object = None) -> Self:
        if not isinstance(prompt := prompt or "", str) or len(prompt) > MAX_TEXT_OPTION:
            raise invalid("prompt", f"must be text of at most {MAX_TEXT_OPTION:,} characters")
        return cls(schemas.plain_schema(schema), prompt)

    def for_model(self) -> Schema | None:
        """What the selectors leave to it. Endpoints take only an object at the top."""
        from plainpage.engine.extract.selectors import remainder

        rest = remainder(deepcopy(self.schema))
        for part in schemas.parts_of(rest or {}):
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

    def permit(self, wanted: Wanted) -> tuple[Schema, int]:
        """Refuse what cannot be done. Gives the model's schema, and the tokens left for the page."""
        asked = wanted.for_model()
        return (asked, self._model.room(asked, wanted.prompt)) if asked else ({}, 0)

    async def extract(
        self, page: Page | bytes, wanted: Wanted, run: Run = asyncio.to_thread, owner: int = 0
    ) -> Extraction:
        """A server has the page frozen, and only its converters open it."""
        asked, room = self.permit(wanted)
        picked, texts = await run(partial(_prepare, page, wanted, asked, room))
        told, warnings = await self._model.read(texts, asked, wanted.prompt, owner)
        if _WRAPPER in (told or ()) and types_of(wanted.schema) != ["object"]:
            told = told[_WRAPPER]
        found: Extraction = await run(partial(_conclude, page, wanted, merged(picked, told)))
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


def _opened(page: Page | bytes) -> Page:
    document = thaw(page) if isinstance(page, bytes) else page._document
    assert document  # it was frozen by this version
    return page if isinstance(page, Page) else Page._of(document)


def _prepare(given: Page | bytes, wanted: Wanted, asked: Schema, room: int) -> tuple[Any, Any]:
    """What the selectors pick, and the texts for the model."""
    from plainpage.engine.extract.selectors import Picker

    page, picked = _opened(given), None
    if schemas.has_selector(wanted.schema):
        if not (originals := page._document.originals):
            message = f"x-css needs HTML, and this is {page.content_type}."
            raise Error(Code.CONTENT_TYPE_NOT_ALLOWED, message)
        for original in originals:  # `max_pages` joins several
            picker = Picker(original, resolves_urls=wanted.resolves_urls)
            picked = merged(picked, picker.pick(wanted.schema))
    return picked, texts_for(page, asked, wanted.prompt, room) if room else []


def _conclude(given: Page | bytes, wanted: Wanted, found: Any) -> Extraction:
    from plainpage.engine.extract.evidence import Witness

    witness = Witness(_opened(given))
    data = witness.check(found, wanted.schema)
    unsupported = [at for at, evidence in witness.evidence.items() if not evidence.supported]
    wrong = [f"{place} ({why})" for place, why in schemas.misfits(data, wanted.schema)]
    warnings = _listing("VALUE_UNSUPPORTED", "The page was not found to state", unsupported)
    warnings += _listing("SCHEMA_MISFIT", "The data does not fit the schema at", wrong)
    return Extraction(data, witness.evidence, warnings)


def _listing(code: str, opening: str, places: list[str]) -> list[Notice]:
    listed = ", ".join([place or "the value" for place in places[:10]])
    more = f" and {len(places) - 10:,} more" if len(places) > 10 else ""
    return [Notice(code, f"{opening} {listed}{more}.")] if places else []
