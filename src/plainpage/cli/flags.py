"""How flags are declared and shown in a command's help, and those that several commands share."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from plainpage.model.document import CHUNK_SIZE
from plainpage.model.errors import DEFAULT_MAX_BYTES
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

FOR_PAGES = [name for name in DECLARED if name not in ("format", "screenshot")]
FOR_FILES = [name for name in FOR_PAGES if name not in NEED_A_URL]
_PARTS = [name for name, declared in DECLARED.items() if declared.picks_part]
_SLOW = ["render", *STEP_OPTIONS, "ocr"]
FOR_WHOLE_PAGES = [name for name in FOR_PAGES if name not in (*_PARTS, "max_pages")]

# The sections of a help, in order, each with the names of its parameters.
_SECTIONS = {
    "Scope options": "limit depth include_paths exclude_paths same_host sitemap all_editions",
    "Output options": "save_as chunk_size to_file omitted explain",
    "Folder options": "out refresh trust_site local_links",
    "Content options": " ".join(DECLARED.keys() - {*_PARTS, *_SLOW}),
    "Long page options": " ".join([*_PARTS, "stored"]),
    "Browser and OCR options": " ".join([*_SLOW, "picture", "full_page"]),
    "Bulk options": "listed_in delay workers convert_timeout",
}
PATH = click.Path(path_type=Path, readable=False)
_TYPES = {"NUMBER": int, "CHARS": int, "SECONDS": float, "FILE": PATH, "DIR": PATH}
_METAVARS = {
    "text": "TEXT",
    "selector": "CSS",
    "chars": "CHARS",
    "actions": "STEP",
    "count": "NUMBER",
    "seconds": "SECONDS",
}


def section_of(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Argument):
        return "Arguments"
    titles = (title for title, names in _SECTIONS.items() if parameter.name in names.split())
    return next(titles, "Options")


class _Argument(click.Argument):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return (self.metavar or "").strip("[]."), self.help or ""


class _Option(click.Option):
    def get_help_extra(self, ctx: click.Context) -> Any:
        """A value that is out of range gets an error, and that gives the range."""
        return {name: text for name, text in super().get_help_extra(ctx).items() if name != "range"}


class _Command(click.Command):
    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """They are the first section of `format_options`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                sections[section_of(parameter)].append(record)
        for title in filter(sections.get, ["Arguments", *_SECTIONS, "Options"]):
            with formatter.section(title):
                formatter.write_dl(sections[title], col_max=26)


class Group(click.Group):
    command_class = _Command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, command.get_short_help_str(200)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)


def argument(name: str, metavar: str, help: str, **more: Any) -> Decorator:
    """Its `metavar` gives its type, and says as usual whether it may be left out or repeated."""
    more.setdefault("type", _TYPES.get(metavar.strip("[].")))
    more |= {"required": "[" not in metavar, "nargs": -1 if metavar.endswith("...") else 1}
    return click.argument(name, cls=_Argument, metavar=metavar, help=help, **more)


def option(names: str, metavar: str | None, help: str, **more: Any) -> Decorator:
    """Its `metavar` gives its type. Without one, it takes no value."""
    more["show_default"] = more.get("default") is not None and more["default"] is not False
    more = {"type": _TYPES.get(metavar), **more} if metavar else {"is_flag": True, **more}
    return click.option(*names.split(), cls=_Option, metavar=metavar, help=help, **more)


def repeated(names: str, metavar: str, help: str, **more: Any) -> Decorator:
    return option(names, metavar, f"{help} Repeat it for more.", multiple=True, **more)


def gathered(name: str, make: Callable[..., object], *flags: Decorator) -> Decorator:
    """Give a command these flags, and pass it as `name` what `make` makes of their values."""

    def decorate(command: Function) -> Function:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {field: arguments.pop(field) for field in fields}
            command(**{name: make(**given)}, **arguments)

        earlier = len(vars(run).setdefault("__click_params__", []))
        for flag in reversed(flags):
            flag(run)
        fields = [parameter.name for parameter in vars(run)["__click_params__"][earlier:]]
        return run

    return decorate


def with_options(names: Iterable[str]) -> Decorator:
    """A flag for each of these reading options."""
    return gathered("options", _options_of, *map(_reading_flag, names))


def _options_of(**given: Any) -> Options:
    save_as = click.get_current_context().params.get("save_as")
    return Options.checked(**given, format=save_as if save_as in ("text", "html") else None)


def _reading_flag(name: str) -> Decorator:
    declared, flag = DECLARED[name], f"--{name.replace('_', '-')}"
    if declared.kind == "flag":
        spelling = f"{flag}/--no-{flag[2:]}" if declared.default else flag
        return option(spelling, None, declared.help, default=declared.default)
    spelling = f"--action {name}" if declared.kind == "actions" else flag
    metavar = "|".join(declared.choices) or _METAVARS[declared.kind]
    return option(spelling, metavar, declared.help, multiple=metavar in ("CSS", "STEP"))


def _folder(context: click.Context, flag: click.Parameter, path: Path | None) -> Path | None:
    looks_like_a_file = path and path.suffix.lower() in (".md", ".txt", ".html", ".json", ".jsonl")
    if path and looks_like_a_file and not path.is_dir():
        raise invalid("--out", f"names a folder. To write one page to a file, use: -o {path}")
    return path


URL_HELP = "The page's address. A bare host gains https://."
url = argument("url", "URL", URL_HELP)
listing = option(
    "--format listing",
    "text|json",
    "Print text for people, or JSON.",
    type=click.Choice(["text", "json"]),
    default="text",
)
chunk_size = option(
    "--chunk-size",
    "CHARS",
    f"The largest size of a chunk, which is {CHUNK_SIZE} by default.",
    type=click.IntRange(MIN_CHUNK_CHARS, MAX_CHARS),
)
out = option(
    "--out",
    "DIR",
    "Write a file for each page here. Run the command again to carry on.",
    callback=_folder,
)
max_bytes = option(
    "--max-bytes",
    "BYTES",
    "Refuse a larger document.",
    type=click.IntRange(1),
    default=DEFAULT_MAX_BYTES,
    envvar="PLAINPAGE_MAX_BYTES",
)
delay = option("--delay", "SECONDS", "The least time between two requests to a host.", default=0)
trust_site = option("--trust-site", None, "Accept changes that look like an outage.")
