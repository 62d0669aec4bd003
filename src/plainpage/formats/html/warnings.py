"""What a caller should know about a result that is not an error."""

from plainpage.formats.html.source import Source

_SHELL = (
    "This page is a JavaScript shell: its content is built in the browser and is not in the HTML."
)
_MAX_SHELL_CHARS = 200
_MOUNT_POINTS = "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, app-root, [ng-view]"


def warnings_for(
    source: Source, needs_scripts: bool, next_page: str | None, lost_urls: int
) -> list[str]:
    warnings = []
    if needs_scripts:
        warnings.append(_SHELL)
    elif not any(run.text for run in source.layout.runs):
        warnings.append("No readable text was found.")
    if source.recovered_from:
        warnings.append(
            f"The visible page lacks its content, so it was recovered from {source.recovered_from}."
        )
    if next_page:
        warnings.append(f"The content continues on the next page: {next_page}")
    if source.head.is_base_refused:
        warnings.append(
            "The page's base URL is too long, so relative links and images are not resolved."
        )
    elif source.head.is_base_ignored:
        warnings.append(
            "The page's <base href> is no web address and was ignored, "
            "so relative links and images may point to the wrong place."
        )
    if lost_urls:
        warnings.append(
            "The page repeats very long URLs, so some links lost their targets "
            "or some images were left out."
        )
    if count := source.broken_jsonld:
        warnings.append(
            f"{count} JSON-LD {'block was' if count == 1 else 'blocks were'} unreadable."
        )
    return warnings


def is_shell(source: Source) -> bool:
    """Scripts, next to no prose, and some sign that the scripts were to bring it."""
    if not any("json" not in (script.attr("type") or "") for script in source.scripts):
        return False
    prose = sum([len(run.text) - run.linked for run in source.layout.runs])
    if prose > _MAX_SHELL_CHARS:
        return False
    shown = " ".join([run.text for run in source.layout.runs]).lower()
    notices = " ".join([element.text for element in source.root.select("noscript")]).lower()
    if not shown.strip() or "javascript" in shown or (prose < 40 and "loading" in shown):
        return True
    mounts = source.root.select(_MOUNT_POINTS)
    if any(len(mount.text.strip()) < 30 for mount in mounts):
        return True
    return "javascript" in notices and not source.root.select_one("h1 ~ p, article p, main p")
