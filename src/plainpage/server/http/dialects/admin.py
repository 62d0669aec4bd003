"""The admin API: keys, their policies and their usage. It exists only with an admin token."""

from datetime import date
from typing import Annotated, Literal

from fastapi import Depends, Path, Query, Request, Response
from pydantic import ConfigDict

from plainpage.server.http.calls import Dialect, json_reply
from plainpage.server.http.fields import Described, about, maybe
from plainpage.server.http.replies import NestedFailure, nested
from plainpage.server.store import credits, keys
from plainpage.server.store.database import Database
from plainpage.server.store.keys import MAX_CREDITS, KeyChanges, NewKey

_MAX_ID = 2**53
router = Dialect("admin", NestedFailure, nested, prefix="/admin")
"""The gate checks the token, since a dependency would do so only after the body was read."""


async def _records(request: Request) -> Database:
    records: Database = request.state.service.store.records
    return records


_Records = Annotated[Database, Depends(_records)]
_Id = Annotated[int, Path(ge=0, le=_MAX_ID, description="The key's id.")]


class KeyReply(Described):
    LIKE = (NewKey,)

    id: int = about("The number that names the key in these routes.")
    prefix: str = about("The first characters of its secret.")
    name: str = about("The name that you gave it.")
    state: Literal["active", "expired", "revoked"] = about("Only an active key is accepted.")
    granted: int | None = about(
        "Its balance plus all that it has used, in credits. Null is unlimited."
    )
    balance: int | None = about("The credits that it has left. Null is unlimited.")
    used_this_month: int = about("The credits that it has used in this UTC month.")
    created: int = about("When it was created, in Unix seconds.")
    revoked: int | None = about("When it was revoked, in Unix seconds, or null.")
    domains: list[str] | None
    rate_second: int | None
    rate_minute: int | None
    expires: int | None = about("When it stops working, in Unix seconds. Null is never.")
    monthly_credits: int | None


class NewKeyReply(KeyReply):
    key: str = about("The secret. It is never shown again.")


class KeysReply(Described):
    keys: list[KeyReply] = about("Every key.")


class TopUp(Described):
    model_config = ConfigDict(extra="forbid", strict=True)

    credits: int = about("How many credits to add.", ge=1, le=MAX_CREDITS)


class UsageParameters(Described):
    model_config = ConfigDict(extra="forbid")

    key_id: int | None = maybe("Only this key.", ge=0, le=_MAX_ID)
    since: date | None = maybe("The first UTC day.")
    until: date | None = maybe("The last UTC day.")


class UsageRow(Described):
    key_id: int = about("The key's id.")
    name: str = about("The key's name.")
    day: str = about("The UTC day, as YYYY-MM-DD.")
    route: str = about("The route, without its parameters.")
    credits: int = about("The credits used.")


class UsageReply(Described):
    usage: list[UsageRow] = about("One entry for each key, day and route.")
    total: int = about("The sum of their credits.")


@router.post("/keys", response_model=NewKeyReply)
async def create_key(asked: NewKey, records: _Records) -> Response:
    """Create a key. Its secret is in this reply and in no other."""
    secret = await records.run(keys.create(**asked.model_dump()))
    shown = await keys.describe(records, await keys.find(records, secret))
    return json_reply({"key": secret, **shown})


@router.get("/keys", response_model=KeysReply)
async def list_keys(records: _Records) -> Response:
    """List every key, the expired and revoked ones too."""
    found = await keys.every_key(records)
    return json_reply({"keys": [await keys.describe(records, key) for key in found]})


@router.get("/keys/{id}", response_model=KeyReply)
async def show_key(id: _Id, records: _Records) -> Response:
    """Show one key."""
    return json_reply(await keys.describe(records, await keys.find(records, id)))


@router.patch("/keys/{id}", response_model=KeyReply)
async def change_key(id: _Id, asked: KeyChanges, records: _Records) -> Response:
    """Change a key. Only the fields that are given change, and null lifts a limit."""
    changing = keys.change(id, asked.model_dump(exclude_unset=True))
    return json_reply(await keys.describe(records, await records.run(changing)))


@router.post("/keys/{id}/topup", response_model=KeyReply)
async def top_up_key(id: _Id, asked: TopUp, records: _Records) -> Response:
    """Add credits to a key."""
    key = await records.run(keys.top_up(id, asked.credits))
    return json_reply(await keys.describe(records, key))


@router.delete("/keys/{id}", response_model=KeyReply)
async def revoke_key(id: _Id, records: _Records) -> Response:
    """End a key for good, and delete its jobs. Its usage is kept."""
    return json_reply(await keys.describe(records, await keys.revoke(records, id)))


@router.get("/usage", response_model=UsageReply)
async def usage_of_keys(asked: Annotated[UsageParameters, Query()], records: _Records) -> Response:
    """List the credits used, by key, UTC day and route. Key 0 stands for the callers of a server without keys."""
    if asked.key_id:
        await keys.find(records, asked.key_id)
    rows = await credits.usage(records, asked.key_id, asked.since, asked.until)
    total = sum(row.credits for row in rows)
    return json_reply({"usage": [row._asdict() for row in rows], "total": total})
