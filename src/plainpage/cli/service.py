"""The operator's commands: `serve`, `mcp`, and `keys`, which works whether or not a server runs."""

import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from plainpage.cli import flags
from plainpage.cli.flags import Group, argument, option, repeated
from plainpage.cli.output import emit, emit_json, say
from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid

if TYPE_CHECKING:
    from pydantic import BaseModel

    from plainpage.server.store.credits import Usage
    from plainpage.server.store.database import Database

Result = TypeVar("Result")
_MAX_CREDITS = 10**12

_LIMITS = ("credits", "domains", "rate-second", "rate-minute", "expires", "monthly-credits")
_DAY = click.DateTime(["%Y-%m-%d"])
_reference = argument("reference", "NAME", "The key's name, prefix or secret.")
_with_fields = flags.gathered(
    "given",
    dict,
    option("--credits", "NUMBER", "Its balance. A key without one is unlimited."),
    repeated("--domains", "LIST", "The only sites that it may read, with commas between."),
    option("--rate-second", "NUMBER", "Requests a second, in place of the server's rate."),
    option("--rate-minute", "NUMBER", "Requests a minute, in place of the server's rate."),
    option("--expires", "TIME", "When it stops working, in UTC: 2027-01-31 or 2027-01-31T18:00."),
    option("--monthly-credits", "NUMBER", "The most that it may spend in a UTC month."),
)


@option(
    "--host",
    "ADDRESS",
    "Where to listen. On any address but loopback, callers need keys.",
    default="127.0.0.1",
)
@option("--port", "NUMBER", "The port to listen on.", type=click.IntRange(1, 65535), default=8000)
@option(
    "--workers processes",
    "NUMBER",
    "How many server processes to run. One for every two cores fills a machine.",
    type=click.IntRange(1),
    default=1,
)
def serve(host: str, port: int, processes: int) -> None:
    """Run the HTTP service.

    It has a playground at /, a reference at /docs and the MCP server at /mcp. Its settings are
    environment variables whose names start with PLAINPAGE_.
    """
    from plainpage.server.http import server

    server.serve(host, port, processes)


@option(
    "--root",
    "DIR",
    "Let the agent search and read the files below this folder, and no others.",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
)
def mcp(root: Path | None) -> None:
    """Run the MCP server on stdin and stdout."""
    import asyncio

    from plainpage.model.settings import Settings
    from plainpage.server.mcp.server import over_stdio

    asyncio.run(over_stdio(Settings(), root))


@click.group("keys", cls=Group)
def app() -> None:
    """Manage API keys, and see their usage."""


def _with_records(work: Callable[["Database"], Awaitable[Result]]) -> Result:
    import asyncio

    from plainpage.model.settings import Settings
    from plainpage.server.store import Store

    async def run() -> Result:
        store = await Store.open(Settings())
        try:
            return await work(store.records)
        finally:
            await store.close()

    return asyncio.run(run())


def _checked(model: "type[BaseModel]", flags_given: dict[str, Any]) -> dict[str, Any]:
    """The fields of a key that these flags set."""
    from pydantic import ValidationError

    given = {name: value for name, value in flags_given.items() if value not in (None, ())}
    if "domains" in given:
        given["domains"] = " ".join(given["domains"]).replace(",", " ").split()
    try:
        return model(**given).model_dump(exclude_unset=True)
    except ValidationError as failure:
        problem = failure.errors()[0]
        name = str(problem["loc"][0]).replace("_", "-")
        raise invalid(name, f"is invalid: {problem['msg']}") from None


@app.command()
@argument("name", "NAME", "A name for the key, such as its user's.")
@_with_fields
def create(name: str, given: dict[str, Any]) -> None:
    """Create a key and print it.

    Only its hash is stored, so this is the one time that it is shown.
    """
    from plainpage.server.store import keys
    from plainpage.server.store.keys import NewKey

    fields = _checked(NewKey, given | {"name": name})
    emit(_with_records(lambda records: records.run(keys.create(**fields))))


