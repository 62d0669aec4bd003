"""Flags that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from plainpage.cli.help import BROWSER, CONTENT, OUTPUT, PART
from plainpage.cli.output import Format
from plainpage.model.document import CHUNK_SIZE
from plainpage.model.headers import PrivateHeaders, private_headers
from plainpage.model.options import (
    DECLARED,
    MAX_CHARS,
    MIN_CHUNK_CHARS,
    Declaration,
    invalid,
    read_options,
)

Command = Callable[..., None]


class Listing(StrEnum):
    TEXT = "text"
    JSON = "json"


ListFormat = Annotated[Listing, Option("--format", help="Print text for people, or JSON.")]
URL_HELP = "The page's address. A bare host gains https://."
Url = Annotated[str, Argument(metavar="URL", help=URL_HELP)]
OutputFormat = Annotated[
    Format,
    Option(
        "--format",
        help="What to print. json has every field of the page, and chunks is a line of JSON for each chunk.",
        rich_help_panel=OUTPUT,
    ),
]
ChunkSize = Annotated[
    int | None,
    Option(
        min=MIN_CHUNK_CHARS,
        max=MAX_CHARS,
        metavar="CHARS",
        help=f"The largest size of a chunk, which is {CHUNK_SIZE} by default.",
        rich_help_panel=OUTPUT,
    ),
]
Omitted = Annotated[
    bool,
    Option(
        "--omitted", help="List the parts that were left out, on stderr.", rich_help_panel=OUTPUT
    ),
]
SAME_HOST_HELP = "Leave out links to other sites."
SITEMAP_HELP = "Add the URLs of the site's sitemaps and llms.txt."
Header = Annotated[
    list[str] | None,
    Option(
        "--header",
        "-H",
        metavar="HEADER",
        help="Send a header such as 'Cookie: a=1', to the origin of URL only. Repeat it for more.",
    ),
]

_SLOW = ("render", "wait", "wait_for", "ocr")
FOR_PAGES = [name for name in DECLARED if name != "format"]
FOR_FILES = [name for name in FOR_PAGES if name not in ("render", "wait", "wait_for")]
FOR_WHOLE_PAGES = [name for name in FOR_PAGES if not DECLARED[name].picks_part]


def with_options(names: Iterable[str]) -> Callable[[Command], Command]:
    """Give a command a flag for each of these reading options, and pass them to it as `options`."""
    flags = [_flag(name, DECLARED[name]) for name in names]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {flag.name: arguments.pop(flag.name) for flag in flags}
            if arguments.get("output") in (Format.TEXT, Format.HTML):
                given["format"] = str(arguments["output"])
            command(options=read_options(given), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *flags)}
        return run

    return decorate


def _flag(name: str, declared: Declaration) -> inspect.Parameter:
    kind, metavar = {
        "flag": (bool, None),
        "text": (str | None, "TEXT"),
        "selector": (list[str] | None, "CSS"),
        "chars": (int | None, "CHARS"),
        "seconds": (float | None, "SECONDS"),
        "choice": (str | None, "|".join(declared.choices)),
    }[declared.kind]
    # A flag that is off by default needs no --no- form.
    spelling = [f"--{name.replace('_', '-')}"] if declared.default is False else []
    group = PART if declared.picks_part else BROWSER if name in _SLOW else CONTENT
    option = Option(*spelling, metavar=metavar, help=declared.help, rich_help_panel=group)
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=declared.default, annotation=annotation
    )


def size_of_chunks(output: str, given: int | None) -> int | None:
    """None unless chunks are wanted."""
    if given and output != Format.CHUNKS:
        raise invalid("--chunk-size", "needs --format chunks")
    return (given or CHUNK_SIZE) if output == Format.CHUNKS else None


def headers_of(lines: list[str] | None) -> PrivateHeaders | None:
    parts = [line.partition(":") for line in lines or ()]
    if not all(colon for _, colon, _ in parts):
        raise invalid("--header", "must look like 'Name: value'")
    if len({name.strip().lower() for name, _, _ in parts}) < len(parts):
        raise invalid("--header", "names one header twice: join the values in one")
    return private_headers({name.strip(): value.strip() for name, _, value in parts}, "")
