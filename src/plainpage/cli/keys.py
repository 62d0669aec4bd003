"""`plainpage keys`. These work on the store directly, whether or not a server is running."""

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from plainpage.cli import flags
from plainpage.cli.output import emit, emit_json, say
from plainpage.options import invalid

if TYPE_CHECKING:
    from plainpage.store.database import Database

Result = TypeVar("Result")
Reference = Annotated[str, Argument(metavar="NAME", help="The key's name, prefix or secret.")]
_MAX_CREDITS = 10**12
_MAX_NAME_CHARS = 100

app = typer.Typer(help="Create, list, top up and revoke API keys.", no_args_is_help=True)


def _with_records(work: Callable[["Database"], Awaitable[Result]]) -> Result:
    import asyncio

    from plainpage.settings import Settings
    from plainpage.store import Store

    async def run() -> Result:
        store = await Store.open(Settings())
        try:
            return await work(store.records)
        finally:
            await store.close()

    return asyncio.run(run())


@app.command()
def create(
    name: Annotated[str, Argument(metavar="NAME")],
    credits: Annotated[
        int | None, Option(min=0, max=_MAX_CREDITS, help="Unlimited if not given.")
    ] = None,
) -> None:
    """Print a new key. It is stored only as a hash, so this is the one time it is shown."""
    from plainpage.store import keys

    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_CHARS):
        raise invalid("NAME", f"must be 1 to {_MAX_NAME_CHARS} printable characters")
    emit(_with_records(lambda records: records.run(keys.create(name, credits))))


@app.command("list")
def list_keys(listing: flags.ListFormat = flags.Listing.TEXT) -> None:
    """List every key."""
    from plainpage.store import keys

    found = _with_records(keys.every_key)
    if listing is flags.Listing.JSON:
        return emit_json([key._asdict() for key in found], indent=2)
    width = max([len("NAME"), *(len(key.name) for key in found)])
    emit(f"{'ID':4} {'NAME':{width}}  {'PREFIX':11}  {'CREDITS':>10}  {'CREATED':10}  STATE")
    for key in found:
        left = "unlimited" if key.balance is None else key.balance
        day, state = (
            time.strftime("%Y-%m-%d", time.gmtime(key.created)),
            "revoked" if key.revoked else "active",
        )
        emit(f"{key.id:<4} {key.name:{width}}  {key.prefix}  {left:>10}  {day}  {state}")
    return None


@app.command()
def topup(
    name: Reference, credits: Annotated[int, Argument(metavar="CREDITS", min=1, max=_MAX_CREDITS)]
) -> None:
    """Add credits to a key, and print its balance."""
    from plainpage.store import keys

    emit(str(_with_records(lambda records: records.run(keys.top_up(name, credits)))))


@app.command()
def revoke(name: Reference) -> None:
    """End a key for good. Its usage is kept."""
    from plainpage.store import keys

    say(f"Revoked {_with_records(lambda records: records.run(keys.revoke(name))).name}.")
