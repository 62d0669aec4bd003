"""Rewrites the manual's tables from the code: `python -m docs.generate`.

Each stands between `<!-- generated: NAME -->` and `<!-- end -->`, where NAME is a function here.
"""

import ast
import inspect
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import click

import plainpage
from plainpage.cli import app
from plainpage.cli.flags import section_of
from plainpage.model.errors import Code
from plainpage.model.options import DECLARED

_REGION = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.S)
MEANINGS = tomllib.loads((files("plainpage.model") / "codes.toml").read_text("utf-8"))


def table(head: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    cells = [[" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *cells])


def members(kind: type) -> dict[str, str]:
    """A class's public fields, properties and methods, each with its docstring's first paragraph."""
    found = {}
    for base in [base for base in kind.__mro__[::-1] if base.__module__.startswith("plainpage")]:
        [node] = ast.parse(inspect.getsource(base)).body
        for member, after in pairwise([*node.body, None]):
            if isinstance(member, ast.AnnAssign):
                found[member.target.id] = after.value.value if isinstance(after, ast.Expr) else ""
            elif isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                is_method = inspect.isfunction(vars(base).get(member.name))
                found[member.name + "()" * is_method] = ast.get_docstring(member) or ""
    return {name: text.partition("\n\n")[0] for name, text in found.items() if name[0] != "_"}


def settings() -> str:
    meanings, rows = members(plainpage.Settings), []
    for name, field in plainpage.Settings.model_fields.items():
        default = "" if field.default is None or field.default_factory else field.default
        shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
        rows.append((f"`PLAINPAGE_{name.upper()}`", shown and f"`{shown}`", meanings[name]))
    return table(("Variable", "Default", "Meaning"), rows)


def errors() -> str:
    rows = [(f"`{c}`", c.status, "yes" if c.billed else "no", MEANINGS["errors"][c]) for c in Code]
    return table(("Code", "Status", "Billed", "Meaning"), rows)


def warnings() -> str:
    rows = [(f"`{code}`", meaning) for code, meaning in sorted(MEANINGS["warnings"].items())]
    return table(("Code", "Meaning"), rows)


def options() -> str:
    rows = [
        (f"`{name}`", f"`{option.default!r}`", f"{option.help} {_choices(option.choices)}")
        for name, option in DECLARED.items()
    ]
    return table(("Option", "Default", "Meaning"), rows)


def _choices(names: tuple[str, ...]) -> str:
    return f"It is one of {', '.join(f'`{name}`' for name in names)}." if names else ""


def calls() -> str:
    parts = []
    for name in plainpage.__all__:
        if not inspect.isfunction(call := getattr(plainpage, name)):
            continue
        own, has_options, _ = inspect.getdoc(call).partition("\n\nReading options:")
        opening, *arguments = re.split(r"^(\w+(?:, \w+)*): ", own, flags=re.M)
        shown = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(call).parameters.values()
            if not (has_options and parameter.name in DECLARED)
        ]
        signature = str(inspect.Signature(shown))[:-1] + (", **options)" if has_options else ")")
        names = [re.sub(r"\w+", r"`\g<0>`", names) for names in arguments[::2]]
        rows = table(("Argument", "Meaning"), zip(names, arguments[1::2], strict=True))
        parts.append(f"### {name}\n\n`{name}{signature}`\n\n{opening}{rows}")
    return "\n".join(parts)


def types() -> str:
    parts = []
    for name in plainpage.__all__:
        if inspect.isclass(kind := getattr(plainpage, name)):
            found = {} if kind is plainpage.Settings else members(kind)
            plain = ", ".join(f"`{member}`" for member, text in found.items() if not text)
            rows = [(f"`{member}`", text) for member, text in found.items() if text]
            parts.append(f"### {name}\n\n{inspect.getdoc(kind)}\n")
            if plain:
                parts.append(f"It has {plain}{', and these:' if rows else '.'}\n")
            if rows:
                parts.append(table(("Name", "Meaning"), rows))
    return "\n".join(parts)


def every_command(command: click.Command = app, *words: str) -> Iterator[tuple[str, click.Command]]:
    yield " ".join(words), command
    for name, below in getattr(command, "commands", {}).items():
        yield from every_command(below, *words, name)


def commands() -> str:
    """A flag that several commands share stands once."""
    summaries, flags = [], defaultdict(lambda: defaultdict(list))
    for name, command in every_command():
        if isinstance(command, click.Group):
            continue
        arguments = [p.metavar for p in command.params if isinstance(p, click.Argument)]
        summaries.append((f"`{' '.join([name, *arguments])}`", command.get_short_help_str(200)))
        for flag in [p for p in command.params if isinstance(p, click.Option)]:
            spelling, meaning = flag.get_help_record(click.Context(command))
            group = "Options of keys" if name.startswith("keys") else section_of(flag)
            flags[group][f"`{spelling}`", meaning].append(name)
    parts = [table(("Command", "What it does"), summaries)]
    for group, shared in flags.items():
        rows = [(flag, ", ".join(names), text) for (flag, text), names in sorted(shared.items())]
        title = "Other options" if group == "Options" else group
        parts.append(f"## {title}\n\n{table(('Flag', 'Commands', 'Meaning'), rows)}")
    return "\n".join(parts)


def unmet() -> str:
    from plainpage.server.http.dialects import jina, tavily
    from plainpage.server.http.dialects.firecrawl import fields as firecrawl

    jobs = firecrawl.CRAWL | firecrawl.BATCH | firecrawl.JOB_HEADERS
    tables = {
        "Firecrawl's scrape options": firecrawl.SCRAPE | firecrawl.SITE_HEADERS,
        "Its jobs, besides": {k: v for k, v in jobs.items() if k not in firecrawl.SCRAPE},
        "Its search": firecrawl.SEARCH,
        "Tavily": tavily.SEARCH | tavily.EXTRACT,
        "Jina": {k: v for k, v in jina.UNMET.items() if k not in jina.PATH_HEADERS},
    }
    rows = [
        (title, *(", ".join(f"`{n}`" for n in known if known[n].is_refused == r) for r in (0, 1)))
        for title, known in tables.items()
    ]
    return table(("Where", "Warned about", "Refused"), rows)


def regenerated(text: str) -> str:
    return _REGION.sub(lambda region: f"{region[1]}\n{globals()[region[2]]()}\n{region[3]}", text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(regenerated(page.read_text("utf-8")), "utf-8")
