"""A command's help, with its arguments described and its flags in groups."""

from collections import defaultdict
from typing import Any

import click

OUTPUT = "Output options"
CONTENT = "Content options"
PART = "Long page options"
BROWSER = "Browser and OCR options"
MANY = "Bulk options"
SCOPE = "Scope options"
FOLDER = "Folder options"
_ORDER = ("Arguments", SCOPE, OUTPUT, FOLDER, CONTENT, PART, BROWSER, MANY, "Options")


class Argument(click.Argument):
    group = "Arguments"

    def __init__(self, *names: Any, help: str, **more: Any) -> None:
        super().__init__(*names, **more)
        self.help = help

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return (self.metavar or "").strip("[].") or self.human_readable_name, self.help or ""


class Option(click.Option):
    def __init__(self, *names: Any, group: str = "Options", **more: Any) -> None:
        super().__init__(*names, **more)
        self.group = group

    def get_help_extra(self, ctx: click.Context) -> Any:
        """A value that is out of range gets an error, and that gives the range."""
        return {name: text for name, text in super().get_help_extra(ctx).items() if name != "range"}


class Command(click.Command):
    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """They are the first group of `format_options`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                groups[getattr(parameter, "group", "Options")].append(record)
        for title in sorted(groups, key=_ORDER.index):
            with formatter.section(title):
                formatter.write_dl(groups[title], col_max=26)


class Group(click.Group):
    command_class = Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, command.get_short_help_str(200)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)
