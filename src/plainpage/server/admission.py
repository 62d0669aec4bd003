"""Who is calling."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from plainpage.model.errors import Code, Error
from plainpage.server.store import credits, keys
from plainpage.server.store.database import Database
from plainpage.server.store.keys import Key


@dataclass(slots=True)
class Caller:
    """One request's key and route."""

    key: Key
    route: str
    balance: int | None
    """What the key may spend now, within its monthly allowance. None is unlimited."""
    is_ourselves: bool = False
    """The request came with our own user agent."""
    has_left: bool = False
    refund: Callable[[], Awaitable[None]] | None = None
    """Gives back what the request has paid, should we then fail to make its reply."""

    @property
    def has_key(self) -> bool:
        return self.key.id != keys.KEYLESS_ID


class Admission:
    def __init__(self, records: Database, *, may_be_keyless: bool) -> None:
        self._records = records
        self._may_be_keyless = may_be_keyless

    async def is_keyless(self) -> bool:
        # Keys are never deleted, so once this is false it stays false.
        self._may_be_keyless = self._may_be_keyless and not await keys.any_created(self._records)
        return self._may_be_keyless

    async def identify(self, secret: str | None, route: str) -> Caller:
        """A keyless server ignores a key, since some clients insist on sending one."""
        if await self.is_keyless():
            secret = None
        elif not secret:
            message = "Send an API key in X-API-Key or as a bearer token."
            raise Error(
                Code.UNAUTHORIZED, f"{message} The operator makes one with: plainpage keys create"
            )
        key = await keys.by_secret(self._records, secret)
        monthly = key.monthly_credits
        used = 0 if monthly is None else await credits.used_this_month(self._records, key.id)
        return Caller(key, route, credits.spendable(key.balance, monthly, used))