@app.command()
@_reference
@option("--name", "TEXT", "A new name.")
@_with_fields
@repeated("--clear", "LIMIT", f"Lift one of {', '.join(_LIMITS)}.", type=click.Choice(_LIMITS))
def change(reference: str, name: str | None, given: dict[str, Any], clear: tuple[str, ...]) -> None:
    """Change a key's name, balance or policy.

    What is not given stays as it is.
    """
    from plainpage.server.store import keys
    from plainpage.server.store.keys import KeyChanges

    changes = _checked(KeyChanges, given | {"name": name})
    for limit in set(clear):
        if (field := limit.replace("-", "_")) in changes:
            raise invalid(limit, "cannot be both set and cleared")
        changes[field] = None
    if not changes:
        raise Error(Code.MISSING_PARAM, "Say what to change. See: plainpage keys change --help")

    async def work(records: "Database") -> dict[str, Any]:
        return await keys.describe(records, await records.run(keys.change(reference, changes)))

    _emit_keys([_with_records(work)])


@app.command("list")
@flags.listing
def list_keys(listing: str) -> None:
    """List every key, with its balance, state and policy."""
    from plainpage.server.store import keys

    async def work(records: "Database") -> list[dict[str, Any]]:
        return [await keys.describe(records, key) for key in await keys.every_key(records)]

    if listing == "json":
        emit_json(_with_records(work), indent=2)
    else:
        _emit_keys(_with_records(work))


def _emit_keys(found: list[dict[str, Any]]) -> None:
    width = max([len("NAME"), *(len(key["name"]) for key in found)])
    policies = [_policy(key) for key in found]
    head = f"{'ID':4} {'NAME':{width}}  {'PREFIX':11}  {'CREDITS':>10}  {'CREATED':10}  STATE"
    emit(f"{head}    POLICY" if any(policies) else head)
    for key, policy in zip(found, policies, strict=True):
        left = "unlimited" if key["balance"] is None else key["balance"]
        day = time.strftime("%Y-%m-%d", time.gmtime(key["created"]))
        start = f"{key['id']:<4} {key['name']:{width}}  {key['prefix']}  {left:>10}  {day}"
        emit(f"{start}  {key['state']:7}  {policy}".rstrip())


def _policy(key: dict[str, Any]) -> str:
    ends = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(key["expires"] or 0))
    parts = {
        "domains": f"only {', '.join(key['domains'])}" if key["domains"] else "no sites",
        "rate_second": f"{key['rate_second']} a second",
        "rate_minute": f"{key['rate_minute']} a minute",
        "monthly_credits": f"{key['used_this_month']} of {key['monthly_credits']} this month",
        "expires": f"until {ends}",
    }
    return "; ".join(text for name, text in parts.items() if key[name] is not None)


@app.command()
@_reference
@argument("credits", "CREDITS", "How many to add.", type=click.IntRange(1, _MAX_CREDITS))
def topup(reference: str, credits: int) -> None:
    """Add credits to a key, and print its balance."""
    from plainpage.server.store import keys

    emit(str(_with_records(lambda records: records.run(keys.top_up(reference, credits))).balance))


@app.command()
@_reference
def revoke(reference: str) -> None:
    """End a key for good, and delete its jobs. Its usage is kept."""
    from plainpage.server.store import keys

    say(f"Revoked {_with_records(lambda records: keys.revoke(records, reference)).name}.")


@app.command()
@argument("name", "[NAME]", "A key's name, prefix or secret. Without it, all keys are listed.")
@option("--since", "DAY", "The first day, such as 2027-01-01.", type=_DAY)
@option("--until", "DAY", "The last day, which is included.", type=_DAY)
@flags.listing
def usage(name: str | None, since: datetime | None, until: datetime | None, listing: str) -> None:
    """List the credits used by key, UTC day and route."""
    from plainpage.server.store import credits, keys

    async def work(records: "Database") -> list["Usage"]:
        key_id = None if name is None else (await keys.find(records, name)).id
        return await credits.usage(records, key_id, since and since.date(), until and until.date())

    rows = _with_records(work)
    if listing == "json":
        return emit_json([row._asdict() for row in rows], indent=2)
    width = max([len("NAME"), *(len(row.name) for row in rows)])
    emit(f"{'ID':4} {'NAME':{width}}  {'DAY':10}  {'CREDITS':>10}  ROUTE")
    for row in rows:
        emit(f"{row.key_id:<4} {row.name:{width}}  {row.day}  {row.credits:>10}  {row.route}")
    return None
