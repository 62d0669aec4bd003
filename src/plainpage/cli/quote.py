"""`plainpage quote`."""

from dataclasses import asdict, replace
from pathlib import Path

from click.exceptions import Exit

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.output import emit, emit_json, warn
from plainpage.cli.read import read_page
from plainpage.cli.session import Session
from plainpage.model.options import Options, invalid
from plainpage.model.request import Request
from plainpage.model.warnings import codes_of

# 1 and 2 are taken: a failure must not pass for a verdict.
_EXIT_STATUS = {"exact": 0, "near": 3, "absent": 4}


@flags.url
@argument("text", "TEXT", "The quote. Put -- before one that starts with a dash.")
@option("--cursor", "TEXT", "Check the stored version that this cursor from fetch continues.")
@option("--file", "FILE", "Check this saved copy of URL, or stdin if it is -.", type=flags.PATH)
@flags.listing
@flags.max_bytes
@flags.with_session
@flags.with_options(("render", "wait", "wait_for", "actions", "scroll", "ocr"))
def quote(
    url: str,
    text: str,
    cursor: str | None,
    file: Path | None,
    listing: str,
    max_bytes: int,
    session: Session,
    options: Options,
) -> None:
    """Check that a page says what it is quoted as saying.

    The exit status is 0 if the quote is exact, 3 if the page has a similar passage, and 4 if it
    has none.
    """
    from plainpage.reading.quotes import checked_quote

    text = checked_quote(text)
    if file and cursor:
        raise invalid("--file", "cannot be combined with --cursor")
    if file:
        found = read_page(file, url, max_bytes, options).find_quote(text)
    else:
        options = replace(options, cursor=cursor)
        request = Request(url, options, omit_content=True, headers=session.headers, quote=text)
        checked = session.run(options, lambda engine: engine.fetch(request)).quote
        assert checked  # the request has one
        found = checked
    if listing == "json":
        emit_json(asdict(found) | {"warning_codes": codes_of(found.warnings)}, indent=2)
    else:
        lines = {"match": found.match, "url": found.url, "under": " > ".join(found.headings)}
        emit("\n".join([f"{name}: {value}" for name, value in lines.items() if value]))
        if found.text:
            emit(f"\n{found.text}")
    warn(found.warnings)
    raise Exit(_EXIT_STATUS[found.match])
