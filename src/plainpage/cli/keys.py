"""`plainpage keys`. These work on the store directly, whether or not a server is running."""

import time
from collections.abc import Awaitable, Callable
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from plainpage.cli import flags
from plainpage.cli.help import Command
from plainpage.cli.output import emit, emit_json, say
from plainpage.model.errors import Code, Error
from plainpage.model.options import invalid

if TYPE_CHECKING:
    from pydantic import BaseModel

    from plainpage.server.store.credits import Usage
    from plainpage.server.store.database import Database

Result = TypeVar("Result")
_MAX_CREDITS = 10**12

Reference = Annotated[str, Argument(metavar="NAME", help="The key's name, prefix or secret.")]
Domains = Annotated[
    list[str] | None,
    Option(
        metavar="LIST",
        help="The only sites that it may read, with their subdomains. Separate them by commas.",
    ),
]
RateSecond = Annotated[
    int | None, Option(metavar="NUMBER", help="Requests a second, in place of the server's rate.")
]
RateMinute = Annotated[
    int | None, Option(metavar="NUMBER", help="Requests a minute, in place of the server's rate.")
]
Expires = Annotated[
    str | None,
    Option(metavar="TIME", help="When it stops working, in UTC: 2027-01-31 or 2027-01-31T18:00."),
]
MonthlyCredits = Annotated[
    int | None, Option(metavar="NUMBER", help="The most that it may spend in a UTC month.")
]


class Limit(StrEnum):
    CREDITS = "credits"
    DOMAINS = "domains"
    RATE_SECOND = "rate-second"
    RATE_MINUTE = "rate-minute"
    EXPIRES = "expires"
    MONTHLY_CREDITS = "monthly-credits"


app = typer.Typer(help="Manage API keys, and see their usage.", no_args_is_help=True)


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

    given = {name: value for name, value in flags_given.items() if value is not None}
    if "domains" in given:
        given["domains"] = " ".join(given["domains"]).replace(",", " ").split()
    try:
        return model(**given).model_dump(exclude_unset=True)
    except ValidationError as failure:
        problem = failure.errors()[0]
        name = str(problem["loc"][0]).replace("_", "-")
        raise invalid(name, f"is invalid: {problem['msg']}") from None


@app.command(cls=Command)
def create(
    context: typer.Context,
    name: Annotated[str, Argument(metavar="NAME", help="A name for the key, such as its user's.")],
    credits: Annotated[
        int | None,
        Option(
            min=0,
            max=_MAX_CREDITS,
            metavar="NUMBER",
            help="Its balance, which is unlimited by default.",
        ),
    ] = None,
    domains: Domains = None,
    rate_second: RateSecond = None,
    rate_minute: RateMinute = None,
    expires: Expires = None,
    monthly_credits: MonthlyCredits = None,
) -> None:
    """Create a key and print it.

    Only its hash is stored, so this is the one time that it is shown.
    """
    from plainpage.server.store import keys
    from plainpage.server.store.key_fields import NewKey

    fields = _checked(NewKey, context.params | {"domains": domains})
    emit(_with_records(lambda records: records.run(keys.create(**fields))))


@app.command(cls=Command)
def change(
    context: typer.Context,
    reference: Reference,
    name: Annotated[str | None, Option(metavar="TEXT", help="A new name.")] = None,
    credits: Annotated[int | None, Option(metavar="NUMBER", help="A new balance.")] = None,
    domains: Domains = None,
    rate_second: RateSecond = None,
    rate_minute: RateMinute = None,
    expires: Expires = None,
    monthly_credits: MonthlyCredits = None,
    clear: Annotated[
        list[Limit] | None,
        Option(
            metavar="LIMIT",
            help=f"Lift one of these limits: {', '.join(Limit)}. Repeat it for more.",
        ),
    ] = None,
) -> None:
    """Change a key's name, balance or policy.

    What is not given stays as it is.
    """
    from plainpage.server.store import keys
    from plainpage.server.store.key_fields import KeyChanges

    given = {name: context.params[name] for name in KeyChanges.model_fields}
    changes = _checked(KeyChanges, given | {"domains": domains})
    for limit in set(clear or ()):
        if limit.name.lower() in changes:
            raise invalid(limit, "cannot be both set and cleared")
        changes[limit.name.lower()] = None
    if not changes:
        raise Error(Code.MISSING_PARAM, "Say what to change. See: plainpage keys change --help")

    async def work(records: "Database") -> dict[str, Any]:
        return await keys.describe(records, await records.run(keys.change(reference, changes)))

    _emit_keys([_with_records(work)])


@app.command("list", cls=Command)
def list_keys(listing: flags.ListFormat = flags.Listing.TEXT) -> None:
    """List every key, with its balance, state and policy."""
    from plainpage.server.store import keys

    async def work(records: "Database") -> list[dict[str, Any]]:
        return [await keys.describe(records, key) for key in await keys.every_key(records)]

    if listing is flags.Listing.JSON:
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


@app.command(cls=Command)
def topup(
    name: Reference,
    credits: Annotated[
        int, Argument(metavar="CREDITS", min=1, max=_MAX_CREDITS, help="How many to add.")
    ],
) -> None:
    """Add credits to a key, and print its balance."""
    from plainpage.server.store import keys

    emit(str(_with_records(lambda records: records.run(keys.top_up(name, credits))).balance))


@app.command(cls=Command)
def revoke(name: Reference) -> None:
    """End a key for good, and delete its jobs. Its usage is kept."""
    from plainpage.server.store import keys

    say(f"Revoked {_with_records(lambda records: keys.revoke(records, name)).name}.")


@app.command(cls=Command)
def usage(
    name: Annotated[
        str | None,
        Argument(
            metavar="NAME", help="A key's name, prefix or secret. Without it, all keys are listed."
        ),
    ] = None,
    since: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DAY", help="The first day, such as 2027-01-01."),
    ] = None,
    until: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DAY", help="The last day, which is included."),
    ] = None,
    listing: flags.ListFormat = flags.Listing.TEXT,
) -> None:
    """List the credits used by key, UTC day and route."""
    from plainpage.server.store import credits, keys

    async def work(records: "Database") -> list["Usage"]:
        key_id = None if name is None else (await keys.find(records, name)).id
        return await credits.usage(records, key_id, since and since.date(), until and until.date())

    rows = _with_records(work)
    if listing is flags.Listing.JSON:
        return emit_json([row._asdict() for row in rows], indent=2)
    width = max([len("NAME"), *(len(row.name) for row in rows)])
    emit(f"{'ID':4} {'NAME':{width}}  {'DAY':10}  {'CREDITS':>10}  ROUTE")
    for row in rows:
        emit(f"{row.key_id:<4} {row.name:{width}}  {row.day}  {row.credits:>10}  {row.route}")
    return None
