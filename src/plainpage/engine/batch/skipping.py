"""Inputs that are no documents."""

import re

from plainpage.model.errors import Code, Error

_ASSET = re.compile(r"(?:image|audio|video|font)/.*|text/css|.*(?:java|ecma)script")


class SkippedError(Error):
    """The input is no document. That is reported, but is no failure."""


def skipped(reason: str) -> SkippedError:
    return SkippedError(Code.CONTENT_TYPE_NOT_ALLOWED, reason)


def skip_asset(media_type: str) -> None:
    """What a saved site holds beside its pages."""
    if _ASSET.fullmatch(media_type):
        raise skipped(f"It is {media_type}, not a document.")
