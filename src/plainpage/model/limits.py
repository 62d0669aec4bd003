"""Size limits that the fetcher and the converter share."""

from plainpage.model.errors import Code, Error

DEFAULT_MAX_BYTES = 10 * 1024 * 1024


def too_large(what: str, max_bytes: int) -> Error:
    return Error(
        Code.RESPONSE_TOO_LARGE,
        f"{what} is larger than the limit of {max_bytes:,} bytes.",
        hint="The max_bytes setting (PLAINPAGE_MAX_BYTES) raises it.",
    )
