"""A document that is sent in a request's body."""

from typing import Any, NamedTuple

from fastapi import Request
from starlette.datastructures import UploadFile

from plainpage.model import media
from plainpage.model.errors import Code, Error

FORM = "multipart/form-data"
_BINARY = {"type": "string", "format": "binary"}


class Upload(NamedTuple):
    body: bytes
    label: str | None
    name: str | None


async def uploaded(http: Request) -> tuple[Upload, dict[str, str]]:
    """The whole body, or else a form's `file` and its other fields."""
    label = http.headers.get("content-type")
    if media.essence(label) != FORM:
        return Upload(await http.body(), label, None), {}
    async with http.form(max_files=1, max_fields=20) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Error(Code.MISSING_PARAM, "file is missing: send it as a file upload.")
        fields = {name: value for name, value in form.items() if isinstance(value, str)}
        return Upload(await file.read(), file.content_type, file.filename), fields


def upload_body(**meanings: str) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes one, with these other fields."""
    meaning = "The page or document. Its name and type help to tell its format."
    fields = {name: {"type": "string", "description": text} for name, text in meanings.items()}
    fields["file"] = _BINARY | {"description": meaning}
    form = {"schema": {"type": "object", "properties": fields, "required": ["file"]}}
    bare = {name: {"schema": _BINARY} for name in (media.HTML, media.PDF)}
    return {"requestBody": {"content": {FORM: form, **bare}}}
