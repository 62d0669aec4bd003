"""A model's fields as a route's parameters, for the routes that the cache mostly answers.

FastAPI can do this itself, but it inspects each field anew on every request,
which is much of a cache hit's work.
"""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], given: Mapping[str, str]) -> Model:
    try:
        return model.model_validate(dict(given))
    except ValidationError as invalid:
        problems = [problem | {"loc": ("request", *problem["loc"])} for problem in invalid.errors()]
        raise RequestValidationError(problems) from None


def declared(model: type[BaseModel], place: Literal["query", "header"]) -> dict[str, Any]:
    """The route's `openapi_extra`."""
    schema = model.model_json_schema()
    return {
        "parameters": [
            {
                "name": name,
                "in": place,
                "required": name in schema.get("required", ()),
                "description": field.get("description", ""),
                "schema": field,
            }
            for name, field in schema["properties"].items()
        ],
        **{key: value for key, value in schema.items() if key.startswith("x-")},
    }
