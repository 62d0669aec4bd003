"""Flags that several commands share."""

import inspect
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from plainpage.cli.help import BROWSER, CONTENT, FOLDER, OUTPUT, PART
from plainpage.cli.output import Format
from plainpage.cli.session import Session
from plainpage.model.document import CHUNK_SIZE
from plainpage.model.headers import PrivateHeaders, private_headers
from plainpage.model.options import (
    DECLARED,
    MAX_CHARS,
    MIN_CHUNK_CHARS,
    Declaration,
    Options,
    invalid,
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
_SESSION = {
    "header": Annotated[
        list[str] | None,
        Option(
            "--header",
            "-H",
            metavar="HEADER",
            help="Send a header such as 'Cookie: a=1', to the origin of URL only. Repeat it for more.",
        ),
    ],
    "timeout": Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="How long a download may take.")
    ],
    "allow": Annotated[
        list[str] | None,
        Option(metavar="HOST", help="Allow a private address, such as localhost:3000."),
    ],
}
Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Write a file for each page here. Run the command again to carry on.",
        rich_help_panel=FOLDER,
        callback=lambda path: _folder(path),
    ),
]
TrustSite = Annotated[
    bool,
    Option("--trust-site", help="Accept changes that look like an outage.", rich_help_panel=FOLDER),
]

_SLOW = ("render", "wait", "wait_for", "ocr")
FOR_PAGES = [name for name in DECLARED if name != "format"]
FOR_FILES = [name for name in FOR_PAGES if name not in ("render", "wait", "wait_for")]
FOR_WHOLE_PAGES = [name for name in FOR_PAGES if not DECLARED[name].picks_part]


def with_options(names: Iterable[str]) -> Callable[[Command], Command]:
    """Give a command a flag for each of these reading options, and pass them to it as `options`.

    One that takes a `session` gets the flags for that too.
    """

    def decorate(command: Command) -> Command:
        own = dict(inspect.signature(command).parameters)
        reading = [_flag(name, DECLARED[name]) for name in names]
        flags = reading + [_keyword(*flag, None) for flag in _SESSION.items() if "session" in own]

        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {flag.name: arguments.pop(flag.name) for flag in reading}
            if arguments.get("output") in (Format.TEXT, Format.HTML):
                given["format"] = str(arguments["output"])
            if "session" in own:
                lines, timeout, allow = map(arguments.pop, _SESSION)
                arguments["session"] = Session(_headers_of(lines), timeout, allow)
            command(options=Options.checked(**given), **arguments)

        parameters = [*(p for name, p in own.items() if name not in ("options", "session")), *flags]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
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
    return _keyword(name, Annotated[kind, option], declared.default)


def _keyword(name: str, annotation: object, default: object) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _folder(path: Path | None) -> Path | None:
    looks_like_a_file = path and path.suffix.lower() in (".md", ".txt", ".html", ".json", ".jsonl")
    if path and looks_like_a_file and not path.is_dir():
        raise invalid("--out", f"names a folder. To write one page to a file, use: -o {path}")
    return path


def _headers_of(lines: list[str] | None) -> PrivateHeaders | None:
    parts = [line.partition(":") for line in lines or ()]
    if not all(colon for _, colon, _ in parts):
        raise invalid("--header", "must look like 'Name: value'")
    if len({name.strip().lower() for name, _, _ in parts}) < len(parts):
        raise invalid("--header", "names one header twice: join the values in one")
    return private_headers({name.strip(): value.strip() for name, _, value in parts}, "")
