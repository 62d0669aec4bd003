"""A dialect's table of the fields that it does not honour, as the schema's `x-unmet`."""

from collections.abc import Callable, Mapping
from typing import Any

from plainpage.server.http.unmet import Unmet


def fates(known: Mapping[str, Unmet]) -> dict[str, Any]:
    return {
        name: {
            "fate": "refused" if field.is_refused else "warned",
            "reason": field.reason,
            "harmless": list(field.harmless),
        }
        for name, field in known.items()
    }


def listing(known: Mapping[str, Unmet]) -> Callable[[dict[str, Any]], None]:
    """A request model's `json_schema_extra`. Its properties are then the honoured fields."""

    def add(schema: dict[str, Any]) -> None:
        schema["x-unmet"] = fates(known)
        schema["properties"] = {k: v for k, v in schema["properties"].items() if k not in known}

    return add
