"""The limit on requests to one target host, which all keys share."""

from typing import NamedTuple

from plainpage.server.store.database import Transaction


class Refusal(NamedTuple):
    wait: float
    is_retry: bool
    """The key had been refused before, and is still in its penalty."""


def take_turn(host: str, rate: int, now: float) -> Transaction[float]:
    """Count one request and return 0, or return the seconds until the host's next window."""
    ((requests,),) = yield (
        """INSERT INTO host_windows VALUES ($1, $2, 1) ON CONFLICT (host) DO UPDATE SET
            requests = CASE WHEN host_windows.this_minute >= $2 THEN host_windows.requests + 1 ELSE 1 END,
            this_minute = CASE WHEN host_windows.this_minute > $2 THEN host_windows.this_minute ELSE $2 END
        RETURNING requests""",
        *(host, int(now // 60)),
    )
    return 0 if requests <= rate else 60 - now % 60


def admit(
    key_id: int, host: str, rate: int, penalty: float, now: float
) -> Transaction[Refusal | None]:
    """As `take_turn`, for a caller who does not wait: running into the limit starts a penalty."""
    current = "SELECT expires FROM penalties WHERE key_id = $1 AND host = $2 AND expires > $3"
    if rows := (yield current, key_id, host, now):
        return Refusal(rows[0][0] - now, is_retry=True)
    if not (yield from take_turn(host, rate, now)):
        return None
    started = yield (
        "INSERT INTO penalties VALUES ($1, $2, $3) ON CONFLICT (key_id, host)"
        " DO UPDATE SET expires = $3 WHERE penalties.expires <= $4 RETURNING 1",
        *(key_id, host, now + penalty, now),
    )
    return Refusal(penalty, is_retry=not started)


def forget_old(now: float) -> Transaction[None]:
    yield "DELETE FROM penalties WHERE expires < $1", now
    yield "DELETE FROM host_windows WHERE this_minute < $1", int(now // 60) - 1
