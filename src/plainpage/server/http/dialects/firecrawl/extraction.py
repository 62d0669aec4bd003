"""Firecrawl's formats `json` and `attributes`, which are both extractions."""

import re
from typing import Any

from plainpage.engine.extract.extractor import Wanted, extracting
from plainpage.engine.extract.schema import SELECTOR
from plainpage.engine.result import Result
from plainpage.model.options import invalid
from plainpage.model.request import Request

FORMATS = ("json", "attributes")


def with_extractions(request: Request, formats: dict[str, dict[str, Any]]) -> Request:
    """`formats` has the fields of each format that was asked for."""
    wanted = {}
    if (given := formats.get("json")) is not None:
        if not (given.get("schema") or given.get("prompt")):
            raise invalid("formats", "has json without a schema or a prompt")
        schema = given.get("schema") or {"type": "object"}
        wanted["json"] = Wanted.checked(schema, given.get("prompt"))
    if (given := formats.get("attributes")) is not None:
        try:
            picks = [f"{one['selector']}::attr({one['attribute']})" for one in given["selectors"]]
        except (KeyError, TypeError):
            raise invalid("formats", "needs selectors, each with selector and attribute") from None
        lists = {pick: {"type": "array", SELECTOR: pick} for pick in picks}
        wanted["attributes"] = Wanted.checked({"properties": lists})._replace(resolves_urls=False)
    return extracting(request, **wanted)


def extracted(result: Result) -> tuple[dict[str, Any], dict[str, Any]]:
    """For a document, and for its metadata, which is where the SDK keeps what it does not know."""
    found, fields, metadata = result.extraction or {}, {}, {}
    if "json" in found:
        fields["json"], metadata["evidence"] = found["json"]["data"], found["json"]["evidence"]
    if "attributes" in found:
        lists = found["attributes"]["data"].items()
        picks = [(re.split(r"::attr\((?=[^(]*$)", pick[:-1]), values) for pick, values in lists]
        fields["attributes"] = metadata["attributes"] = [
            {"selector": selector, "attribute": attribute, "values": values}
            for (selector, attribute), values in picks
        ]
    return fields, metadata
