"""What goes wrong: the one error type with the table of its codes, and warnings."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Self

DEFAULT_MAX_BYTES = 10 * 1024 * 1024


class Code(StrEnum):
    """What went wrong, with the HTTP status that says so and whether it costs a credit."""

    status: int
    billed: bool

    def __new__(cls, name: str, status: int = 500, billed: bool = False) -> "Code":
        code = str.__new__(cls, name)
        code._value_, code.status, code.billed = name, status, billed
        return code

    UNAUTHORIZED = "UNAUTHORIZED", 401, False
    INVALID_API_KEY = "INVALID_API_KEY", 401, False
    INSUFFICIENT_CREDITS = "INSUFFICIENT_CREDITS", 402, False
    FORBIDDEN = "FORBIDDEN", 403, False
    NOT_FOUND = "NOT_FOUND", 404, False
    METHOD_NOT_ALLOWED = "METHOD_NOT_ALLOWED", 405, False
    REQUEST_TIMEOUT = "REQUEST_TIMEOUT", 408, False
    MISSING_PARAM = "MISSING_PARAM", 400, False
    INVALID_CURSOR = "INVALID_CURSOR", 400, False
    INVALID_PARAM = "INVALID_PARAM", 400, False
    INVALID_SETTING = "INVALID_SETTING", 500, False
    FILE_ERROR = "FILE_ERROR", 400, False
    EMPTY_INPUT = "EMPTY_INPUT", 400, False
    INVALID_URL = "INVALID_URL", 400, True
    RECURSIVE_PROXY = "RECURSIVE_PROXY", 400, True
    CONTENT_TYPE_NOT_ALLOWED = "CONTENT_TYPE_NOT_ALLOWED", 400, True
    RESPONSE_TOO_LARGE = "RESPONSE_TOO_LARGE", 400, True
    NO_MATCH = "NO_MATCH", 404, True
    NO_LD_JSON = "NO_LD_JSON", 404, True
    UNREADABLE_PDF = "UNREADABLE_PDF", 400, True
    UNREADABLE_DOCUMENT = "UNREADABLE_DOCUMENT", 400, True
    CONVERSION_FAILED = "CONVERSION_FAILED", 502, True
    MODEL_NOT_SET = "MODEL_NOT_SET", 400, False
    MODEL_ERROR = "MODEL_ERROR", 502, True
    KEY_RATE_LIMITED = "KEY_RATE_LIMITED", 429, False
    DOMAIN_RATE_LIMITED = "DOMAIN_RATE_LIMITED", 429, False  # but billed inside the penalty
    UPSTREAM_BLOCKED = "UPSTREAM_BLOCKED", 502, True
    UPSTREAM_ERROR = "UPSTREAM_ERROR", 502, True
    RATE_LIMITED = "RATE_LIMITED", 429, True
    SERVICE_UNAVAILABLE = "SERVICE_UNAVAILABLE", 503, False
    CAPACITY_EXCEEDED = "CAPACITY_EXCEEDED", 503, False
    INTERNAL_ERROR = "INTERNAL_ERROR", 500, False


class Error(Exception):
    """Any failure of plainpage. Branch on `code`; `message` names the cause.

    `status_code` is the site's HTTP status, if it answered. `retry_after` is in seconds.
    `hint` is advice for whoever controls the settings, and is never sent to a remote caller.
    `option` is the name of the option that the message is about, if it is about one.
    """

    def __init__(
        self,
        code: Code,
        message: str,
        *,
        status_code: int | None = None,
        retry_after: float | None = None,
        hint: str | None = None,
        option: str | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status_code = status_code
        self.retry_after = retry_after
        self.hint = hint
        self.option = option

    def __str__(self) -> str:
        return f"{self.message} {self.hint}" if self.hint else self.message


class NotCachedError(Error):
    """The request may not download, and the cache lacks its page."""

    def __init__(self) -> None:
        super().__init__(Code.NOT_FOUND, "It is not in the cache, and lockdown forbids a download.")


class Notice(str):
    """A warning. Its wording may change between releases, but its upper-case `code` does not."""

    code: str

    def __new__(cls, code: str, message: str) -> Self:
        notice = super().__new__(cls, message)
        notice.code = code
        return notice

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))


def codes_of(warnings: Iterable[Notice]) -> list[str]:
    return [warning.code for warning in warnings]


def with_codes(sentences: Sequence[str], codes: Sequence[str] | None) -> list[Notice]:
    """Warnings that were stored. Before version 0.3, they were stored without their codes."""
    return list(map(Notice, codes or ["UNSPECIFIED"] * len(sentences), sentences))


class PartNotice(Notice):
    """A warning about how one part was picked, which does not hold for the document's other parts."""


def too_large(what: str, max_bytes: int) -> Error:
    return Error(
        Code.RESPONSE_TOO_LARGE,
        f"{what} is larger than the limit of {max_bytes:,} bytes.",
        hint="The max_bytes setting (PLAINPAGE_MAX_BYTES) raises it.",
    )
