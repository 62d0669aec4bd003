"""Flags that several commands share."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from plainpage.cli.help import BROWSER, CONTENT, FOLDER, OUTPUT, PART, Argument, Option
from plainpage.cli.session import Session
from plainpage.model.actions import SCREENSHOTS
from plainpage.model.document import CHUNK_SIZE, SaveAs
from plainpage.model.headers import PrivateHeaders, private_headers
from plainpage.model.limits import DEFAULT_MAX_BYTES
from plainpage.model.options import (
    DECLARED,
    MAX_CHARS,
    MIN_CHUNK_CHARS,
    NEED_A_URL,
    STEP_OPTIONS,
    Options,
    invalid,
)

Function = Callable[..., None]
Decorator = Callable[[Function], Function]

PATH = click.Path(path_type=Path, readable=False)
_JPEG_QUALITY = 85
_SLOW = ("render", *STEP_OPTIONS, "ocr")
FOR_PAGES = [name for name in DECLARED if name not in ("format", "screenshot")]
FOR_FILES = [name for name in FOR_PAGES if name not in NEED_A_URL]
FOR_WHOLE_PAGES = [
    name for name in FOR_PAGES if not DECLARED[name].picks_part and name != "max_pages"
]


def argument(name: str, metavar: str, help: str, **more: Any) -> Decorator:
    return click.argument(name, cls=Argument, metavar=metavar, help=help, **more)


def option(names: str, metavar: str | None, help: str, **more: Any) -> Decorator:
    """Without a `metavar` or choices, it takes no value."""
    if not metavar and isinstance(more.get("type"), click.Choice):
        metavar = "|".join(more["type"].choices)
    more["show_default"] = more.get("default") is not None and more["default"] is not False
    if not metavar:
        more["is_flag"] = True
    return click.option(*names.split(), cls=Option, metavar=metavar, help=help, **more)


def _folder(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    looks_like_a_file = path and path.suffix.lower() in (".md", ".txt", ".html", ".json", ".jsonl")
    if path and looks_like_a_file and not path.is_dir():
        raise invalid("--out", f"names a folder. To write one page to a file, use: -o {path}")
    return path


URL_HELP = "The page's address. A bare host gains https://."
SAME_HOST_HELP = "Leave out links to other sites."
SITEMAP_HELP = "Add the URLs of the site's sitemaps and llms.txt."
url = argument("url", "URL", URL_HELP)
listing = option(
    "--format listing",
    None,
    "Print text for people, or JSON.",
    type=click.Choice(["text", "json"]),
    default="text",
)
save_as = option(
    "--format save_as",
    "markdown|text|html|json|chunks|ROWS",
    "What to print. json has every field of the page, and chunks is a line of JSON for each chunk."
    " For ROWS, add .csv or .jsonl to tables, product, posts or items.",
    type=click.Choice(get_args(SaveAs)),
    default="markdown",
    group=OUTPUT,
)
chunk_size = option(
    "--chunk-size",
    "CHARS",
    f"The largest size of a chunk, which is {CHUNK_SIZE} by default.",
    type=click.IntRange(MIN_CHUNK_CHARS, MAX_CHARS),
    group=OUTPUT,
)
out = option(
    "--out",
    "DIR",
    "Write a file for each page here. Run the command again to carry on.",
    type=PATH,
    callback=_folder,
    group=FOLDER,
)
max_bytes = option(
    "--max-bytes",
    "BYTES",
    "Refuse a larger document.",
    type=click.IntRange(1),
    default=DEFAULT_MAX_BYTES,
    envvar="PLAINPAGE_MAX_BYTES",
)
screenshot = option(
    "--screenshot picture",
    "FILE",
    "Save a picture of the browser's window, as PNG or JPEG by the name.",
    type=PATH,
    group=BROWSER,
)
full_page = option("--full-page", None, "With --screenshot, picture the whole page.", group=BROWSER)
trust_site = option("--trust-site", None, "Accept changes that look like an outage.", group=FOLDER)


def with_options(names: Iterable[str]) -> Decorator:
    """Give a command a flag for each of these reading options, and pass them to it as `options`."""

    def decorate(command: Function) -> Function:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            if arguments.get("save_as") in ("text", "html"):
                given["format"] = arguments["save_as"]
            command(options=Options.checked(**given), **arguments)

        for name in reversed(list(names)):
            _reading_flag(name)(run)
        return run

    return decorate


def _reading_flag(name: str) -> Decorator:
    declared, flag = DECLARED[name], f"--{name.replace('_', '-')}"
    metavar, more = {
        "flag": (None, {"default": declared.default}),
        "text": ("TEXT", {}),
        "selector": ("CSS", {"multiple": True}),
        "chars": ("CHARS", {"type": int}),
        "actions": ("STEP", {"multiple": True}),
        "count": ("NUMBER", {"type": int}),
        "seconds": ("SECONDS", {"type": float}),
        "choice": ("|".join(declared.choices), {}),
    }[declared.kind]
    spelling = f"{flag}/--no-{flag[2:]}" if declared.default is True else flag
    spelling = f"--action {name}" if declared.kind == "actions" else spelling
    group = PART if declared.picks_part else BROWSER if name in _SLOW else CONTENT
    return option(spelling, metavar, declared.help, group=group, **more)


def with_screenshot(options: Options, picture: Path | None, is_full_page: bool) -> Options:
    if picture is None:
        if is_full_page:
            raise invalid("--full-page", "needs --screenshot")
        return options
    quality = _JPEG_QUALITY if picture.suffix.lower() in (".jpg", ".jpeg") else None
    step = replace(SCREENSHOTS["page" if is_full_page else "window"], quality=quality)
    return Options.checked(
        **{name: getattr(options, name) for name in DECLARED} | {"screenshot": step}
    )


def with_session(command: Function) -> Function:
    """Give a command the flags of a `Session`, and pass it one as `session`."""

    @option(
        "--header -H",
        "HEADER",
        "Send a header such as 'Cookie: a=1', to the origin of URL only. Repeat it for more.",
        multiple=True,
    )
    @option("--timeout", "SECONDS", "How long a download may take.", type=click.FloatRange(0.001))
    @option("--allow", "HOST", "Allow a private address, such as localhost:3000.", multiple=True)
    @wraps(command)
    def run(header: list[str], timeout: float | None, allow: list[str], **arguments: Any) -> None:
        command(session=Session(_headers_of(header), timeout, allow), **arguments)

    return run


def _headers_of(lines: list[str]) -> PrivateHeaders | None:
    parts = [line.partition(":") for line in lines]
    if not all(colon for _, colon, _ in parts):
        raise invalid("--header", "must look like 'Name: value'")
    if len({name.strip().lower() for name, _, _ in parts}) < len(parts):
        raise invalid("--header", "names one header twice: join the values in one")
    return private_headers({name.strip(): value.strip() for name, _, value in parts}, "")
