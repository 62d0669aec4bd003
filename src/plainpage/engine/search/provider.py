"""What all providers share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from plainpage.engine.search.query import Hit, Query
from plainpage.model.errors import Code, Error
from plainpage.model.warnings import Notice


class Batch(NamedTuple):
    """One page of a provider's results, as it wrote them."""

    hits: list[Hit]
    is_last: bool = False
    is_in_period: bool = False
    """The provider applied the query's dates exactly, so they also hold for hits without a date."""
    warnings: Sequence[Notice] = ()
    failed_engines: Sequence[str] = ()


class Provider(Protocol):
    name: str
    has_engines_without_dates: bool
    """It leaves those out of a search that has dates."""

    async def page(self, query: Query, number: int) -> Batch:
        """Page `number`, from 1."""


class RefusedError(Error):
    """The provider will not serve this server. No caller can help that, so it is never billed."""


def failure(provider: str, problem: str, status: int | None = None) -> Error:
    code = Code.RATE_LIMITED if status == 429 else Code.UPSTREAM_ERROR
    return (RefusedError if status in (401, 403, 429) else Error)(code, f"{provider} {problem}.")


def joined(errors: Sequence[Error], opening: str) -> Error:
    """With every reason, and otherwise like the last."""
    message, last = opening + " ".join(error.message for error in errors), errors[-1]
    hint = " ".join(error.hint for error in errors if error.hint) or None
    return type(last)(last.code, message, retry_after=last.retry_after, hint=hint)


def hits_from(provider: str, results: object, fields: tuple[str, str, str, str]) -> list[Hit]:
    """`fields` are the provider's names for title, URL, snippet and date."""
    if not isinstance(results, list) or not all(isinstance(result, dict) for result in results):
        raise failure(provider, "sent a reply in an unknown form")
    return [Hit(*(str(result.get(name) or "") for name in fields)) for result in results]  # type: ignore[arg-type]
