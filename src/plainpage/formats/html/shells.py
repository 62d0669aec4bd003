"""Whether a page lacks content that its scripts are to build."""

from enum import Enum, auto
from itertools import compress

from plainpage.formats.file import File
from plainpage.formats.html.choose import Choice, choose
from plainpage.formats.html.layout import Run, prose_of
from plainpage.formats.html.placeholders import (
    MAX_SHELL_CHARS,
    find_placeholders,
    is_loading_notice,
)
from plainpage.formats.html.source import Source, read_source
from plainpage.model.options import Options

_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]"


class Lack(Enum):
    ALL = auto()
    """It is a shell."""
    PART = auto()
    """Its main content has a placeholder."""


def find_lack(file: File, source: Source, options: Options, choice: Choice | None) -> Lack | None:
    if not file.rendered and not _has_scripts(source):
        return None
    looks_empty = _is_still_empty if file.rendered else _is_shell
    if looks_empty(source):
        if not (options.select or options.exclude):
            return Lack.ALL
        # What a selector leaves of a page says nothing about its scripts.
        whole = read_source(file.text, file.final_url, Options())
        if lack := find_lack(file, whole, Options(), None):
            return lack

    def main_runs() -> list[Run]:
        if options.select:
            return source.layout.runs
        return list(compress(source.layout.runs, (choice or choose(source)).kept.tolist()))

    placeholders = find_placeholders(source, main_runs, bool(options.select))
    return Lack.PART if _has_scripts(source) and next(placeholders, None) is not None else None


def _has_scripts(source: Source) -> bool:
    return any("json" not in (script.attr("type") or "") for script in source.scripts)


def _is_shell(source: Source) -> bool:
    """Next to no prose, and some sign that scripts were to bring it."""
    prose = prose_of(source.layout.runs)
    if prose > MAX_SHELL_CHARS:
        return False
    shown = " ".join([run.text for run in source.layout.runs]).lower()
    notices = " ".join([element.text for element in source.root.select("noscript")]).lower()
    if not shown.strip() or "javascript" in shown or (prose < 40 and "loading" in shown):
        return True
    mounts = source.root.select(_MOUNT_POINTS)
    if any(len(mount.text.strip()) < 30 for mount in mounts):
        return True
    return "javascript" in notices and not source.root.select_one("h1 ~ p, article p, main p")


def _is_still_empty(source: Source) -> bool:
    """Once the scripts have run, a page may well be short, or speak of JavaScript."""
    if prose_of(source.layout.runs) > MAX_SHELL_CHARS:
        return False
    if all(not run.text or is_loading_notice(run.text) for run in source.layout.runs):
        return True
    return any(not mount.text.strip() for mount in source.root.select(_MOUNT_POINTS))
