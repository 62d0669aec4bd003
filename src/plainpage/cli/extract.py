"""`plainpage extract`."""

from pathlib import Path

from plainpage.cli import flags
from plainpage.cli.flags import argument, option
from plainpage.cli.output import emit_json, warn
from plainpage.cli.read import names_file, read_page
from plainpage.cli.session import Session
from plainpage.engine.conversion import read_file
from plainpage.model.options import Options
from plainpage.model.request import Request


@argument("source", "URL|FILE", "The page's address, or a document, or - for stdin.")
@option("--schema", "FILE|JSON", "A JSON Schema, which may have x-css selectors.", required=True)
@option("--prompt", "TEXT", "What else the language model should know.")
@option("--url", "URL", "The address that FILE came from, for its links.")
@flags.max_bytes
@flags.with_session
@flags.with_options([name for name in flags.FOR_PAGES if name not in ("cursor", "outline")])
def extract(
    source: str,
    schema: str,
    prompt: str | None,
    url: str | None,
    max_bytes: int,
    session: Session,
    options: Options,
) -> None:
    """Print a page's data in the shape of a schema, with evidence for each value."""
    from plainpage.engine.extract.extractor import Wanted

    is_json = schema.lstrip().startswith("{")
    wanted = Wanted.checked(schema if is_json else read_file(schema, max_bytes), prompt)
    if source == "-" or names_file(source):
        page = read_page(Path(source), url, max_bytes, options)
        found = session.run(options, lambda engine: engine.extract(page, wanted))
    else:
        request = Request(source, options, headers=session.headers)
        found = session.run(options, lambda engine: engine.extract(request, wanted))
    emit_json(found.to_dict(), indent=2)
    warn(found.warnings)
