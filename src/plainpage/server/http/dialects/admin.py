"""The admin API: keys, their policies and their usage. It exists only with an admin token."""

import secrets
from collections.abc import Callable, Coroutine
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.types import Scope

from plainpage.model.errors import Code, Error
from plainpage.server.http.calls import json_reply
from plainpage.server.http.failures import NestedFailure, documented
from plainpage.server.store import credits, keys
from plainpage.server.store.database import Database
from plainpage.server.store.key_fields import MAX_CREDITS, KeyChanges, NewKey

_MAX_ID = 2**53


def is_admin(scope: Scope) -> bool:
    """Whether this is a request to the admin API that has its token."""
    state = scope["state"]
    token = state["service"].settings.admin_token
    scheme, _, given = state["headers"].get(b"authorization", b"").partition(b" ")
    if not (token and given.strip() and scheme.lower() == b"bearer"):
        return False
    expected = token.get_secret_value().encode(errors="surrogateescape").strip()
    return scope["path"].startswith("/admin/") and secrets.compare_digest(given.strip(), expected)


class _AdminRoute(APIRoute):
    """Checks the token before the body is read, which a dependency would not."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_for_admin(request: Request) -> Response:
            if not is_admin(request.scope):
                raise Error(Code.UNAUTHORIZED, "Send the admin token as a bearer token.")
            response = await handle(request)
            response.headers["Cache-Control"] = "no-store"
            return response

        return handle_for_admin


router = APIRouter(
    prefix="/admin", tags=["admin"], responses=documented(NestedFailure), route_class=_AdminRoute
)


async def _records(request: Request) -> Database:
    records: Database = request.state.service.store.records
    return records


_Records = Annotated[Database, Depends(_records)]
_Id = Annotated[int, Path(ge=0, le=_MAX_ID, description="The key's id.")]


class KeyReply(BaseModel):
    id: int = Field(description="The number that names the key in these routes.")
    prefix: str = Field(description="The first characters of its secret.")
    name: str = Field(description="The name that you gave it.")
    state: Literal["active", "expired", "revoked"] = Field(
        description="Only an active key is accepted."
    )
    granted: int | None = Field(
        description="Its balance plus all that it has used, in credits. Null is unlimited."
    )
    balance: int | None = Field(description="The credits that it has left. Null is unlimited.")
    used_this_month: int = Field(description="The credits that it has used in this UTC month.")
    created: int = Field(description="When it was created, in Unix seconds.")
    revoked: int | None = Field(description="When it was revoked, in Unix seconds, or null.")
    domains: list[str] | None = Field(description="The only sites that it may read. Null is any.")
    rate_second: int | None = Field(description="Requests a second. Null is the server's rate.")
    rate_minute: int | None = Field(description="Requests a minute. Null is the server's rate.")
    expires: int | None = Field(
        description="When it stops working, in Unix seconds. Null is never."
    )
    monthly_credits: int | None = Field(
        description="The most that it may spend in a UTC month. Null is no limit."
    )


class NewKeyReply(KeyReply):
    key: str = Field(description="The secret. It is never shown again.")


class KeysReply(BaseModel):
    keys: list[KeyReply] = Field(description="Every key.")


class TopUp(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    credits: int = Field(ge=1, le=MAX_CREDITS, description="How many credits to add.")


class UsageParameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key_id: int | None = Field(None, ge=0, le=_MAX_ID, description="Only this key.")
    since: date | None = Field(None, description="The first UTC day.")
    until: date | None = Field(None, description="The last UTC day.")


class UsageRow(BaseModel):
    key_id: int = Field(description="The key's id.")
    name: str = Field(description="The key's name.")
    day: str = Field(description="The UTC day, as YYYY-MM-DD.")
    route: str = Field(description="The route, without its parameters.")
    credits: int = Field(description="The credits used.")


class UsageReply(BaseModel):
    usage: list[UsageRow] = Field(description="One entry for each key, day and route.")
    total: int = Field(description="The sum of their credits.")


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
